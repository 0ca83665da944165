/* Prints a YAML file as JSON, to show how Weft reads it. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/yaml.h>

#define USAGE "usage: weft-yaml FILE"

int main(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    opterr = 0;
    int option = getopt_long(argc, argv, "h", options, NULL);
    if (option == 'h') {
        puts(USAGE "\nPrints a YAML document as JSON. A FILE of - is the standard input.");
        return 0;
    }
    if (option != -1 || optind != argc - 1) {
        fputs(USAGE "\n", stderr);
        return 2;
    }

    const char *path = strcmp(argv[optind], "-") == 0 ? "/dev/stdin" : argv[optind];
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
        fprintf(stderr, "weft-yaml: cannot write: %s\n", strerror(errno));
    free(json);
    return written ? 0 : 1;
}
