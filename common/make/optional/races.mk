# The scenarios in each stage's tests/races and tests/steps/races, run on the library under the
# interleaver. docs/races.md explains it.

include common/races/races.mk common/races/example.mk

race_scenarios = $(wildcard $(call stage_dir,$1)/tests/races/*.c) $(call step_races,$1)
race_support = $(call support_dirs,$1) $(wildcard $(patsubst %,%/tests/races/support,$(call layers,$1)))
race_objects = $(patsubst $(BUILD)/obj/%,$(BUILD)/races/obj/%,$1)

# The step tests have helpers of their own, which may use the same names as the library's tests.
# So they become one object, in which every name is local.
define race_rules
$(BUILD)/races/obj/$2/%: INCLUDES = $(patsubst %,-I%/include,$(call layers,$1))
$(BUILD)/races/obj/$2/tests/%: FILE_CFLAGS = -Icommon/check $(addprefix -I,$(call race_support,$1))
$(BUILD)/obj/$2/tests/races/%: FILE_CFLAGS = -Icommon/check $(addprefix -I,$(call race_support,$1))
$(BUILD)/races/obj/$2/tests/steps/%: FILE_CFLAGS = $(call step_includes,$1)

$(BUILD)/races/stage$1/steps.o: $(BUILD)/sources \
    $(call race_objects,$(call objects,$(call step_races,$1) $(call step_helpers,$1)))
	$$(call quiet,LD) $$(CC) -r -nostdlib -o $$@ $$(filter %.o,$$^) && \
	    $$(OBJCOPY) --wildcard --localize-symbol='*' $$@

$(BUILD)/races/stage$1/races: $(RACES_LIB) $(BUILD)/sources \
    $(if $(call step_races,$1),$(BUILD)/races/stage$1/steps.o) \
    $(call race_objects,$(call library_objects,$1) $(call objects,$(RACES_HARNESS) \
    $(wildcard $(addsuffix /*.c,$2/tests/races $(call race_support,$1)))))
	$$(call quiet,LINK) $$(CC) -o $$@ $$(filter %.o,$$^) $$(RACES_LDFLAGS) $$(LDLIBS)
endef

$(foreach n,$(STAGES),$(eval $(call race_rules,$n,$(call stage_dir,$n))))

$(BUILD)/races/obj/%.o: %.c $(BUILD)/settings $(RULE_FILES) common/races/races.mk | $(AFTER_SETUP)
	$(compile) $(RACES_CFLAGS)
$(BUILD)/races/obj/%.o: %.S $(BUILD)/settings $(RULE_FILES)
	$(compile)
$(BUILD)/obj/common/races/tests/%: FILE_CFLAGS = -Icommon/check
$(RACES_OBJECTS): $(BUILD)/settings

RACE_STAGES := $(foreach n,$(TESTED),$(if $(strip $(call race_scenarios,$n)),$n))

.PHONY: check-races check-interleaver

## SEEDS: how many seeds check-races (200, from FIRST_SEED) or explore (1000) tries
## SEED: replay one schedule; add GDB=1 for the debugger, or DOT=file.dot for a picture
check-races: $(patsubst %,$(BUILD)/races/stage%/races,$(RACE_STAGES)) ## try many orders of the threads
	@common/races/run.sh $(BUILD)/races '$(RACE_STAGES)' \
	    --seeds '$(or $(SEEDS),200)' $(if $(FIRST_SEED),--first '$(FIRST_SEED)') \
	    $(if $(SEED),--seed '$(SEED)') $(if $(GDB),--gdb) $(if $(DOT),--dot '$(DOT)')

check-interleaver: $(RACES_LIB) ## test the interleaver itself, on small programs
	@common/races/tests/run.sh $(RACES_LIB) '$(CC)' $(shell command -v $(CLANG))

-include $(if $(wildcard $(BUILD)/races/obj),$(shell find $(BUILD)/races/obj -name '*.d'))
