# The tests again, under tools that watch memory and threads. Each has a build folder of its own.
#
# A sanitizer defines read, write and the like inside the program, and passes each call on to the
# next shared library that has one. Only there can the library's own versions take their turn, so
# these builds link it shared. They use clang, whose TSan needs far less memory for each fiber.

SANITIZER_CFLAGS := -O1 -g -fno-omit-frame-pointer

# $1 names the tool, and $2 holds the options of its build.
tests_under = @TEST_WRAPPER='common/tools/sanitize.sh $1' $(MAKE) test BUILD=$(BUILD)/$1 $2
sanitizer_build = CC=$(CLANG) LINK=shared CFLAGS='$(SANITIZER_CFLAGS) -fsanitize=$1'

# Valgrind is slow, so unless STAGE says otherwise it takes the stages that manage stacks and waits.
# It also leaves out the step tests, which the two sanitizers run.
VALGRIND_STAGES := $(or $(STAGE),$(wordlist 1,3,$(STAGES)))

.PHONY: sanitize sanitize-address sanitize-thread sanitize-valgrind

sanitize: ## run the next three, one after another
	@$(MAKE) sanitize-address
	@$(MAKE) sanitize-thread
	@$(MAKE) sanitize-valgrind

sanitize-address: ## run the tests under AddressSanitizer and UndefinedBehaviorSanitizer
	+$(call tests_under,address,$(call sanitizer_build,address -fsanitize=undefined))

sanitize-thread: ## run the tests under ThreadSanitizer
	+$(call tests_under,thread,$(call sanitizer_build,thread))

sanitize-valgrind: ## run the tests of stages 1 to 3 under Valgrind
	+$(call tests_under,valgrind,STAGE='$(VALGRIND_STAGES)' STEP_PROGRAMS= CFLAGS='-O1 -gdwarf-4 -DWEFT_VALGRIND')
