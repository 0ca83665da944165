# fast_return.h needs one function in assembly, which only x86-64 has.
EXTRA_SOURCES_2 += $(wildcard stage2_scheduler/src/$(ARCH)_return.S)
