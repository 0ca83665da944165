/* Runs the multipart parser over input that arrives in pieces, and describes all that it found. The
 * test and the fuzz target compare the descriptions. */
#pragma once

#include "../../src/upload/multipart.h"

#include <stdio.h>
#include <stdlib.h>

/* Feeds `step` bytes at a time, and takes `most` at a time. The caller frees the result. */
static inline char *describe_parts(const char *type, const char *data, size_t size, size_t step,
                                   size_t most)
{
    static struct multipart parser;
    static const char *const endings[] = {[MULTIPART_MALFORMED] = "<bad>",
                                          [MULTIPART_HEAD_TOO_LARGE] = "<too large>",
                                          [MULTIPART_NEED_BYTES] = "<more>",
                                          [MULTIPART_END] = "<end>"};
    char *text;
    size_t length, room;
    FILE *out = open_memstream(&text, &length);
    for (bool going = multipart_init(&parser, type); going;) {
        struct span content;
        enum multipart_event event = multipart_next(&parser, most, &content);
        const struct weft_upload_part *part = &parser.part;
        if (event == MULTIPART_NEED_BYTES && size > 0) {
            char *to = multipart_room(&parser, &room);
            room = room < step ? room : step;
            room = room < size ? room : size;
            memcpy(to, data, room);
            parser.end += room, data += room, size -= room;
        } else if (event == MULTIPART_PART) {
            fprintf(out, "[%s,%s,%s]", part->name, part->filename ? part->filename : "-",
                    part->type);
        } else if (event == MULTIPART_CONTENT) {
            for (size_t i = 0; i < content.size; i++)
                fputc(content.data[i] ? content.data[i] : '?', out);
        } else if (event != MULTIPART_CONTENT_END) {
            fputs(endings[event], out);
            going = false;
        }
    }
    fclose(out);
    return text;
}
