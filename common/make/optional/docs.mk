# The parts of the pages that are made from other files: listings and diagrams.

.PHONY: docs check-docs

docs: ## refresh the listings in the pages, and draw the diagrams that changed
	@common/tools/docs.sh refresh

check-docs: ## fail on a stale listing or diagram, or a broken link
	@common/tools/docs.sh check
