# The debugging exercise. A lab's handout does not have its script, and so not this target.
ifneq ($(wildcard common/lab/debugging.sh),)

.PHONY: debugging

## STUDENTS: for `make debugging`, a number of students or a file with one name on each line
## SECRET: for `make debugging`, any text; it decides who gets which bug
debugging: ## write a folder with one planted bug for each of STUDENTS, and the key, to DEST
	@common/lab/debugging.sh "$$DEST" "$$STUDENTS" "$$SECRET" '$(STAGE)'

endif
