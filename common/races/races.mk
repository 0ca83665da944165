# How to build a program for the interleaver. It needs only CC and BUILD.
#
#   compile with   $(RACES_CFLAGS), after any other flags
#   link with      $(RACES_LDFLAGS), once $(RACES_LIB) is built; without -fsanitize or Check
#   $(RACES_HARNESS) are the sources to add if the scenarios use the helpers of <harness.h>

ifndef RACES_LIB
RACES_DIR := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))
RACES_LIB := $(BUILD)/libraces.so
RACES_HARNESS := $(addprefix $(dir $(RACES_DIR))check/,asserts.c sockets.c)

# Fortified code would call __read_chk in place of read. addr2line reads version 4 of clang's DWARF
# best. GCC warns that its own sanitizer ignores fences. And GCC 12 may keep a static variable in a
# register across a lock that is written in the same file, unless -fno-ipa-reference is given.
RACES_CFLAGS := -O1 -gdwarf-4 -fsanitize=thread -U_FORTIFY_SOURCE -ffunction-sections \
    $(if $(findstring clang,$(shell $(CC) --version)),,-Wno-tsan -fno-ipa-reference)

# Without PIE, the program's variables have the same addresses in every run. Unused functions are
# dropped, so a file of helpers may mention parts of the harness that are missing here.
RACES_LDFLAGS := -no-pie -pthread '$(abspath $(RACES_LIB))' -Wl,-z,now,--gc-sections \
    -Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset

# -fno-builtin keeps the compiler from turning our malloc and memset into a call of our calloc.
RACES_OWN_CFLAGS := -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -O2 -g -Wall -Wextra -pthread -fPIC \
    -ftls-model=initial-exec -fno-builtin-malloc $(if $(WERROR),-Werror)
RACES_OBJECTS := $(patsubst $(RACES_DIR)/%.c,$(BUILD)/interleaver/%.o,$(wildcard $(RACES_DIR)/*.c))

$(BUILD)/interleaver/%.o: $(RACES_DIR)/%.c $(RACES_DIR)/races.h $(RACES_DIR)/races.mk
	@mkdir -p $(@D); $(if $(V),,printf '  %-5s %s\n' CC $@;) $(CC) $(RACES_OWN_CFLAGS) -c -o $@ $<
$(RACES_LIB): $(RACES_OBJECTS)
	@$(if $(V),,printf '  %-5s %s\n' LINK $@;) $(CC) -shared -pthread -Wl,-z,now -o $@ $^
endif
