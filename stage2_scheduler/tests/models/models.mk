.PHONY: check-models
check-models: ## model-check park and wake and the idle workers, with spin
	@stage2_scheduler/tests/models/check.sh $(BUILD)
