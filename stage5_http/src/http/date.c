/* HTTP's dates, which are English and GMT whatever the program's locale and zone. */
#include "fields.h"

#include <locale.h>

#define DATE_FORMAT "%a, %d %b %Y %H:%M:%S GMT"

void http_format_date(time_t when, char text[HTTP_DATE_SIZE])
{
    const time_t end_of_9999 = 253402300799;
    when = when < 0 ? 0 : when > end_of_9999 ? end_of_9999 : when;
    struct tm parts;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* glibc allocates nothing for "C" */
    strftime_l(text, HTTP_DATE_SIZE, DATE_FORMAT, gmtime_r(&when, &parts), plain);
    freelocale(plain);
}

bool http_parse_date(const char *text, time_t *when)
{
    static const char *const formats[] = {DATE_FORMAT, "%A, %d-%b-%y %H:%M:%S GMT",
                                          "%a %b %e %H:%M:%S %Y"};
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    bool parsed = false;
    for (size_t i = 0; i < sizeof formats / sizeof *formats && !parsed; i++) {
        struct tm parts = {0};
        const char *end = strptime_l(text, formats[i], &parts, plain);
        parsed = end && !*end;
        if (parsed)
            *when = timegm(&parts);
    }
    freelocale(plain);
    return parsed;
}
