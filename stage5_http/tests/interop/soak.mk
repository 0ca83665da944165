## SOAK_SECONDS: how long `make soak` runs (300)
SOAK_SECONDS ?= 300
PYTHON ?= /usr/bin/python3

.PHONY: soak
soak: $(BUILD)/bin/weft-httpd ## check that mixed traffic leaves memory and descriptors flat
	@WEFT_BUILD=$(BUILD) $(PYTHON) -B stage5_http/tests/interop/soak.py $(SOAK_SECONDS)
