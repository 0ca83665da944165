# Formatting and static checks. clang-tidy is the slow one, so it leaves a stamp for each file that
# passed, and looks again only when the file or one of its headers changes.

CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy

## FILES: lint or format these files alone
FILES ?= $(wildcard .ci/run $(foreach depth,. * */* */*/* */*/*/*,$(foreach type,c h sh, \
    $(patsubst %,%/$(depth)/*.$(type),.ci common docs $(STAGE_DIRS)))))
CHECKED := $(patsubst $(CURDIR)/%,%,$(abspath $(FILES)))
C_FILES := $(filter %.c %.h,$(CHECKED))
SCRIPTS := $(filter %.sh .ci/run,$(CHECKED))

# A stamp lies beside the file's object, so that it gets the flags that are set for that folder.
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/obj/%.tidy,$(filter %.c,$(CHECKED)))
tidy_flags = $(BASE_CFLAGS) $(INCLUDES) $(FILE_CFLAGS) $(CPPFLAGS)

# The analyzer follows paths through a function until it has seen this many states. Its default,
# 225,000, takes about four times as long.
ANALYZER_LIMIT := -Xclang -analyzer-config -Xclang max-nodes=40000

$(BUILD)/obj/%.tidy: %.c .clang-tidy common/make/optional/lint.mk | $(BUILD)/include/weft/weft.h
	$(call quiet,TIDY) $(CLANG) $(tidy_flags) -MM -MP -MT $@ -MF $@.d $< && \
	    $(CLANG_TIDY) --quiet $< -- $(tidy_flags) $(ANALYZER_LIMIT) -fno-caret-diagnostics && touch $@

.PHONY: lint lint-format lint-tidy lint-scripts format

lint: lint-format lint-scripts lint-tidy ## check the C with clang-format and clang-tidy, and the scripts

lint-format:
	$(if $(C_FILES),@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES))

lint-tidy: $(TIDY_STAMPS)

lint-scripts:
	$(if $(SCRIPTS),@shellcheck --external-sources $(SCRIPTS))

format: ## lay the C out with clang-format
	$(if $(C_FILES),@$(CLANG_FORMAT) -i $(C_FILES))

-include $(wildcard $(TIDY_STAMPS:=.d))
