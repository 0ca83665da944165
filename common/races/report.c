/* Prints a failed run, with one column for each thread. A turn is what a thread does from one
 * switch to the next. Turns far from any choice are left out, and so is the middle of a turn. */
#include "races.h"

enum {
    ROWS_MAX = 1000,
    LAST_TURNS = 4,   /* the turns before the failure are always shown */
    TURNS_AROUND = 1, /* and so are these many on each side of a choice */
    LAST_STEPS = 40,  /* of a turn, are looked up */
    LAST_LINES = 3,   /* of those, are shown */
    WIDTH = 72,       /* where the last column starts at the latest */
};

const char *const verdict_names[] = {
    [PASSED] = "passed",         [SKIPPED] = "skipped",
    [ASSERTION] = "assertion",   [CRASH] = "crash",
    [DEADLOCK] = "deadlock",     [LIVELOCK] = "livelock",
    [DATA_RACE] = "data race",   [USE_AFTER_FREE] = "use after free",
    [EARLY_EXIT] = "early exit", [UNKNOWN_WAIT] = "unknown wait",
};

static struct row rows[ROWS_MAX];
static int row_count;

/* The lines of the rows, then of each thread's last step, then of the two culprits. */
static struct line lines[ROWS_MAX + THREADS_MAX + 2];

static void add_row(struct event event)
{
    static const struct event gap = {.thread = -1};
    if (event.thread < 0 && row_count > 0 && rows[row_count - 1].event.thread < 0)
        return;
    if (row_count == ROWS_MAX) { /* the end matters most */
        memmove(rows, rows + ROWS_MAX / 2, ROWS_MAX / 2 * sizeof *rows);
        row_count = ROWS_MAX / 2;
        rows[0].event = gap;
    }
    rows[row_count++].event = event;
}

static int end_of_turn(int start)
{
    int end = start;
    while (end < run->event_count && run->events[end].thread == run->events[start].thread)
        end++;
    return end;
}

static bool has_choice(int start, int end)
{
    while (start < end && !run->events[start].chosen)
        start++;
    return start < end;
}

static void choose_rows(void)
{
    int turns_left = 0, since_choice = TURNS_AROUND + 1;
    for (int start = 0; start < run->event_count; start = end_of_turn(start))
        turns_left++;

    row_count = 0;
    for (int start = 0, end; start < run->event_count; start = end, turns_left--) {
        end = end_of_turn(start);
        since_choice = has_choice(start, end) ? 0 : since_choice + 1;
        if (turns_left > LAST_TURNS && since_choice > TURNS_AROUND &&
            !has_choice(end, end_of_turn(end))) {
            add_row((struct event){.thread = -1});
            continue;
        }
        for (int i = start; i < end; i++)
            if (i == start || i >= end - LAST_STEPS || run->events[i].chosen)
                add_row(run->events[i]);
            else if (i == start + 1 || run->events[i - 1].chosen)
                add_row((struct event){.note = "...", .thread = run->events[i].thread});
    }
}

static bool same_line(const struct row *a, const struct row *b)
{
    return a->event.thread == b->event.thread && strcmp(a->line->where, b->line->where) == 0;
}

/* One line of source makes many steps. Keeps one row for each, and few before a switch. The
 * ordinary steps of the tests' helpers would push out those of the code under test, so they are
 * left out. */
static void thin_rows(void)
{
    int kept = row_count, plain = 0;
    for (int i = row_count - 1; i >= 0; i--) {
        struct row row = rows[i], *next = kept < row_count ? &rows[kept] : NULL;
        bool starts_turn = i == 0 || rows[i - 1].event.thread != row.event.thread;
        bool ends_turn = !next || next->event.thread != row.event.thread;
        if (ends_turn)
            plain = 0;
        if (!row.event.note && next && same_line(&row, next))
            continue;
        if (row.event.at && !row.event.note && row.line->helper && !ends_turn)
            continue;
        if (row.event.at && !row.event.note && !starts_turn && ++plain > LAST_LINES)
            row = (struct row){{.note = "...", .thread = row.event.thread}, &(lines[i])};
        if (!row.event.at && next && !next->event.at && next->event.thread == row.event.thread)
            continue;
        rows[--kept] = row;
    }
    row_count -= kept;
    memmove(rows, rows + kept, row_count * sizeof *rows);
}

