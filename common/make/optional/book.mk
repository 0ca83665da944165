# The pages as a web site, and the checks that keep what they show true.

PYTHON ?= /usr/bin/python3
DRAWN_SCHEDULES := $(addprefix $(BUILD)/interleaved/raw_,lost_wake_up early_resume two_wakers)

.PHONY: book check-book check-commands schedules check-schedules lint-book

book: ## build the lessons and the docs into a web site in build/book, with MkDocs
	@$(PYTHON) -B common/book/build.py $(BUILD)

check-book: book ## fail on a broken link in the book, or an asset from outside it
	@$(PYTHON) -B common/tools/tests/book.py
	@$(PYTHON) -B common/book/check_site.py $(BUILD)/book

## PAGES: check-commands takes only the pages whose path matches this shell pattern
check-commands: ## run the commands that the lessons, primers and tours show, and compare the output
	@$(PYTHON) -B common/book/check_commands.py '$(or $(PAGES),*)'

schedules: $(DRAWN_SCHEDULES) ## draw the lessons' pictures of two threads again, from the interleaver
	@common/book/schedules.sh $(BUILD) refresh
	@common/tools/docs.sh refresh

check-schedules: $(DRAWN_SCHEDULES) ## fail if one of those pictures is stale
	@common/book/schedules.sh $(BUILD) check

ifeq ($(filter command line,$(origin FILES)),)
lint: lint-book
endif
lint-book:
	@$(or $(MYPY),mypy) --strict --cache-dir=$(BUILD)/mypy-book common/book/*.py
