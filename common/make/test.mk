# Each stage has a test program, made of its tests/*.c, the harness in common/check, and the helpers
# in tests/support of this stage and the earlier ones. A second program holds the step tests.

include common/make/steps.mk

support_dirs = $(wildcard $(patsubst %,%/tests/support,$(call layers,$1)))
test_sources = $(wildcard common/check/*.c $(addsuffix /*.c,$(call support_dirs,$1)) \
    $(call stage_dir,$1)/tests/*.c)

define test_rules
$(BUILD)/obj/$2/tests/%: FILE_CFLAGS = -Icommon/check $(addprefix -I,$(call support_dirs,$1))
$(call objects,$(call test_sources,$1) $(call step_sources,$1)): | $(AFTER_SETUP)
$(BUILD)/stage$1/tests: $(call objects,$(call test_sources,$1)) $(call library,$1)
	$$(link) $$$$(pkg-config --libs check) -lm

$(BUILD)/obj/$2/tests/steps/%: FILE_CFLAGS = $(call step_includes,$1) \
    $(if $(filter ucontext,$(CONTEXT)),-DSWITCH_BY_UCONTEXT)
$(BUILD)/stage$1/steps: $(call objects,$(call step_sources,$1)) $(call library,$1) \
    | $(patsubst %,$(BUILD)/stage$1/%.so,$(call names,$(call step_libraries,$1)))
	$$(link) $$$$(pkg-config --libs check) -lm
$(BUILD)/stage$1/lib%.so: $2/tests/steps/lib%.c
	$$(link_foreign)
endef

$(foreach n,$(STAGES),$(eval $(call test_rules,$n,$(call stage_dir,$n))))

STEP_PROGRAMS := $(foreach n,$(TESTED),$(if $(call step_tests,$n),$(BUILD)/stage$n/steps))
TEST_PROGRAMS := $(patsubst %,$(BUILD)/stage%/tests,$(TESTED)) $(STEP_PROGRAMS)

.PHONY: test test-programs test-steps test-suite

test-programs: $(TEST_PROGRAMS) $(addprefix stage,$(TESTED))

# A handout sets TEST_GOAL, to grade its tasks instead.
test: $(or $(TEST_GOAL),test-suite) ## run the tests

test-suite: test-programs
	@common/check/run.sh $(TEST_PROGRAMS)

test-steps: $(STEP_PROGRAMS) $(foreach n,$(TESTED),$(EXAMPLES_$n)) ## run only the step tests, on the library
	@common/check/run.sh $(STEP_PROGRAMS)
