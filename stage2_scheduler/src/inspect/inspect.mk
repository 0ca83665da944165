# The diagnostics: the gdb script, and two targets that run an example under a tool.

INSPECT_DIR := stage2_scheduler/src/inspect
INSTALL_DATA += $(INSPECT_DIR)/weft-gdb.py

# unwind.c reads the registers that the switch saved.
$(BUILD)/obj/$(INSPECT_DIR)/%: FILE_CFLAGS += $(if $(filter asm,$(CONTEXT)),-DASM_SWITCH)

## EXAMPLE: the example to trace or explore, as NAME or stageN/NAME; ARGS are its arguments

example_programs := $(foreach dir,$(STAGE_DIRS),$(patsubst $(dir)/examples/%.c, \
    stage$(call stage_number,$(dir))/%,$(wildcard $(dir)/examples/*.c)))
example_found := $(filter $(EXAMPLE) %/$(EXAMPLE),$(example_programs))
example_program := $(addprefix $(BUILD)/,$(example_found))

ifneq ($(filter trace explore,$(MAKECMDGOALS)),)
ifneq ($(words $(example_found)),1)
$(error set EXAMPLE to one of: $(or $(example_found),$(example_programs)))
endif
endif

.PHONY: trace explore

trace: $(example_program) ## run EXAMPLE, and draw what each worker did as an SVG timeline
	@rm -f $<.json; WEFT_TRACE=$<.json $< $(ARGS) || true
	@test -f $<.json || { echo '$< left no trace: does it call weft_run?' >&2; exit 1; }
	@LC_ALL=C awk -v from='$(FROM)' -v to='$(TO)' -f $(INSPECT_DIR)/timeline.awk $<.json >$<.svg
	@echo 'drew $<.svg; Perfetto opens $<.json'

explore: $(example_program) ## run EXAMPLE with one seed after another, until it fails
	@$(INSPECT_DIR)/explore.sh $(or $(SEEDS),1000) $< $(ARGS)

MYPY ?= mypy
PYTHON_FILES = $(filter %.py,$(if $(filter file,$(origin FILES)),$(INSPECT_DIR)/weft-gdb.py,$(FILES)))

.PHONY: lint-python
lint: lint-python
lint-python:
	$(if $(PYTHON_FILES),@$(MYPY) --strict --cache-dir=$(BUILD)/mypy $(PYTHON_FILES))
