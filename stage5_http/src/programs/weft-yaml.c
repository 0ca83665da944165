/* Prints a YAML file as JSON, to show how Weft reads it. */
#include "../../../stage3_epoll/src/programs/flags.h"
#include "../../../stage3_epoll/src/programs/process.h"

#include <string.h>
#include <weft/yaml.h>

static const char usage[] = "usage: weft-yaml FILE\n"
                            "Prints a YAML document as JSON. A FILE of - is the standard input.";

int main(int argc, char **argv)
{
    prepare_process();
    const char *file = *parse_flags(argc, argv, usage, &(struct flag){0}, 1);
    if (!file)
        errx(2, "usage: weft-yaml FILE");

    const char *path = strcmp(file, "-") == 0 ? "/dev/stdin" : file;
    struct weft_yaml_error error;
    weft_yaml *document = weft_yaml_load(path, &error);
    char *json = document ? weft_yaml_to_json(weft_yaml_root(document), &error) : NULL;
    weft_yaml_free(document);
    if (!json) {
        if (error.place.line > 0)
            fprintf(stderr, "%s:%d:%d: %s\n", path, error.place.line, error.place.column,
                    error.message);
        else
            fprintf(stderr, "%s: %s\n", path, error.message);
        return 1;
    }

    bool written = puts(json) >= 0 && fflush(stdout) == 0;
    if (!written)
        warn("cannot write");
    free(json);
    return written ? 0 : 1;
}
