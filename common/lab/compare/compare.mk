$(OUT)/compare/%: common/lab/compare/%.c $(SETTINGS)
	$(call quiet,CC) $(CC) $(BASE_CFLAGS) -O2 -o $@ $<

compare: $(OUT)/stage5/hello $(OUT)/compare/load $(OUT)/compare/threads
	@[ -x $< ] || { echo 'there is a server to compare once step 5.4 is written' >&2; exit 1; }
	@CC='$(CC)' common/lab/compare/compare.sh '$(OUT)' "$$FROM"
