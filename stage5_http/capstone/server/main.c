/* The capstone's key-value server. ../README.md says what it must do. Every .c file in this folder
 * is built, so you may add more. */
#include <stdio.h>
#include <weft/weft.h>

int main(void)
{
    fputs("kv: the server is not written yet\n", stderr);
    return 1;
}
