# Chooses one of the switches in switch/.

## CONTEXT: the context switch, asm (default on x86-64 and AArch64) or ucontext
CONTEXT ?= $(if $(wildcard stage1_context/src/switch/$(ARCH).c),asm,ucontext)

SKIP_SOURCES += stage1_context/src/switch/%
EXTRA_SOURCES_1 += $(wildcard stage1_context/src/switch/$(if $(filter asm,$(CONTEXT)),$(ARCH),$(CONTEXT))*.[cS])

ifeq ($(and $(filter asm ucontext,$(CONTEXT)),$(strip $(EXTRA_SOURCES_1))),)
$(error there is no CONTEXT=$(CONTEXT) for $(ARCH); use asm (x86-64 and AArch64) or ucontext)
endif
