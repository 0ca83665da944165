/* Every decision of a run is made here. Option 0 is always the default: go on with this thread,
 * make the store visible at once, and so on. A run takes its other answers from a seed or from a
 * plan, and writes them down. What it wrote is a plan that repeats the run. */
#include "races.h"

enum { SITES = 2048 };

static const struct plan *plan;
static bool planned[SITES];
static uint32_t visits[THREADS_MAX][SITES];

static uint64_t random_state;

/* A departure has one chance in this many; 0 is never. */
static unsigned odds[THREADS_MAX][WAKE_EARLY + 1];

/* SplitMix64, which gives unrelated streams for neighbouring seeds. */
static unsigned random_below(unsigned bound)
{
    uint64_t bits = random_state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return (bits ^ (bits >> 31)) % bound;
}

#define ONE_OF(...)                                                                                \
    (unsigned[]){__VA_ARGS__}[random_below(sizeof(unsigned[]){__VA_ARGS__} / sizeof(unsigned))]

/* Some races need many switches close together. Others need one thread to stand still while
 * another runs on for long. So each seed gives each thread odds of its own. */
void choose_from_seed(uint64_t seed)
{
    random_state = seed;
    unsigned plain_factor = ONE_OF(0, 0, 4), stall = ONE_OF(0, 4, 20, 100, 400);
    for (int thread = 0; thread < THREADS_MAX; thread++) {
        unsigned *its = odds[thread];
        its[PREEMPT] = ONE_OF(2, 6, 12, 25, 60, 1000);
        its[PREEMPT_PLAIN] = plain_factor * its[PREEMPT];
        its[PREEMPT_LIKELY] = 3;
        its[PICK] = 2;
        its[DELAY_STORE] = ONE_OF(0, 1, 1, 4, 8);
        its[STALL] = stall;
        its[WAKE_EARLY] = ONE_OF(0, 0, 8);
    }
}

void choose_from_plan(const struct plan *given)
{
    plan = given;
    for (int i = 0; i < plan->count; i++)
        planned[plan->choices[i].site % SITES] = true;
}

static unsigned planned_option(struct choice here)
{
    for (int i = 0; planned[here.site] && i < plan->count; i++) {
        const struct choice *choice = &plan->choices[i];
        if (choice->thread == here.thread && choice->site == here.site &&
            choice->visit == here.visit)
            return choice->option;
    }
    return 0;
}

/* Returns a number below `options`. */
unsigned choose(enum decision decision, unsigned options)
{
    /* A site is an offset in a page, since that does not depend on where the code was loaded. */
    unsigned kind = decision <= PREEMPT_LIKELY ? 0 : decision;
    struct choice here = {.thread = self->id, .site = ((uintptr_t)self->at + kind) % SITES};
    here.visit = visits[here.thread][here.site]++;
    if (options < 2 || run->made.count == CHOICES_MAX)
        return 0;

    if (plan)
        here.option = planned_option(here) % options;
    else if (odds[self->id][decision] && random_below(odds[self->id][decision]) == 0)
        here.option = 1 + random_below(options - 1);
    if (here.option)
        run->made.choices[run->made.count++] = here;
    return here.option;
}
