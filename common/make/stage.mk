# Included by each stage's Makefile, which sets STAGE. It hands every target to the top folder.

MAKEFLAGS += --no-print-directory

# The targets are phony so that a folder of the same name, such as bench, does not stand for one.
GOALS := $(or $(MAKECMDGOALS),stage$(STAGE))
.PHONY: $(GOALS) forward

$(GOALS): forward
	@:

forward:
	@$(MAKE) -C .. $(patsubst all,stage$(STAGE),$(GOALS)) STAGE=$(STAGE)
