#include "media_type.h"

#include <string.h>
#include <strings.h>

#define UTF8 "; charset=utf-8"

/* The commonest come first, because the search is linear. */
static const struct {
    const char *endings, *type;
} types[] = {
    {"html,htm", "text/html" UTF8},
    {"css", "text/css" UTF8},
    {"js,mjs,cjs", "text/javascript" UTF8},
    {"json,map", "application/json"},
    {"xhtml", "application/xhtml+xml"},
    {"wasm", "application/wasm"},
    {"webmanifest", "application/manifest+json"},

    /* Images */
    {"png", "image/png"},
    {"jpg,jpeg", "image/jpeg"},
    {"svg", "image/svg+xml"},
    {"webp", "image/webp"},
    {"avif", "image/avif"},
    {"gif", "image/gif"},
    {"ico", "image/vnd.microsoft.icon"},
    {"apng", "image/apng"},
    {"bmp", "image/bmp"},
    {"tif,tiff", "image/tiff"},
    {"jxl", "image/jxl"},
    {"heic", "image/heic"},

    /* Fonts */
    {"woff2", "font/woff2"},
    {"woff", "font/woff"},
    {"ttf", "font/ttf"},
    {"otf", "font/otf"},
    {"ttc", "font/collection"},
    {"eot", "application/vnd.ms-fontobject"},

    /* Audio, video, subtitles and playlists */
    {"mp3", "audio/mpeg"},
    {"m4a", "audio/mp4"},
    {"aac", "audio/aac"},
    {"ogg,oga,opus", "audio/ogg"},
    {"flac", "audio/flac"},
    {"wav", "audio/wav"},
    {"weba", "audio/webm"},
    {"mid,midi", "audio/midi"},
    {"mp4,m4v", "video/mp4"},
    {"webm", "video/webm"},
    {"ogv", "video/ogg"},
    {"mov", "video/quicktime"},
    {"mkv", "video/matroska"},
    {"avi", "video/x-msvideo"},
    {"mpg,mpeg", "video/mpeg"},
    {"ts", "video/mp2t"},
    {"m4s", "video/iso.segment"},
    {"vtt", "text/vtt" UTF8},
    {"srt", "application/x-subrip"},
    {"m3u8", "application/vnd.apple.mpegurl"},
    {"m3u", "audio/mpegurl"},
    {"mpd", "application/dash+xml"},

    /* Feeds, data and documents */
    {"rss", "application/rss+xml"},
    {"atom", "application/atom+xml"},
    {"xml", "application/xml"},
    {"xsl,xslt", "application/xslt+xml"},
    {"jsonld", "application/ld+json"},
    {"geojson", "application/geo+json"},
    {"ics", "text/calendar" UTF8},
    {"vcf", "text/vcard" UTF8},
    {"csv", "text/csv" UTF8},
    {"tsv", "text/tab-separated-values" UTF8},
    {"md,markdown", "text/markdown" UTF8},
    {"pdf", "application/pdf"},
    {"epub", "application/epub+zip"},
    {"zip", "application/zip"},
    {"gz,tgz", "application/gzip"},
    {"tar", "application/x-tar"},
    {"xz", "application/x-xz"},
    {"zst", "application/zstd"},

    /* Source text is plain text, which a browser shows. It would save most other types to a file.
     */
    {"txt,text,log,conf,ini,toml,yaml,yml,diff,patch,rst,tex,sql", "text/plain" UTF8},
    {"c,h,cc,cpp,cxx,hh,hpp,s,asm,mk,cmake,go,rs,py,rb,pl,lua,java,sh,awk", "text/plain" UTF8},
};

const char *media_type_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    const char *ending = dot ? dot + 1 : "";
    size_t length = strlen(ending);

    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        for (const char *known = types[i].endings; *known;) {
            size_t known_length = strcspn(known, ",");
            if (known_length == length && strncasecmp(known, ending, length) == 0)
                return types[i].type;
            known += known_length + (known[known_length] == ',');
        }
    }
    return "application/octet-stream";
}
