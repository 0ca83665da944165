# Each stage has one test program, made of its tests/*.c, the harness in common/check, and the
# helpers in tests/support of this stage and the earlier ones.

## STAGE: test this stage alone
TESTED := $(or $(STAGE),$(STAGES))
## TEST: run the tests whose name, or file without .c, matches this shell pattern
export TEST

ifneq ($(filter-out $(STAGES),$(TESTED)),)
$(error there is no stage $(STAGE); the stages are $(STAGES))
endif

ifneq ($(filter test grade check-labs,$(MAKECMDGOALS)),)
ifeq ($(filter setup,$(MAKECMDGOALS))$(shell pkg-config --exists check 2>/dev/null && echo found),)
$(error the tests need the Check library; run `make setup test` to install it)
endif
endif

support_dirs = $(wildcard $(patsubst %,%/tests/support,$(call layers,$1)))
test_sources = $(wildcard common/check/*.c $(addsuffix /*.c,$(call support_dirs,$1)) \
    $(call stage_dir,$1)/tests/*.c)

# `make -j setup test` must not compile a test before Check is there.
AFTER_SETUP := $(filter setup,$(MAKECMDGOALS))

define test_rules
$(BUILD)/obj/$2/tests/%: FILE_CFLAGS = -Icommon/check $(addprefix -I,$(call support_dirs,$1))
$(call objects,$(call test_sources,$1)): | $(AFTER_SETUP)
$(BUILD)/stage$1/tests: $(call objects,$(call test_sources,$1)) $(call library,$1)
	$$(link) $$$$(pkg-config --libs check) -lm
endef

$(foreach n,$(STAGES),$(eval $(call test_rules,$n,$(call stage_dir,$n))))

TEST_PROGRAMS := $(patsubst %,$(BUILD)/stage%/tests,$(TESTED))

.PHONY: setup test test-programs test-suite

setup: ## install Check, which the tests need, if it is missing
	@common/tools/setup.sh

test-programs: $(TEST_PROGRAMS) $(addprefix stage,$(TESTED))

# A handout sets TEST_GOAL, to grade its tasks instead.
test: $(or $(TEST_GOAL),test-suite) ## run the tests

test-suite: test-programs
	@common/check/run.sh $(TEST_PROGRAMS)
