/* The context switch. To the compiler it is an ordinary call, so it saves only what the calling
 * convention tells a function to keep. context_make fills in a stack as if context_switch had saved
 * it, so that the first switch "returns" to `entry`. The rest of a new stack is zeros. */
    .section .note.GNU-stack, "", %progbits /* no stack needs to be executable */
    .text
    .globl context_make, context_switch

#if defined(__x86_64__)
context_switch:             /* rdi: where to save our stack pointer; rsi: the other one */
    push %rbp               /* the call has pushed the return address already */
    push %rbx
    push %r12
    push %r13
    push %r14
    push %r15
    sub $8, %rsp
    stmxcsr (%rsp)          /* the floating-point modes, of SSE and of x87 */
    fnstcw 4(%rsp)

    mov %rsp, (%rdi)
    mov %rsi, %rsp          /* from here on we are the other context */

    ldmxcsr (%rsp)
    fldcw 4(%rsp)
    add $8, %rsp
    pop %r15
    pop %r14
    pop %r13
    pop %r12
    pop %rbx
    pop %rbp
    ret

context_make:               /* rdi: the top of the stack; rsi: entry */
    mov %rsi, -16(%rdi)     /* `entry` starts 8 bytes below a multiple of 16, as after a call */
    lea -72(%rdi), %rax     /* below it: six registers and the modes */
    stmxcsr (%rax)
    fnstcw 4(%rax)
    ret

#elif defined(__aarch64__)
.macro each_pair op         /* op is stp to store the registers, or ldp to load them */
    \op x29, x30, [sp, #0]  /* x30 holds the return address */
    \op x19, x20, [sp, #16]
    \op x21, x22, [sp, #32]
    \op x23, x24, [sp, #48]
    \op x25, x26, [sp, #64]
    \op x27, x28, [sp, #80]
    \op d8, d9, [sp, #96]
    \op d10, d11, [sp, #112]
    \op d12, d13, [sp, #128]
    \op d14, d15, [sp, #144]
    \op x9, x10, [sp, #160]
.endm

context_switch:             /* x0: where to save our stack pointer; x1: the other one */
    sub sp, sp, #176
    mrs x9, fpcr            /* the floating-point modes */
    each_pair stp
    mov x9, sp
    str x9, [x0]
    mov sp, x1              /* from here on we are the other context */
    each_pair ldp
    msr fpcr, x9
    add sp, sp, #176
    ret

context_make:               /* x0: the top of the stack; x1: entry */
    sub x0, x0, #176
    str x1, [x0, #8]        /* in the place of x30 */
    ret
#endif
