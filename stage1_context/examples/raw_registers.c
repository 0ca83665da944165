/* What a call does to the registers. Three functions are in assembly, and one breaks the rules. */
#include <stdio.h>

#if defined(__x86_64__) || defined(__aarch64__)

/* Puts 42 in a callee-saved register, calls `function`, and returns what the register holds then.
 */
long keep_42_across(void (*function)(void));

/* Both put 7 in that same register. Only the first puts the old value back. */
void careful(void);
void careless(void);

#if defined(__x86_64__)
__asm__(".pushsection .text\n"
        ".globl keep_42_across, careful, careless\n"
        "keep_42_across:\n"
        "    push %rbx\n" /* our own caller wants it back; this also aligns the stack */
        "    mov $42, %rbx\n"
        "    call *%rdi\n"     /* the first argument is in rdi */
        "    mov %rbx, %rax\n" /* the result goes in rax */
        "    pop %rbx\n"
        "    ret\n"
        "careful:\n"
        "    push %rbx\n"
        "    mov $7, %rbx\n"
        "    pop %rbx\n"
        "    ret\n"
        "careless:\n"
        "    mov $7, %rbx\n"
        "    ret\n"
        ".popsection\n");
#else
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl keep_42_across, careful, careless\n"
        "keep_42_across:\n"
        "    stp x19, x30, [sp, #-16]!\n" /* the call below overwrites our return address, x30 */
        "    mov x19, #42\n"
        "    blr x0\n"      /* the first argument is in x0 */
        "    mov x0, x19\n" /* and so is the result */
        "    ldp x19, x30, [sp], #16\n"
        "    ret\n"
        "careful:\n"
        "    str x19, [sp, #-16]!\n"
        "    mov x19, #7\n"
        "    ldr x19, [sp], #16\n"
        "    ret\n"
        "careless:\n"
        "    mov x19, #7\n"
        "    ret\n"
        ".popsection\n");
#endif

static void compiled(void)
{
    printf("printf has %.1f for an argument\n", 1.5); /* with a double, it needs an aligned stack */
}

int main(void)
{
    printf("after a C function: %ld\n", keep_42_across(compiled));
    printf("after careful:      %ld\n", keep_42_across(careful));
    printf("after careless:     %ld\n", keep_42_across(careless));
    return 0;
}

#else
int main(void)
{
    fputs("this example is for x86-64 and AArch64\n", stderr);
    return 1;
}
#endif
