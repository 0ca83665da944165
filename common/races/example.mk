# `make interleave EXAMPLE=raw_NAME` runs an example that needs no library under the interleaver.

interleaved_source = $(firstword $(wildcard stage[1-9]_*/examples/$(filter raw_%,$1).c))

ifneq ($(filter interleave,$(MAKECMDGOALS)),)
ifeq ($(call interleaved_source,$(EXAMPLE)),)
$(error name an example whose name begins with raw_, as in: make interleave EXAMPLE=raw_count)
endif
endif

# These programs report a failure with assert, so NDEBUG must not be set.
$(BUILD)/interleaved/%: $$(call interleaved_source,$$*) $(RACES_LIB)
	$(call quiet,CC) $(CC) $(BASE_CFLAGS) $(RACES_CFLAGS) -UNDEBUG -c -o $@.o $< && \
	    $(CC) -o $@ $@.o $(RACES_LDFLAGS)

.PHONY: interleave

interleave: $(BUILD)/interleaved/$(EXAMPLE) ## run the raw_ example EXAMPLE, with ARGS, under the interleaver
	@$< $(if $(SEEDS),--seeds '$(SEEDS)') $(if $(SEED),--seed '$(SEED)') $(if $(GDB),--gdb) \
	    $(if $(DOT),--dot '$(DOT)') -- $(ARGS)
