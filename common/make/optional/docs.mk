# The parts of the pages that are made from other files: listings and diagrams.

.PHONY: docs check-docs

docs: ## refresh the listings in the pages, and draw the diagrams that changed
	@common/tools/docs.sh refresh

check-docs: ## fail on a stale listing or diagram, or a broken link
	@common/tools/docs.sh check
	@for header in $(filter-out %/api.h,$(PUBLIC_HEADERS)); do \
	    [ ! -e docs/api.md ] || grep -q "listing: $$header " docs/api.md || \
	    { echo "docs/api.md: $$header is missing" >&2; exit 1; }; done
