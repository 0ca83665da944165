# For the linter. test_tls.py builds these programs itself, as a user would.
$(BUILD)/obj/stage5_http/tests/interop/%: FILE_CFLAGS += -I$(BUILD)/include
$(BUILD)/obj/stage5_http/examples/shop/%: FILE_CFLAGS += $(shell pkg-config --cflags jansson libpq)
