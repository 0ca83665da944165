# The grader, on the library's labs. A handout sets HANDOUT to its stage.

## TASK: grade this task alone; TASK=suite is the check of the whole stage
.PHONY: grade

# The script runs make itself, with the options that this make was given.
grade: | $(AFTER_SETUP) ## score the tasks of STAGE; fails on less than full marks
	@+BUILD='$(BUILD)' ARCH=$(ARCH) CC='$(CC)' \
	    common/lab/grade.sh lab '$(or $(STAGE),$(HANDOUT))' '$(TASK)'
