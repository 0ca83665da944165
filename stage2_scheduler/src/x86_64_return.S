/* int return_by_jump(int result (edi)); see fast_return.h.
 *
 * A call that is the last step of a function compiles to a jump. The address on top of the stack is
 * then that function's own return address. If it compiles to a call, this is only slower.
 */

    .text
    .globl return_by_jump
    .hidden return_by_jump
    .type return_by_jump, @function
    .p2align 4
return_by_jump:
    .cfi_startproc
    mov %edi, %eax
    pop %rcx
    .cfi_adjust_cfa_offset -8
    .cfi_register %rip, %rcx
    jmp *%rcx
    .cfi_endproc
    .size return_by_jump, . - return_by_jump

    .section .note.GNU-stack, "", @progbits
