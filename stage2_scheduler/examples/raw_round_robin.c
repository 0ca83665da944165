/* A scheduler with no library: a queue of ready tasks, and a loop that runs the first. */
#include <stdbool.h>
#include <stdio.h>
#include <ucontext.h>

enum { TASKS = 3 };

static struct task {
    ucontext_t context;
    struct task *next;
    int turns;
    bool done;
    char stack[64 * 1024];
} tasks[TASKS], *first, *last, *running;

static ucontext_t scheduler;

static void make_ready(struct task *task)
{
    task->next = NULL;
    if (first)
        last->next = task;
    else
        first = task;
    last = task;
}

static void yield(void)
{
    swapcontext(&running->context, &scheduler); /* a task never names the next one */
}

static void work(void)
{
    for (int turn = 1; turn <= running->turns; turn++) {
        printf("task %d, turn %d\n", running->turns, turn);
        yield();
    }
    running->done = true;
}

static void spawn(struct task *task, int turns)
{
    task->turns = turns;
    getcontext(&task->context);
    task->context.uc_stack.ss_sp = task->stack;
    task->context.uc_stack.ss_size = sizeof task->stack;
    task->context.uc_link = &scheduler;
    makecontext(&task->context, work, 0);
    make_ready(task);
}

int main(void)
{
    for (int i = 0; i < TASKS; i++)
        spawn(&tasks[i], i + 1);

    while (first) {
        running = first;
        first = first->next;
        swapcontext(&scheduler, &running->context);
        if (!running->done)
            make_ready(running);
    }
    return 0;
}
