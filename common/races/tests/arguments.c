/* A whole program that checks its arguments, and whose first thread ends before the other. */
#include <assert.h>
#include <pthread.h>
#include <string.h>

static void *check(void *word)
{
    assert(word && strcmp(word, "--right") == 0);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, check, argv[argc > 1]);
    pthread_exit(NULL);
}
