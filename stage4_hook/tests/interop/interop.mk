# For the linter. run.sh builds these programs itself, as a user would.
$(BUILD)/obj/stage4_hook/tests/interop/%: FILE_CFLAGS += $(shell pkg-config --cflags hiredis libpq)
