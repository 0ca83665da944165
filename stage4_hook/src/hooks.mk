# ThreadSanitizer calls sigaction while it starts, before it can run code that it has instrumented,
# and the handlers that it installs get signals while it is itself at work.
$(patsubst %,$(BUILD)/obj/stage4_hook/src/%.o,real signal): private override CFLAGS += -fno-sanitize=thread

# The hook of vfork must end in a jump, whatever the other flags are.
$(BUILD)/obj/stage4_hook/src/process.o: private override CFLAGS += \
    -O2 -foptimize-sibling-calls -fno-sanitize=all -fno-stack-protector
