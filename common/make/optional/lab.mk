# Making labs from the reference. A handout does not have this file.

.PHONY: lab check-labs autograder

## DEST: the new folder for `make lab`
## FROM: a handout from which `make lab` takes your own earlier stages
lab: ## write the handout of STAGE to DEST
	@common/lab/handout.sh '$(STAGE)' "$$DEST" "$$FROM"

## REPEAT: how many times `make check-labs` tries each planted bug (1)
check-labs: | $(AFTER_SETUP) ## prove the grader on the starters, the solutions and the planted bugs
	@printf '%s\n' $(TESTED) | sort -r | \
	    CC='$(CC)' CLANG='$(CLANG)' xargs -n 1 -P 3 common/lab/check.sh

autograder: ## pack the Gradescope autograder of STAGE in the build folder
	@common/lab/autograder.sh '$(STAGE)' '$(BUILD)'
