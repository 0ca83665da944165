/* The AArch64 switch.
 *
 * It saves what the procedure call standard makes a callee keep: x19 to x30, d8 to d15, and the
 * floating-point modes in FPCR. The layout is struct frame in aarch64.c.
 */

/* stp, with the notes that a debugger needs to walk the stack. */
.macro save first, second, offset
    stp \first, \second, [sp, #\offset]
    .cfi_rel_offset \first, \offset
    .cfi_rel_offset \second, \offset + 8
.endm

    .text

/* int context_switch(struct context *from (x0), const struct context *to (x1)) */
    .globl context_switch
#ifndef EXPORT_EVERYTHING
    .hidden context_switch
#endif
    .type context_switch, %function
    .p2align 4
context_switch:
    .cfi_startproc
    sub sp, sp, #176
    .cfi_def_cfa_offset 176
    save x19, x20, 0
    save x21, x22, 16
    save x23, x24, 32
    save x25, x26, 48
    save x27, x28, 64
    save x29, x30, 80
    save d8, d9, 96
    save d10, d11, 112
    save d12, d13, 128
    save d14, d15, 144
    mrs x10, fpcr
    str x10, [sp, #160]

    mov x9, sp
    str x9, [x0]            /* from->saved = sp */
    ldr x9, [x1]
    mov sp, x9              /* sp = to->saved: from here on we are the other context */

    ldr x9, [sp, #160]
    cmp x9, x10             /* writing FPCR is slow, so do it only if the modes differ */
    b.eq 1f
    msr fpcr, x9
1:  ldp d14, d15, [sp, #144]
    ldp d12, d13, [sp, #128]
    ldp d10, d11, [sp, #112]
    ldp d8, d9, [sp, #96]
    ldp x29, x30, [sp, #80]
    ldp x27, x28, [sp, #64]
    ldp x25, x26, [sp, #48]
    ldp x23, x24, [sp, #32]
    ldp x21, x22, [sp, #16]
    ldp x19, x20, [sp, #0]
    add sp, sp, #176
    .cfi_def_cfa_offset 0
    mov w0, #0
    ret
    .cfi_endproc
    .size context_switch, . - context_switch

/* The first frame of every context. With no return address, backtraces end here. */
    .globl context_start
    .hidden context_start
    .type context_start, %function
    .cfi_startproc
    .cfi_undefined x30
    nop                     /* unwinders look up the instruction before a return address */
context_start:
    blr x19
    brk #0
    .cfi_endproc
    .size context_start, . - context_start

    .section .note.GNU-stack, "", %progbits
