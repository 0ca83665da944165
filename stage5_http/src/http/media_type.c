#include "media_type.h"

#include "fields.h"

#include <string.h>

#define UTF8 "; charset=utf-8"

enum { ENDINGS_MAX = 7, ENDING_SIZE = 12 };

/* The commonest come first, because the search is linear. Each ending is filled up with zeros, so
 * comparing two needs no loop and no call. */
static const struct {
    char endings[ENDINGS_MAX][ENDING_SIZE];
    const char *type;
} types[] = {
    {{"html", "htm"}, "text/html" UTF8},
    {{"css"}, "text/css" UTF8},
    {{"js", "mjs", "cjs"}, "text/javascript" UTF8},
    {{"json", "map"}, "application/json"},
    {{"xhtml"}, "application/xhtml+xml"},
    {{"wasm"}, "application/wasm"},
    {{"webmanifest"}, "application/manifest+json"},

    /* Source text is plain text, which a browser shows. It would save other types to a file. */
    {{"txt", "text", "log", "conf", "ini", "toml", "yaml"}, "text/plain" UTF8},
    {{"yml", "diff", "patch", "rst", "tex", "sql", "c"}, "text/plain" UTF8},
    {{"h", "cc", "cpp", "cxx", "hh", "hpp", "s"}, "text/plain" UTF8},
    {{"asm", "mk", "cmake", "go", "rs", "py", "rb"}, "text/plain" UTF8},
    {{"pl", "lua", "java", "sh", "awk"}, "text/plain" UTF8},

    /* Images */
    {{"png"}, "image/png"},
    {{"jpg", "jpeg"}, "image/jpeg"},
    {{"svg"}, "image/svg+xml"},
    {{"webp"}, "image/webp"},
    {{"avif"}, "image/avif"},
    {{"gif"}, "image/gif"},
    {{"ico"}, "image/vnd.microsoft.icon"},
    {{"apng"}, "image/apng"},
    {{"bmp"}, "image/bmp"},
    {{"tif", "tiff"}, "image/tiff"},
    {{"jxl"}, "image/jxl"},
    {{"heic"}, "image/heic"},

    /* Fonts */
    {{"woff2"}, "font/woff2"},
    {{"woff"}, "font/woff"},
    {{"ttf"}, "font/ttf"},
    {{"otf"}, "font/otf"},
    {{"ttc"}, "font/collection"},
    {{"eot"}, "application/vnd.ms-fontobject"},

    /* Audio, video, subtitles and playlists */
    {{"mp3"}, "audio/mpeg"},
    {{"m4a"}, "audio/mp4"},
    {{"aac"}, "audio/aac"},
    {{"ogg", "oga", "opus"}, "audio/ogg"},
    {{"flac"}, "audio/flac"},
    {{"wav"}, "audio/wav"},
    {{"weba"}, "audio/webm"},
    {{"mid", "midi"}, "audio/midi"},
    {{"mp4", "m4v"}, "video/mp4"},
    {{"webm"}, "video/webm"},
    {{"ogv"}, "video/ogg"},
    {{"mov"}, "video/quicktime"},
    {{"mkv"}, "video/matroska"},
    {{"avi"}, "video/x-msvideo"},
    {{"mpg", "mpeg"}, "video/mpeg"},
    {{"ts"}, "video/mp2t"},
    {{"m4s"}, "video/iso.segment"},
    {{"vtt"}, "text/vtt" UTF8},
    {{"srt"}, "application/x-subrip"},
    {{"m3u8"}, "application/vnd.apple.mpegurl"},
    {{"m3u"}, "audio/mpegurl"},
    {{"mpd"}, "application/dash+xml"},

    /* Feeds, data and documents */
    {{"rss"}, "application/rss+xml"},
    {{"atom"}, "application/atom+xml"},
    {{"xml"}, "application/xml"},
    {{"xsl", "xslt"}, "application/xslt+xml"},
    {{"jsonld"}, "application/ld+json"},
    {{"geojson"}, "application/geo+json"},
    {{"ics"}, "text/calendar" UTF8},
    {{"vcf"}, "text/vcard" UTF8},
    {{"csv"}, "text/csv" UTF8},
    {{"tsv"}, "text/tab-separated-values" UTF8},
    {{"md", "markdown"}, "text/markdown" UTF8},
    {{"pdf"}, "application/pdf"},
    {{"epub"}, "application/epub+zip"},
    {{"zip"}, "application/zip"},
    {{"gz", "tgz"}, "application/gzip"},
    {{"tar"}, "application/x-tar"},
    {{"xz"}, "application/x-xz"},
    {{"zst"}, "application/zstd"},
};

const char *media_type_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    char ending[ENDING_SIZE] = ""; /* one that is too long has no zero, and matches none */
    for (size_t i = 0; dot && dot[i + 1] && i < ENDING_SIZE; i++)
        ending[i] = (char)http_lower(dot[i + 1]);

    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        for (size_t k = 0; k < ENDINGS_MAX && *types[i].endings[k]; k++)
            if (memcmp(types[i].endings[k], ending, ENDING_SIZE) == 0)
                return types[i].type;
    return "application/octet-stream";
}
