# Fuzzing. Each stage's tests/fuzz/NAME.c is a libFuzzer target, linked to that stage's library as
# the sanitizer builds link it. NAME.seeds beside it holds the first inputs, one a line.

## FUZZ: run this fuzz target alone
## FUZZ_SECONDS: how long each fuzz target runs (10)
FUZZ_SECONDS ?= 10

FUZZ_SOURCES := $(wildcard $(STAGE_DIRS:=/tests/fuzz/$(or $(FUZZ),*).c))
FUZZ_CFLAGS = $(SANITIZER_CFLAGS) -fsanitize=fuzzer-no-link,address,undefined \
    -fno-sanitize-recover=all

# $1 is a target's source.
define fuzz_rules
$(BUILD)/bin/fuzz-$(call names,$1): $(call objects,$1) $(call library,$(call stage_number,$1))
	$$(link) -fsanitize=fuzzer
endef

$(foreach source,$(FUZZ_SOURCES),$(eval $(call fuzz_rules,$(source))))

# The linter needs this for every target, whatever FUZZ says.
$(foreach dir,$(STAGE_DIRS),$(eval $(BUILD)/obj/$(dir)/tests/fuzz/%: FILE_CFLAGS = -Icommon/fuzz))

.PHONY: fuzz

fuzz: ## feed the parsers generated input, under the sanitizers
	$(if $(FUZZ_SOURCES),,$(error there is no tests/fuzz/$(or $(FUZZ),*).c to run))
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=$(CLANG) LINK=shared CFLAGS='$(FUZZ_CFLAGS)' \
	    $(addprefix $(BUILD)/fuzz/bin/fuzz-,$(call names,$(FUZZ_SOURCES)))
	@common/fuzz/run.sh $(BUILD)/fuzz '$(FUZZ_SECONDS)' $(FUZZ_SOURCES)
