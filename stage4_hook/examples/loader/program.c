/* A program that uses library.c. It needs three bytes of input. */
#include <stdio.h>

long with_read(size_t size);
int with_getchar(void);

int main(void)
{
    setlinebuf(stdout);
    printf("read gave %ld bytes\n", with_read(2));
    printf("getchar gave '%c'\n", with_getchar());
    return 0;
}
