# The labs. A handout sets HANDOUT to its stage, and has only the grader.

## TASK: grade this task alone
.PHONY: grade lab check-labs autograder

# The scripts run make themselves, with the options that this make was given.
grade: | $(AFTER_SETUP) ## score the tasks of STAGE; fails on less than full marks
	@+BUILD='$(BUILD)' ARCH=$(ARCH) common/lab/grade.sh '$(or $(STAGE),$(HANDOUT))' '$(TASK)'

ifndef HANDOUT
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
endif
