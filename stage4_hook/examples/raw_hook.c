/* A hook of just read and write. The two tasks are ordinary blocking code, yet share one thread. */
#undef _FORTIFY_SOURCE /* it would send read to a function of another name */

#include <dlfcn.h>
#include <poll.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

static ucontext_t loop, tasks[2];
static int running = -1, unfinished = 2, ends[2];

/* Lets the other task run until a call on `fd` would not block. A real runtime asks epoll. */
static void wait_for(int fd, short events, const char *call)
{
    while (running >= 0 && poll(&(struct pollfd){fd, events, 0}, 1, 0) == 0) {
        printf("  hook: %s would block, so switch\n", call);
        swapcontext(&tasks[running], &loop);
    }
}

/* The program's own definition comes before libc's. RTLD_NEXT finds the one that it hides. */
ssize_t read(int fd, void *buffer, size_t size)
{
    ssize_t (*real)(int, void *, size_t) = dlsym(RTLD_NEXT, "read");
    wait_for(fd, POLLIN, "read");
    return real(fd, buffer, size);
}

ssize_t write(int fd, const void *buffer, size_t size)
{
    ssize_t (*real)(int, const void *, size_t) = dlsym(RTLD_NEXT, "write");
    wait_for(fd, POLLOUT, "write");
    return real(fd, buffer, size);
}

static void reader(void)
{
    char text[16] = "";
    puts("reader: calls read");
    if (read(ends[0], text, sizeof text - 1) > 0)
        printf("reader: got \"%s\"\n", text);
    unfinished--;
}

static void writer(void)
{
    puts("writer: calls write");
    if (write(ends[1], "hello", 5) < 0)
        perror("write");
    unfinished--;
}

int main(void)
{
    static char stacks[2][64 * 1024];
    if (pipe(ends) < 0)
        return 1;
    for (int i = 0; i < 2; i++) {
        getcontext(&tasks[i]);
        tasks[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
        tasks[i].uc_link = &loop;
        makecontext(&tasks[i], i == 0 ? reader : writer, 0);
    }
    for (running = 0; unfinished > 0; running = !running)
        swapcontext(&loop, &tasks[running]);
    running = -1;
    return 0;
}
