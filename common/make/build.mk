# Builds each stage from where its files are:
#
#   src/**.c                 the library, with common/src and the earlier stages
#   src/programs/NAME[.c]    $(BUILD)/bin/NAME, from one file or a folder of them
#   examples/NAME.c          $(BUILD)/stageN/NAME; raw_NAME.c is linked without the library
#   bench/NAME.c             $(BUILD)/stageN/bench/NAME, with common/bench
#
# A stage's own .mk file may add to EXTRA_SOURCES_N and SKIP_SOURCES.

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $1))
names = $(basename $(notdir $1))

folder_sources = $(filter-out $1/src/programs/% $(SKIP_SOURCES), \
    $(wildcard $1/src/*.c $1/src/*/*.c)) $(EXTRA_SOURCES_$(call stage_number,$1))
library_objects = $(call objects,$(foreach dir,$(call layers,$1),$(call folder_sources,$(dir))))

# What a program of stage $1 links to get the library. Assembly hides its names from a shared
# library whatever the flags say, so there the program gets a copy of its own to test.
ifeq ($(LINK),shared)
library = $(BUILD)/stage$1/libweft.so $(call objects,$(filter %.S,$(EXTRA_SOURCES_1)))
else
library = $(BUILD)/stage$1/libweft.o
endif

link = $(call quiet,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ \
    $(filter %.o,$^) $(foreach file,$(filter %.so,$^),'$(abspath $(file))') $(LDLIBS)

# $(BUILD)/settings changes when an option does, and $(BUILD)/sources when a file comes or goes.
# Objects depend on the first and links on the second.
SETTINGS := $(CC) $(BASE_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(LDLIBS) $(LINK) $(CONTEXT)
SOURCE_LIST := $(sort $(wildcard $(foreach depth,* */* */*/*, \
    common/$(depth)/*.[chS] stage*/$(depth)/*.[chS])))

# Keeps the value of the variable $2 in the file $1, which is rewritten only when they differ.
define remember
ifneq ($$(strip $$(file <$1)),$$(strip $$($2)))
$1: always
endif
$1:
	@mkdir -p $$(@D); printf '%s\n' '$$(subst ','\'',$$($2))' >$$@
endef

.PHONY: all always library
$(eval $(call remember,$(BUILD)/settings,SETTINGS))
$(eval $(call remember,$(BUILD)/sources,SOURCE_LIST))

INCLUDES = -Icommon/include
# Distributions pass -flto, which lets the compiler inline across files. We turn it off: a HOT_PATH
# function would swallow much of the library, and objcopy could not hide the library's inner names.
compile = $(call quiet,CC) $(CC) $(BASE_CFLAGS) $(PIC_CFLAGS) $(VISIBILITY) $(INCLUDES) \
    $(FILE_CFLAGS) $(CPPFLAGS) $(CFLAGS) -fno-lto -MMD -MP -c -o $@ $<
RULE_FILES := $(addprefix common/make/,options.mk build.mk)

$(BUILD)/obj/%.o: %.c $(BUILD)/settings $(RULE_FILES)
	$(compile)
$(BUILD)/obj/%.o: %.S $(BUILD)/settings $(RULE_FILES)
	$(compile)

# $1 is the stage's number, $2 its folder.
define stage_rules
# A stage sees no header of a later one.
$(BUILD)/obj/$2/%: INCLUDES = $(patsubst %,-I%/include,$(call layers,$1))
$(BUILD)/obj/$2/bench/%: FILE_CFLAGS = -Icommon/bench

# The library is one object. From an archive of many, the linker would drop each member that the
# program does not name, even one that a shared library of the program needs.
$(BUILD)/stage$1/libweft.o: $(call library_objects,$1) $(BUILD)/sources
	$$(call quiet,LD) $$(CC) -r -nostdlib -o $$@ $$(filter %.o,$$^)
$(BUILD)/stage$1/libweft.so: $(BUILD)/stage$1/libweft.o
	$$(link) -shared

EXAMPLES_$1 := $(addprefix $(BUILD)/stage$1/,$(call names,$(wildcard $2/examples/*.c)))
$$(EXAMPLES_$1): $(BUILD)/stage$1/%: $(BUILD)/obj/$2/examples/%.o \
    $$$$(if $$$$(filter raw_$$$$(PERCENT),$$$$*),,$(call library,$1))
	$$(link)

PROGRAMS_$1 := $(addprefix $(BUILD)/bin/,$(call names,$(wildcard $2/src/programs/weft-*)))
$$(PROGRAMS_$1): $(BUILD)/bin/%: $(call library,$1) \
    $$$$(call objects,$$$$(wildcard $2/src/programs/$$$$*.c $2/src/programs/$$$$*/*.c))
	$$(link)

BENCHES_$1 := $(addprefix $(BUILD)/stage$1/bench/,$(call names,$(wildcard $2/bench/*.c)))
$$(BENCHES_$1): $(BUILD)/stage$1/bench/%: $(BUILD)/obj/$2/bench/%.o \
    $(call objects,$(wildcard common/bench/*.c)) $(call library,$1)
	$$(link)

.PHONY: stage$1
stage$1: $(call library,$1) $$(EXAMPLES_$1) $$(PROGRAMS_$1) $$(BENCHES_$1)
endef

PERCENT := %
$(foreach n,$(STAGES),$(eval $(call stage_rules,$n,$(call stage_dir,$n))))

# The library as users get it: every stage that is present, with the inner names made local.
$(BUILD)/lib/libweft.a: $(BUILD)/stage$(LAST)/libweft.o
	$(call quiet,AR) $(OBJCOPY) --localize-hidden $< $(BUILD)/obj/libweft.o && \
	    rm -f $@ && $(AR) rcs $@ $(BUILD)/obj/libweft.o
$(BUILD)/lib/$(SONAME): $(BUILD)/stage$(LAST)/libweft.o
	$(link) -shared -Wl,-soname,$(SONAME)
$(BUILD)/lib/libweft.so: $(BUILD)/lib/$(SONAME)
	$(call quiet,LN) ln -sf $(SONAME) $@

# The public headers in one folder. weft.h is written here because no stage may know them all.
PUBLIC_HEADERS := $(wildcard $(patsubst %,%/include/weft/*.h,$(call layers,$(LAST))))
$(BUILD)/include/weft/weft.h: $(PUBLIC_HEADERS) $(BUILD)/sources
	$(call quiet,GEN) rm -f $(@D)/*.h && cp $(PUBLIC_HEADERS) $(@D) && { \
	    printf '/* All of Weft. */\n#pragma once\n\n#define WEFT_VERSION "$(VERSION)"\n\n'; \
	    printf '#include <weft/%s>\n' $(notdir $(PUBLIC_HEADERS)); } >$@

# The last stage's examples are written as users write, against <weft/weft.h>.
LAST_EXAMPLES := $(call stage_dir,$(LAST))/examples
$(BUILD)/obj/$(LAST_EXAMPLES)/%: FILE_CFLAGS += -I$(BUILD)/include
$(call objects,$(wildcard $(LAST_EXAMPLES)/*.c)): $(BUILD)/include/weft/weft.h

library: $(BUILD)/lib/libweft.a $(BUILD)/lib/libweft.so $(BUILD)/include/weft/weft.h

all: $(addprefix stage,$(STAGES)) library ## build every stage and the library (the default)

-include $(wildcard $(patsubst %.o,%.d,$(call objects,$(filter-out %.h,$(SOURCE_LIST)))))
