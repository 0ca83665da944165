/* Writes a failed run for Graphviz: a box for each turn, in its thread's column. */
#include "races.h"

static void write_escaped(FILE *file, const char *text)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fputc('\\', file);
        fputc(*text == '\n' ? ' ' : *text, file);
    }
}

/* Writes the box of the turn that starts at rows[start], and returns where the next one starts. */
static int write_turn(FILE *file, const struct row *rows, int start, int count)
{
    int thread = rows[start].event.thread, end = start;
    bool chosen = false;
    fprintf(file, "    turn%d [group=%d, label=\"", start, thread);
    for (; end < count && rows[end].event.thread == thread; end++) {
        const struct row *row = &rows[end];
        chosen |= row->event.chosen;
        if (row->event.note)
            fprintf(file, "%s%s%s", row->event.chosen ? "* " : "", row->event.note,
                    row->event.at ? "\\l    " : "");
        if (row->event.at) {
            write_escaped(file, row->line->where);
            fputs("  ", file);
            write_escaped(file, row->line->text);
        }
        fputs("\\l", file);
    }
    fprintf(file, "\", fillcolor=\"%s\"]\n", chosen ? "#fff2cc" : "white");
    return end;
}

void draw(const char *path, const struct row *rows, int count)
{
    FILE *file = fopen(path, "w");
    if (!file) {
        fprintf(stderr, "cannot write %s: %m\n", path);
        return;
    }
    fputs("digraph schedule {\n    ranksep=0.2\n"
          "    node [shape=box, style=filled, fontname=monospace, fontsize=10]\n",
          file);
    char latest[THREADS_MAX][24], previous[24] = "thread0";
    for (int i = 0; i < run->thread_count; i++) {
        snprintf(latest[i], sizeof latest[i], "thread%d", i);
        fprintf(file, "    thread%d [group=%d, label=\"thread %d\"]\n", i, i, i);
        if (i > 0)
            fprintf(file, "    {rank=same thread%d -> thread%d [style=invis]}\n", i - 1, i);
    }

    /* A dotted line keeps a thread's turns under each other, and an arrow is a switch. */
    for (int start = 0, end; start < count; start = end) {
        int thread = rows[start].event.thread;
        end = thread < 0 ? start + 1 : write_turn(file, rows, start, count);
        if (thread < 0)
            continue;
        fprintf(file, "    %s -> turn%d [style=dotted, dir=none, weight=100]\n", latest[thread],
                start);
        bool after_gap = start == 0 || rows[start - 1].event.thread < 0;
        fprintf(file, "    %s -> turn%d [style=%s]\n", previous, start,
                after_gap ? "invis" : "solid");
        snprintf(previous, sizeof previous, "turn%d", start);
        memcpy(latest[thread], previous, sizeof previous);
    }

    fprintf(file, "    failure [fillcolor=\"#f8cecc\", label=\"%s\\n", verdict_names[run->verdict]);
    write_escaped(file, run->message);
    fprintf(file, "\"]\n    %s -> failure\n}\n", previous);
    if (fclose(file) != 0)
        fprintf(stderr, "cannot write %s: %m\n", path);
}
