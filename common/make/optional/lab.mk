# Making the students' folders from the reference, and proving the grader. Those folders do not have
# this file.

.PHONY: start lab check-steps check-labs autograder

## DEST: the new folder for `make start` or `make lab`
start: ## write the folder in which a student builds the mini to DEST
	@common/lab/start.sh "$$DEST"

## FROM: a handout from which `make lab` takes your own earlier stages
lab: ## write the handout of STAGE's library lab to DEST
	@common/lab/handout.sh '$(STAGE)' "$$DEST" "$$FROM"

## REPEAT: how many times `make check-steps` and `make check-labs` try each planted bug (1)
check-steps: | $(AFTER_SETUP) ## prove the grader on the empty starter, the mini and its planted bugs
	@printf '%s\n' $(or $(basename $(STEP)),$(TESTED)) | sort -r | \
	    CC='$(CC)' xargs -n 1 -P 5 common/lab/check-steps.sh

check-labs: | $(AFTER_SETUP) ## prove the grader on the labs' starters, solutions and planted bugs
	@CC='$(CC)' CLANG='$(CLANG)' common/lab/check.sh $(TESTED)

# The Makefile hands this target to mini.mk.
compare: ## put the mini's server under load beside others, and draw the result

## FIRST_SEED: the first seed that the grader gives the interleaver (1)
autograder: ## pack the Gradescope autograder of STAGE's lab, or with MINI=1 of its steps
	@common/lab/autograder.sh $(if $(MINI),steps,lab) '$(STAGE)' '$(BUILD)'

# The flags with which `make lint` reads the mini and its starter.
MINI_INCLUDES := $(foreach dir,$(STAGE_DIRS),-I$(dir)/steps/include -iquote $(dir)/mini)
$(foreach dir,$(STAGE_DIRS),$(foreach part,mini steps, \
    $(eval $(BUILD)/obj/$(dir)/$(part)/%.tidy: INCLUDES = $(MINI_INCLUDES))))
