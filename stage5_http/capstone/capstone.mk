# The capstone: a key-value server and its black-box tests. If the mini's rules were read before
# this file, the server is linked with the mini, and otherwise with the library.

CAPSTONE := stage5_http/capstone
## KV: the folder with the sources of the capstone's server
KV ?= $(CAPSTONE)/server

ifdef MINI_CFLAGS
KV_OUT := $(OUT)/capstone
KV_RUNTIME := $(OUT)/$(if $(ASAN),asan/)stage5/runtime.o
KV_CFLAGS := $(MINI_CFLAGS) $(CFLAGS) $(if $(ASAN),$(ASAN_CFLAGS))
else
KV_OUT := $(BUILD)/capstone
KV_RUNTIME := $(BUILD)/lib/libweft.a $(BUILD)/include/weft/weft.h
KV_CFLAGS := $(BASE_CFLAGS) $(CFLAGS) -I$(BUILD)/include
$(BUILD)/obj/$(CAPSTONE)/%.tidy $(BUILD)/obj/docs/%.tidy: FILE_CFLAGS = -Icommon/check -I$(BUILD)/include
endif

.PHONY: kv capstone

# The server is small, so it is compiled whole each time.
kv: $(KV_RUNTIME) ## build the capstone's server
	$(if $(ASAN),$(if $(MINI_CFLAGS),,$(error ASAN=1 works only with the mini; add MINI=1)))
	$(if $(wildcard $(KV)/*.c),,$(error there is no .c file in $(KV)))
	@mkdir -p $(KV_OUT) && rm -f $(KV_OUT)/kv && printf '  %-5s %s\n' LINK $(KV_OUT)/kv
	$(if $(V),,@)$(CC) $(KV_CFLAGS) $(CPPFLAGS) $(LDFLAGS) -o $(KV_OUT)/kv $(KV)/*.c $(filter-out %.h,$^) -lm

$(KV_OUT)/tests: $(wildcard common/check/*.[ch] $(CAPSTONE)/tests/*.[ch])
	@pkg-config --exists check || { echo 'the tests need the Check library; run `make setup`' >&2; exit 1; }
	$(call quiet,LINK) $(CC) $(BASE_CFLAGS) -g -Icommon/check -o $@ $(filter %.c,$^) $$(pkg-config --libs check)

capstone: kv $(KV_OUT)/tests ## test the capstone's server
	@$(if $(ASAN),ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0 TEST_INSTRUMENTED=address) \
	    $(KV_OUT)/tests
