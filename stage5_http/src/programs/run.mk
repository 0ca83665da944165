## ARGS: flags for `make run`
.PHONY: run
run: $(BUILD)/bin/weft-httpd ## build weft-httpd and serve on 127.0.0.1:8899
	@$(BUILD)/bin/weft-httpd $(ARGS)
