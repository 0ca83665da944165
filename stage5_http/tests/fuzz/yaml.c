/* Any input is read, or refused with a place and a reason. JSON is YAML, so what was read must
 * come out the same when its JSON is read again. */
#include <stdlib.h>
#include <string.h>
#include <weft/yaml.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct weft_yaml_error error = {0};
    weft_yaml *document = weft_yaml_parse((const char *)data, size, &error);
    char *json = document ? weft_yaml_to_json(weft_yaml_root(document), &error) : NULL;
    weft_yaml_free(document);
    if (!json) {
        if (size <= WEFT_YAML_SIZE_MAX && (error.place.line < 1 || !*error.message))
            abort();
        return 0;
    }

    if (strlen(json) <= WEFT_YAML_SIZE_MAX) {
        document = weft_yaml_parse(json, strlen(json), NULL);
        char *again = document ? weft_yaml_to_json(weft_yaml_root(document), NULL) : NULL;
        if (!again || strcmp(json, again) != 0)
            abort();
        free(again);
        weft_yaml_free(document);
    }
    free(json);
    return 0;
}
