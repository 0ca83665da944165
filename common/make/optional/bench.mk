## ROUNDS: how many times `make bench` runs each contender (5)
ROUNDS ?= 5

.PHONY: bench
bench: $(addprefix stage,$(TESTED)) ## measure Weft beside its peers; needs two quiet cores
	@CC='$(CC)' common/bench/run.sh $(BUILD) $(ROUNDS) \
	    $(wildcard $(foreach n,$(TESTED),$(call stage_dir,$n)/bench/round.sh))
