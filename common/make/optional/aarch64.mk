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