static void print_columns(void)
{
    int width = run->thread_count > 3 ? WIDTH / (run->thread_count - 1) : WIDTH / 2;
    printf("\n  ");
    for (int i = 0; i < run->thread_count; i++)
        printf(width > 10 ? "thread %-*d" : "%-*d",
               i + 1 == run->thread_count ? 0 : width - (width > 10 ? 7 : 0), i);
    printf("\n");
    for (const struct row *row = rows; row < rows + row_count; row++) {
        const struct event *event = &row->event;
        if (event->thread < 0) {
            printf("  (turns in the default order)\n");
            continue;
        }
        printf("  ");
        for (int i = 0; i < event->thread; i++)
            printf("%-*s", width, "|");
        printf("%s%s", event->chosen ? "* " : "", event->note ? event->note : "");
        if (event->at)
            printf("%s%s  %s", event->note ? " " : "", row->line->where, row->line->text);
        printf("\n");
    }
}

/* Says what a term means, if the schedule has used it. */
static void explain(const char *term, const char *meaning)
{
    for (const struct row *row = rows; row < rows + row_count; row++) {
        if (row->event.note && strstr(row->event.note, term)) {
            printf("  (%s)\n", meaning);
            return;
        }
    }
}

static void print_line(const struct line *line)
{
    printf(" %s, in %s\n      %s\n", line->where, line->inside, line->text);
}

static void print_thread(const struct thread *thread, const struct line *line)
{
    printf("  thread %d ", thread->id);
    if (thread->state == ENDED) {
        printf("has ended\n");
        return;
    }
    if (thread->at == (place)thread->start) {
        printf("has not taken a step in %s\n", line->inside);
        return;
    }
    if (thread->state == BLOCKED) {
        printf("waits in %s", thread->call);
        if (thread->held_by)
            printf(" for thread %d", thread->held_by->id);
        if (thread->fds && thread->deadline == NEVER)
            printf(" for a descriptor");
        printf(thread->deadline == NEVER ? ", at" : ", with a timeout, at");
    } else {
        printf(thread->id == run->running ? "is running, last seen at" : "is ready to run, at");
    }
    print_line(line);
}

/* Each line gets a prefix, so that no text of the program can pass for a result of ours. */
static void print_quoted(const char *first_prefix, const char *prefix, const char *text)
{
    for (const char *before = first_prefix; *text; before = prefix) {
        int length = (int)strcspn(text, "\n");
        printf("%s%.*s\n", before, length, text);
        text += length + (text[length] == '\n');
    }
}

void report(const char *picture)
{
    choose_rows();
    memset(lines, 0, sizeof lines);
    struct line *last_steps = lines + row_count, *culprits = last_steps + run->thread_count;
    for (int i = 0; i < row_count; i++) {
        lines[i].at = rows[i].event.at;
        rows[i].line = &lines[i];
    }
    for (int i = 0; i < run->thread_count; i++)
        last_steps[i].at = run->threads[i].at;
    for (int i = 0; i < 2; i++)
        culprits[i].at = run->culprits[i].at;
    look_up(lines, row_count + run->thread_count + 2);
    thin_rows();

    printf("  %s:", verdict_names[run->verdict]);
    print_quoted(" ", "    ", run->message);
    for (int i = 0; i < 2 && run->culprits[0].at; i++) {
        printf("  thread %d %s it at", run->culprits[i].thread, run->culprits[i].note);
        print_line(&culprits[i]);
    }
    if (row_count > 0) {
        if (run->made.count == 0)
            printf("\n  The default schedule: each thread runs until it waits. Time runs down.\n");
        else
            printf("\n  The schedule, shrunk to %d %s (*). Time runs down.\n", run->made.count,
                   run->made.count == 1 ? "choice" : "choices");
        print_columns();
        explain("preempted", "A thread is preempted when it loses the CPU without asking to.");
        explain("store buffer", "A store in a store buffer cannot be seen by other threads yet.");
        printf("\n  At the end:\n");
    }
    for (int i = 0; i < run->thread_count; i++)
        print_thread(&run->threads[i], &last_steps[i]);
    if (*run_output()) {
        printf("\n  The program printed:\n");
        print_quoted("  > ", "  > ", run_output());
    }
    if (picture)
        draw(picture, rows, row_count);
}
