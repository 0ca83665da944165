/* Turns addresses into lines of source, with addr2line from the compiler's binutils. */
#include "races.h"

#include <link.h>

/* The address as the program's file has it, or 0 if it is in a shared library. */
static uintptr_t file_address(struct line *line)
{
    Dl_info info;
    struct link_map *file;
    if (!line->at || !dladdr1(line->at, &info, (void **)&file, RTLD_DL_LINKMAP))
        return 0;
    uintptr_t address = (uintptr_t)line->at - file->l_addr;
    snprintf(line->where, sizeof line->where, "%s+%#lx", basename(info.dli_fname), address);
    snprintf(line->inside, sizeof line->inside, "%s", info.dli_sname ? info.dli_sname : "?");
    return file->l_name[0] ? 0 : address;
}

static void read_text(struct line *line, const char *path, long number)
{
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t room = 0;
    while (file && number > 0 && getline(&text, &room, file) > 0)
        number--;
    line->text[0] = '\0';
    if (text && number == 0) {
        const char *start = text + strspn(text, " \t");
        snprintf(line->text, sizeof line->text, "%.*s", (int)strcspn(start, "\r\n"), start);
    }
    free(text);
    if (file)
        fclose(file);
}

/* For each address, addr2line prints the address and then "FUNCTION at PATH:LINE". If that was
 * inlined, more lines name the callers. We take the first in a .c file: the line that takes a lock
 * tells more than a line inside the lock's header. */
static void read_answers(FILE *answers, struct line *lines, int count)
{
    char answer[4200];
    bool settled = true;
    for (int index = -1; fgets(answer, sizeof answer, answers);) {
        if (strncmp(answer, "0x", 2) == 0)
            settled = ++index >= count;
        char *path = strstr(answer, " at "), *colon = strrchr(answer, ':');
        long number = colon ? strtol(colon + 1, NULL, 10) : 0;
        if (settled || !path || colon < path || path[4] == '?')
            continue;
        *path = *colon = '\0';
        path += strlen(" at ");
        struct line *line = &lines[index];
        snprintf(line->where, sizeof line->where, "%.60s:%ld", basename(path), number);
        snprintf(line->inside, sizeof line->inside, "%.60s", strrchr(answer, ' ') + 1);
        line->helper = strstr(path, "/support/") || strstr(path, "common/check/");
        read_text(line, path, number);
        settled = colon[-1] != 'h';
    }
}

/* Fills in each line from its `at`. */
void look_up(struct line *lines, int count)
{
    char *command;
    size_t size;
    FILE *text = open_memstream(&command, &size);
    fprintf(text, "addr2line -apfi -e /proc/%d/exe </dev/null 2>/dev/null", getpid());
    for (int i = 0; i < count; i++)
        fprintf(text, " %lx", file_address(&lines[i]));
    fclose(text);

    FILE *answers = popen(command, "r");
    if (answers) {
        read_answers(answers, lines, count);
        pclose(answers);
    }
    free(command);
}
