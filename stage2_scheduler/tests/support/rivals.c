#include "rivals.h"

#include <signal.h>
#include <sys/mman.h>
#include <weft/internal/sync_point.h>

static struct plan {
    void (*rival)(void);
    const void *object;
    int skip;
    const char *ran_at;
} plan;

#ifdef WEFT_SYNC_POINTS
static void follow_plan(const char *name, const void *object)
{
    if (object != plan.object || plan.skip-- > 0)
        return;
    at_sync_point = NULL;
    plan.ran_at = name;
    plan.rival();
}
#endif

void rival_at(const void *object, int skip, void (*rival)(void))
{
    plan = (struct plan){.rival = rival, .object = object, .skip = skip};
#ifdef WEFT_SYNC_POINTS
    at_sync_point = follow_plan;
#else
    ck_abort_msg("a test with a rival must be a RACE_TEST");
#endif
}

const char *rival_end(void)
{
    plan.object = NULL;
    return plan.ran_at;
}

static void *copy;
static size_t copy_size;

/* The copy is read-only, so the first write faults. When this returns, the CPU tries it again. */
static void on_write(int number)
{
    (void)number;
    mprotect(copy, copy_size, PROT_READ | PROT_WRITE);
    plan.ran_at = "before the first write";
    plan.rival();
}

void *rival_before_write(const void *object, size_t size, void (*rival)(void))
{
    plan = (struct plan){.rival = rival};
    copy_size = size;
    copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(copy, MAP_FAILED);
    memcpy(copy, object, size);
    ck_assert_int_eq(mprotect(copy, size, PROT_READ), 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_write, .sa_flags = SA_RESETHAND}, NULL);
    return copy;
}
