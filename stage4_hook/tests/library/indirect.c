/* The dynamic linker puts this program's libc before the Weft that middle.c needs. */
int run_twice(void);

int main(void)
{
    return run_twice() != 0;
}
