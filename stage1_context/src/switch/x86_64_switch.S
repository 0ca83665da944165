/* The x86-64 switch.
 *
 * To the compiler it is an ordinary call, so only what the System V ABI makes a callee keep has to
 * be saved: rbp, rbx, r12 to r15, and the floating-point modes in MXCSR and the x87 control word.
 * The layout is struct frame in x86_64.c.
 */

#define MXCSR_MODES 0xffc0 /* rounding, exception masks, and what to do with tiny numbers */

/* push and pop, with the notes that a debugger needs to walk the stack at any instruction. */
.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \register, 0
.endm

.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
    .cfi_restore \register
.endm

    .text

/* int context_switch(struct context *from (rdi), const struct context *to (rsi)) */
    .globl context_switch
#ifndef EXPORT_EVERYTHING
    .hidden context_switch
#endif
    .type context_switch, @function
    .p2align 5
context_switch:
    .cfi_startproc
    save %rbp
    save %rbx
    save %r12
    save %r13
    save %r14
    save %r15
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    stmxcsr (%rsp)
    fnstcw 4(%rsp)
    mov (%rsp), %edx        /* our MXCSR */
    mov 56(%rsp), %r8       /* our return address */

    mov %rsp, (%rdi)        /* from->saved = rsp */
    mov (%rsi), %rsp        /* rsp = to->saved: from here on we are the other context */

    /* MXCSR also holds status flags, which one division can set and a callee need not keep.
     * Loading a different value is slow, so load it only if the modes differ. */
    xor (%rsp), %edx
    test $(MXCSR_MODES), %edx
    jz 1f
    ldmxcsr (%rsp)
1:  fldcw 4(%rsp)
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    restore %r15
    restore %r14
    restore %r13
    restore %r12
    restore %rbx
    restore %rbp

    /* The CPU predicts that a ret goes back to the latest call, which the context that we have
     * just left made. That is right if both contexts stopped at the same place, and the rets that
     * follow are then predicted too. Otherwise jump: the CPU learns where a jump goes. */
    xor %eax, %eax
    cmp (%rsp), %r8
    jne 2f
    ret
2:  pop %rcx
    .cfi_adjust_cfa_offset -8
    .cfi_register %rip, %rcx
    jmp *%rcx
    .cfi_endproc
    .size context_switch, . - context_switch

/* The first frame of every context. With no return address, backtraces end here. */
    .globl context_start
    .hidden context_start
    .type context_start, @function
    .cfi_startproc
    .cfi_undefined %rip
    nop                     /* unwinders look up the byte before a return address */
context_start:
    call *%rbx
    ud2
    .cfi_endproc
    .size context_start, . - context_start

    .section .note.GNU-stack, "", @progbits
