# The grader. A handout sets HANDOUT to its stage.

## TASK: grade this task alone
.PHONY: grade

# The script runs make itself, with the options that this make was given.
grade: | $(AFTER_SETUP) ## score the tasks of STAGE; fails on less than full marks
	@+BUILD='$(BUILD)' ARCH=$(ARCH) HANDOUT=$(HANDOUT) \
	    common/lab/grade.sh '$(or $(STAGE),$(HANDOUT))' '$(TASK)'
