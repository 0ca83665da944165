# Included by each stage's Makefile, which sets STAGE. It hands every target to the top folder.

.PHONY: default
default:
	@$(MAKE) --no-print-directory -C .. stage$(STAGE)

.DEFAULT:
	@$(MAKE) --no-print-directory -C .. $@ STAGE=$(STAGE)

.NOTPARALLEL:
