/* Every decision of a run is made here. Option 0 is always the default: go on with this thread,
 * make the store visible at once, and so on. A run takes its other answers from a seed or from a
 * plan, and writes them down. What it wrote is a plan that repeats the run. */
#include "races.h"

enum { SITES = 4096 };

static const struct plan *plan;
static bool planned[SITES];
static uint32_t visits[THREADS_MAX][SITES];

static uint64_t random_state;
static unsigned odds[WAKE_EARLY + 1]; /* a departure has one chance in this many; 0 is never */

/* If it is not 0, threads are preempted only at one site in this many, and `salt` says which. */
static unsigned site_odds;
static uint64_t salt;

/* The mixing step of SplitMix64. Neighbouring numbers give unrelated results. */
static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

static unsigned random_below(unsigned bound)
{
    return mix(random_state += 0x9e3779b97f4a7c15) % bound;
}

#define ONE_OF(...)                                                                                \
    (unsigned[]){__VA_ARGS__}[random_below(sizeof(unsigned[]){__VA_ARGS__} / sizeof(unsigned))]

/* Some races need many switches close together. Others need one thread to stand still at one
 * line while the rest run on. So each seed has odds of its own, and half of the seeds preempt
 * often at a few places and nowhere else. */
void choose_from_seed(uint64_t seed)
{
    random_state = seed;
    odds[PREEMPT] = ONE_OF(2, 3, 5, 8, 12, 20, 40, 100);
    odds[PREEMPT_LIKELY] = 3;
    odds[PICK] = 2;
    odds[DELAY_STORE] = ONE_OF(0, 1, 1, 2, 4);
    odds[STALL] = ONE_OF(0, 4, 20, 100, 400);
    odds[WAKE_EARLY] = ONE_OF(0, 0, 8);
    site_odds = ONE_OF(0, 0, 0, 4, 8, 16);
    salt = mix(random_state);
    if (site_odds)
        odds[PREEMPT] = odds[PREEMPT_LIKELY] = ONE_OF(1, 2, 2);
    odds[PREEMPT_PLAIN] = ONE_OF(0, 0, 4 * odds[PREEMPT]);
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
    else if (site_odds && decision <= PREEMPT_LIKELY && mix(salt + here.site) % site_odds)
        here.option = 0;
    else if (odds[decision] && random_below(odds[decision]) == 0)
        here.option = 1 + random_below(options - 1);
    if (here.option)
        run->made.choices[run->made.count++] = here;
    return here.option;
}
