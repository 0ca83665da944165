/* Packs a record, shows its bytes, and unpacks it. Given a path, it goes through that file. */
#include <inttypes.h>
#include <stdio.h>
#include <weft/weft.h>

int main(int argc, char **argv)
{
    weft_bytes *record = weft_bytes_create();
    if (!record || weft_bytes_put_varint(record, 300) < 0 ||
        weft_bytes_put_string(record, "Oslo", 4) < 0 || weft_bytes_put_zigzag(record, -7) < 0) {
        perror("pack");
        return 1;
    }
    if (argc > 1) {
        int saved = weft_bytes_save(record, argv[1]);
        weft_bytes_destroy(record);
        record = saved < 0 ? NULL : weft_bytes_load(argv[1]);
        if (!record) {
            perror(argv[1]);
            return 1;
        }
    }
    const unsigned char *data = weft_bytes_data(record);
    for (size_t i = 0; i < weft_bytes_size(record); i++)
        printf("%02x ", data[i]);

    uint64_t station;
    const char *city;
    size_t size;
    int64_t degrees;
    if (weft_bytes_get_varint(record, &station) < 0 ||
        weft_bytes_get_string(record, &city, &size) < 0 ||
        weft_bytes_get_zigzag(record, &degrees) < 0) {
        perror("unpack");
        return 1;
    }
    printf("\nstation %" PRIu64 ", %.*s: %" PRId64 " degrees\n", station, (int)size, city, degrees);
    weft_bytes_destroy(record);
    return 0;
}
