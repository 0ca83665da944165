# Tests the AArch64 switch on any machine, with a cross compiler and an emulator. Check would have
# to be built for the target too, so this runs the examples that check themselves.

AARCH64_CC ?= aarch64-linux-gnu-gcc
AARCH64_RUN ?= qemu-aarch64 -L /usr/aarch64-linux-gnu

SELF_CHECKS := $(foreach n,$(TESTED), \
    $(if $(wildcard $(call stage_dir,$n)/examples/selfcheck.c),$(BUILD)/aarch64/stage$n/selfcheck))

.PHONY: check-aarch64

check-aarch64: ## build the library for AArch64, and run the self-checking examples under qemu
	$(if $(strip $(SELF_CHECKS)),,$(error there is no examples/selfcheck.c to run))
	@$(MAKE) BUILD=$(BUILD)/aarch64 CC=$(AARCH64_CC) CONTEXT=asm library $(SELF_CHECKS)
	@set -e; for program in $(SELF_CHECKS); do \
	    echo "$$program"; timeout --verbose 120 $(AARCH64_RUN) "$$program"; done

# The mini has a switch of its own. These examples must print what they print on this machine.
MINI_CHECKS := $(if $(wildcard common/make/mini.mk), \
    $(filter $(addprefix stage,$(TESTED:=/%)),stage1/countdown stage1/nested stage2/sieve))

ifneq ($(strip $(MINI_CHECKS)),)
.PHONY: check-aarch64-mini
check-aarch64: check-aarch64-mini
check-aarch64-mini:
	@$(MAKE) MINI=1 BUILD=$(BUILD)/aarch64 CC=$(AARCH64_CC) $(MINI_CHECKS:%=$(BUILD)/aarch64/mini/%)
	@$(MAKE) MINI=1 $(MINI_CHECKS:%=$(BUILD)/mini/%)
	@set -e; for program in $(MINI_CHECKS); do echo "mini/$$program"; \
	    $(BUILD)/mini/$$program >$(BUILD)/aarch64/expected; \
	    timeout --verbose 120 $(AARCH64_RUN) $(BUILD)/aarch64/mini/$$program >$(BUILD)/aarch64/seen; \
	    diff $(BUILD)/aarch64/expected $(BUILD)/aarch64/seen; done
endif
