# The options of a build, and the compiler flags that follow from them.

VERSION := 0.1.0
SONAME := libweft.so.0

## BUILD: the folder for everything built (build)
BUILD ?= build
## CFLAGS: optimisation and extra compiler flags (-O2 -g); CC and LDFLAGS work as usual
CFLAGS ?= -O2 -g
## LINK: how programs and tests take the library, static or shared (static)
LINK ?= static
## WERROR: WERROR=1 makes every warning an error

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDEXPANSION:

ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
CLANG ?= clang
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

# The stages that are present: their folders, their numbers, and the folder of a number.
STAGE_DIRS := $(sort $(wildcard stage[1-9]_*))
stage_number = $(patsubst stage%,%,$(firstword $(subst _, ,$1)))
stage_dir = $(filter stage$1_%,$(STAGE_DIRS))
STAGES := $(foreach dir,$(STAGE_DIRS),$(call stage_number,$(dir)))
LAST := $(lastword $(STAGES))

# The folders that stage $1 may use: common and the stages up to itself.
layers = common $(wordlist 1,$1,$(STAGE_DIRS))

# -fstack-clash-protection makes a large frame touch each page, so it cannot jump over a guard.
BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -pthread -fstack-clash-protection \
    $(if $(WERROR),-Werror)

# One set of objects serves both libraries. The other flags win back what -fPIC costs: calls inside
# the library stay direct, a call to libc is one jump, and a thread-local is one load.
PIC_CFLAGS := -fPIC -fno-semantic-interposition -fno-plt -ftls-model=initial-exec

# Only public names leave the library. Tests call inner functions too, so a shared library that
# they link must show everything.
VISIBILITY := $(if $(filter shared,$(LINK)),-DEXPORT_EVERYTHING,-fvisibility=hidden)

## V: V=1 prints every command
quiet = $(if $(V),,@printf '  %-5s %s\n' $1 $@;) mkdir -p $(@D);
