# Fault injection: each stage's tests/faults.sh names the programs that common/faults/sweep.c runs.

FAULT_LISTS := $(wildcard $(foreach n,$(TESTED),$(call stage_dir,$n)/tests/faults.sh))

# The shim takes the place of libc's functions, so its names must show, and mean nothing special.
$(BUILD)/obj/common/faults/shim.%: FILE_CFLAGS = -fvisibility=default -fno-builtin
$(BUILD)/faults/shim.so: $(call objects,common/faults/shim.c)
	$(link) -shared
FAULT_TOOLS := $(BUILD)/faults/sweep $(BUILD)/faults/careless
$(FAULT_TOOLS): $(BUILD)/faults/%: $(BUILD)/obj/common/faults/%.o
	$(link)

.PHONY: check-faults

check-faults: all $(BUILD)/faults/shim.so $(FAULT_TOOLS) ## fail each allocation and system call of the programs in turn
	@common/faults/run.sh $(BUILD) $(FAULT_LISTS)
