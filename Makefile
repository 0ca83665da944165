# The front door. `make help` lists the targets, which are the lines marked ## here and in the
# included files.

.DEFAULT_GOAL := all

## MINI: MINI=1 builds, tests or grades the mini in place of the library, in build/mini
## STEP: grade this step of the mini alone, such as 2.3
ifneq ($(MINI)$(STEP)$(filter compare,$(MAKECMDGOALS)),)
OUT = $(BUILD)/mini
include common/make/mini.mk common/make/optional/lab.mk $(wildcard stage*/capstone/capstone.mk)
else

include common/make/options.mk

# A stage keeps rules of its own beside the files that they build, so they go when the stage does.
include $(sort $(wildcard stage*/*/*.mk stage*/*/*/*.mk))

include common/make/build.mk
include common/make/test.mk
include $(sort $(wildcard common/make/optional/*.mk))

.PHONY: clean help

clean: ## remove everything that was built
	rm -rf $(BUILD)

help: ## list the targets and options
	@echo 'Targets:'
	@printf '  %-18s %s\n' stageN 'build stage N (1 to $(LAST)): library, examples and programs'
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' \
	    $(filter-out %.d,$(MAKEFILE_LIST))
	@echo 'Options:'
	@awk '/^## [A-Z_]+: / { name = $$2; sub(/:/, "", name); sub(/^[^:]*: /, ""); \
	    printf "  %-18s %s\n", name, $$0 }' \
	    $(filter-out %.d,$(MAKEFILE_LIST))

endif
