/* What stands in a function until you write it. It says so, and ends the program. */
#pragma once

#ifndef __ASSEMBLER__
_Noreturn void not_started(const char *function);
#elif defined(__x86_64__)
/* clang-format off */
#define not_started(function) lea 9f(%rip), %rdi; jmp not_started@PLT; 9: .asciz function
#else
#define not_started(function) adr x0, 9f; b not_started; 9: .asciz function; .p2align 2
/* clang-format on */
#endif
