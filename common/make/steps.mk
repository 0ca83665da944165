# The step tests, which run against the library (test.mk) and against the mini (mini.mk). In a
# stage's tests/steps:
#
#   *.c           tests, which make up the program stageN/steps
#   support/*.c   helpers, for this stage and the later ones
#   races/*.c     scenarios for the interleaver
#   libNAME.c     a shared library that knows nothing of Weft, for the tests to load
#
# Each function here takes a stage's number.

step_support = $(wildcard $(patsubst %,%/tests/steps/support,$(call layers,$1)))
step_helpers = $(wildcard $(addsuffix /*.c,$(call step_support,$1)))
step_libraries = $(wildcard $(call stage_dir,$1)/tests/steps/lib*.c)
step_tests = $(filter-out $(call step_libraries,$1),$(wildcard $(call stage_dir,$1)/tests/steps/*.c))
step_races = $(wildcard $(call stage_dir,$1)/tests/steps/races/*.c)
step_sources = $(wildcard common/check/*.c) $(call step_helpers,$1) $(call step_tests,$1)
step_includes = -Icommon/check $(addprefix -I,$(call step_support,$1))

# It is built as a Linux distribution builds its libraries, whatever the options of this build.
link_foreign = $(call quiet,CC) $(CC) -O2 -g -Wall -Wextra -D_GNU_SOURCE -U_FORTIFY_SOURCE \
    -D_FORTIFY_SOURCE=2 -fPIC -shared -o $@ $<

## STAGE: test this stage alone
TESTED := $(or $(STAGE),$(STAGES))
## TEST: run the tests whose name, or file without .c, matches this shell pattern
export TEST

ifneq ($(filter-out $(STAGES),$(TESTED)),)
$(error there is no stage $(STAGE); the stages are $(STAGES))
endif

ifneq ($(filter test test-steps grade check-labs check-steps,$(MAKECMDGOALS)),)
ifeq ($(filter setup,$(MAKECMDGOALS))$(shell pkg-config --exists check 2>/dev/null && echo found),)
$(error the tests need the Check library; run `make setup test` to install it)
endif
endif

# `make -j setup test` must not compile a test before Check is there.
AFTER_SETUP := $(filter setup,$(MAKECMDGOALS))

.PHONY: setup

setup: ## install Check, which the tests need, if it is missing
	@common/tools/setup.sh
