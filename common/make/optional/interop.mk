# Tests against other people's libraries, servers and clients. A stage's tests/interop/run.sh gets
# the build folder as its argument. It installs nothing, and says what it lacks.

INTEROP_SCRIPTS := $(wildcard $(foreach n,$(TESTED),$(call stage_dir,$n)/tests/interop/run.sh))

.PHONY: interop

interop: all ## test with real clients and servers, which must be installed
	$(if $(INTEROP_SCRIPTS),,$(error there is no tests/interop/run.sh to run))
	@status=0; for script in $(INTEROP_SCRIPTS); do \
	    echo "$$script"; "$$script" $(BUILD) || status=1; done; exit $$status
