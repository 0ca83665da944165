# Builds the mini: the runtime in stage*/mini, and with it the examples and the step tests. It sees
# the headers in stage*/steps/include and nothing of the library. Everything goes to the folder
# $(OUT), in up to three versions:
#
#   $(OUT)/stageN/          as written
#   $(OUT)/asan/stageN/     with AddressSanitizer
#   $(OUT)/races/stageN/    for the interleaver

include common/make/options.mk
include common/make/steps.mk
include common/races/races.mk common/races/example.mk

# A file whose name holds the name of another CPU is left out.
OTHER_CPUS := $(filter-out $(ARCH),x86_64 aarch64)
for_this_cpu = $(foreach file,$1,$(if $(strip $(foreach cpu,$(OTHER_CPUS), \
    $(findstring $(cpu),$(notdir $(file))))),,$(file)))
MINI_SOURCES := $(strip $(call for_this_cpu,$(sort $(wildcard stage[1-9]_*/mini/*.[cS]))))
INTERFACE := $(wildcard stage[1-9]_*/steps/include/weft/*.h)

# In Weft's repository some examples need the library. A student's folder has none of those.
EXAMPLES := $(if $(wildcard common/lab/examples.awk), \
    $(shell awk -f common/lab/examples.awk $(INTERFACE) stage[1-9]_*/examples/*.c), \
    $(wildcard stage[1-9]_*/examples/*.c))

# The compiler marks the gaps between local variables when a function starts, and clears the marks
# when it returns. A coroutine that never returns leaves them on its stack, where they would accuse
# the next user of that memory. So the stack gets two simpler checks in place of the marks.
NO_STACK_MARKS = $(if $(findstring clang,$(shell $(CC) --version)),-mllvm -asan-stack=0,--param asan-stack=0)
ASAN_LDFLAGS := -fsanitize=address,bounds
ASAN_CFLAGS := -O1 -g -fno-omit-frame-pointer $(ASAN_LDFLAGS) -fno-sanitize-recover=all \
    -fstack-protector-strong $(NO_STACK_MARKS)

# Some compilers turn _FORTIFY_SOURCE on by themselves, and then no file can define `read`.
MINI_CFLAGS := $(BASE_CFLAGS) -Werror=implicit-function-declaration -U_FORTIFY_SOURCE \
    $(patsubst %,-I%/steps/include,$(STAGE_DIRS))

# Objects depend on a file that changes with the options, and links on one that lists the sources.
remembered = $(shell mkdir -p $(OUT) && printf '%s\n' '$(subst ','\'',$2)' >$(OUT)/$1.$$$$ && \
    { cmp -s $(OUT)/$1.$$$$ $(OUT)/$1 || cp $(OUT)/$1.$$$$ $(OUT)/$1; }; rm -f $(OUT)/$1.$$$$)$(OUT)/$1
SETTINGS := $(call remembered,settings,$(CURDIR) $(CC) $(MINI_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS))
SOURCES := $(call remembered,sources,$(MINI_SOURCES) $(HIDE))
$(SETTINGS) $(SOURCES): ;

compile = $(CC) $(MINI_CFLAGS) $(FILE_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(VERSION_CFLAGS) \
    -MMD -MP -c -o $@ $<
link = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $(filter %.o,$^) $(VERSION_LDFLAGS) -lm

# A file of the mini that does not compile stops only the stages that need it. So this keeps the
# compiler's messages, and runtime.sh decides.
compile_mini = $(call quiet,CC) rm -f $@; \
    if $(compile) 2>$@.log && $(if $(VERSION_CFLAGS),false,true); then cat $@.log >&2; fi

# $1 is the folder of a version.
define version_rules
$1/obj/%.c.o: %.c $(SETTINGS)
	$$(call quiet,CC) $$(compile)
$(MINI_SOURCES:%=$1/obj/%.o): FILE_CFLAGS = $(patsubst %,-iquote %/mini,$(STAGE_DIRS))
$(patsubst %,$1/obj/%.o,$(filter %.S,$(MINI_SOURCES))): FILE_CFLAGS += -Wa,--noexecstack
$(MINI_SOURCES:%=$1/obj/%.o): $1/obj/%.o: % $(SETTINGS)
	$$(compile_mini)
-include $(wildcard $(foreach depth,* */* */*/* */*/*/*,$1/obj/*/$(depth).d))
endef

# $1 is the folder of a version, $2 a stage's number and $3 its folder.
define stage_rules
$1/obj/$3/tests/%: FILE_CFLAGS = $(call step_includes,$2)

# An example may count on these, because the library's headers include them.
$1/obj/$3/examples/%: FILE_CFLAGS = -include stdbool.h -include stddef.h -include stdint.h

# runtime.o is rewritten only when it differs, so an edit to a later stage links nothing here.
$1/stage$2/runtime.o: $1/stage$2/defined ;
$1/stage$2/defined: $(MINI_SOURCES:%=$1/obj/%.o) $(SOURCES)
	@CC='$$(CC)' OBJCOPY='$$(OBJCOPY)' HIDE='$(HIDE)' \
	    common/lab/runtime.sh $2 $$(@D) $$(filter %.o,$$^)

# The tests themselves are compiled once, and serve the AddressSanitizer version too.
$1/stage$2/steps: $(patsubst %,$(OUT)/obj/%.o,$(call step_sources,$2)) $1/stage$2/runtime.o \
    | $(patsubst $3/tests/steps/%.c,$1/stage$2/%.so,$(call step_libraries,$2))
	$$(call quiet,LINK) $$(link) $$$$(pkg-config --libs check)
$1/stage$2/lib%.so: $3/tests/steps/lib%.c
	$$(link_foreign)

$(patsubst $3/examples/%.c,$1/stage$2/%,$(filter $3/examples/raw_%,$(EXAMPLES))): \
    $1/stage$2/%: $1/obj/$3/examples/%.c.o
	$$(call quiet,LINK) $$(link)

# An example is linked once the calls that it makes exist.
$(patsubst $3/examples/%.c,$1/stage$2/%,$(filter-out $3/examples/raw_%,$(filter $3/%,$(EXAMPLES)))): \
    $1/stage$2/%: $1/obj/$3/examples/%.c.o $1/stage$2/runtime.o
	@lacks=$$$$(nm -uP $$< | grep -o '^weft_[^ ]*' | grep -vxFf $$(@D)/defined | xargs); \
	if [ -n "$$$$lacks" ]; then rm -f $$@; echo "  LATER $$@ needs $$$$lacks"; \
	else echo "  LINK  $$@"; $$(link); fi
endef

# $1 is a stage's number and $2 its folder.
define goal_rules
$(patsubst %,$(OUT)/obj/%.o,$(call step_sources,$1)): | $(AFTER_SETUP)

$(OUT)/races/stage$1/races: $(OUT)/races/stage$1/runtime.o $(RACES_LIB) \
    $(patsubst %,$(OUT)/races/obj/%.o,$(RACES_HARNESS) $(call step_helpers,$1) $(call step_races,$1))
	$$(call quiet,LINK) $$(link)

.PHONY: stage$1
stage$1: $(OUT)/stage$1/runtime.o \
    $(patsubst $2/tests/steps/%.c,$(OUT)/stage$1/%.so,$(call step_libraries,$1)) \
    $(patsubst $2/examples/%.c,$(OUT)/stage$1/%,$(filter $2/%,$(EXAMPLES)))
endef

$(OUT)/asan/%: private VERSION_CFLAGS = $(ASAN_CFLAGS)
$(OUT)/asan/%: private VERSION_LDFLAGS = $(ASAN_LDFLAGS)
$(OUT)/races/%: private VERSION_CFLAGS = $(RACES_CFLAGS)
$(OUT)/races/%: private VERSION_LDFLAGS = $(RACES_LDFLAGS)

$(foreach version,$(OUT) $(OUT)/asan $(OUT)/races,$(eval $(call version_rules,$(version))) \
    $(foreach n,$(STAGES),$(eval $(call stage_rules,$(version),$n,$(call stage_dir,$n)))))
$(foreach n,$(STAGES),$(eval $(call goal_rules,$n,$(call stage_dir,$n))))

# The grader runs make itself, with the options that this make was given.
grader = @+OUT='$(OUT)' CC='$(CC)' common/lab/grade.sh $1 steps '$(STAGE)' '$(STEP)'

.DEFAULT_GOAL := all
.PHONY: all test grade check-races run catch-up compare clean help

all: $(addprefix stage,$(STAGES))

test: | $(AFTER_SETUP)
	$(call grader,--quick)

grade: | $(AFTER_SETUP)
	$(call grader)

check-races:
	$(call grader,--races)

run: $(OUT)/stage5/hello
	@[ -x $< ] || { echo 'hello.c runs once step 5.4 is written' >&2; exit 1; }
	@$< $(ARGS)

catch-up:
	@common/lab/catch-up.sh '$(STAGE)' "$$FROM"

clean:
	rm -rf $(OUT)

help:
	@cat common/lab/help.txt

include common/lab/compare/compare.mk
