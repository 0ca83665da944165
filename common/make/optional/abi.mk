# Programs that were built against a release must run on today's shared library.

.PHONY: check-abi

check-abi: library ## fail if the library would break a program built against the release
	@CC='$(CC)' common/abi/check.sh $(BUILD)/include $(BUILD)/lib
