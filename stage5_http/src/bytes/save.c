/* A byte buffer in a file; docs/bytes.md gives the format. A save writes a new file beside the old
 * one, syncs it and renames it, so the name always stands for one whole file or the other. */
#include "../base/buffer.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <weft/fiber.h>
#include <weft/internal/errors.h>
#include <weft/offload.h>

#define MAGIC "WEFTBYTE"
enum { VERSION = 1 };

/* The numbers are big-endian. */
struct __attribute__((packed)) header {
    char magic[8];
    uint32_t version;
    uint64_t size;
    uint32_t crc;
};

struct disk_job {
    const char *path;
    const weft_bytes *from;
    weft_bytes *to;
    int error;
};

/* The CRC-32 of gzip and PNG. Making its table takes far less time than opening a file. */
static uint32_t checksum(const weft_bytes *bytes)
{
    uint32_t table[256], crc = UINT32_MAX;
    for (uint32_t i = 0; i < 256; i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] & 1 ? 0xedb88320 ^ (table[i] >> 1) : table[i] >> 1;
    }
    for (size_t i = bytes->start; i < bytes->end; i++)
        crc = table[(crc ^ bytes->data[i]) & 0xff] ^ (crc >> 8);
    return ~crc;
}

/* The functions from here to the public ones return an error number, or 0. */
static int write_contents(FILE *file, const weft_bytes *bytes)
{
    size_t size = weft_bytes_size(bytes);
    struct header header = {"", htobe32(VERSION), htobe64(size), htobe32(checksum(bytes))};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    bool ok = fwrite(&header, sizeof header, 1, file) == 1 &&
              fwrite(weft_bytes_data(bytes), 1, size, file) == size && fflush(file) == 0 &&
              fsync(fileno(file)) == 0;
    return ok ? 0 : errno;
}

static int replace_file(int folder, const char *path, const weft_bytes *bytes)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return S_ISDIR(old.st_mode) ? EISDIR : EINVAL;
    char name[64];
    snprintf(name, sizeof name, ".weft-save-%d-%" PRId64, gettid(), weft_now());
    int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
    if (fd < 0)
        return errno;
    FILE *file = !exists || fchmod(fd, old.st_mode & 0777) == 0 ? fdopen(fd, "w") : NULL;
    int error = file ? write_contents(file, bytes) : errno;
    if ((file ? fclose(file) : close(fd)) != 0 && !error)
        error = errno;
    if (!error && renameat(folder, name, AT_FDCWD, path) < 0)
        error = errno;
    if (error) {
        unlinkat(folder, name, 0);
        return error;
    }
    return fsync(folder) < 0 ? errno : 0; /* the new name must outlast a power cut too */
}

static void save_job(void *arg)
{
    struct disk_job *job = arg;
    char *target = realpath(job->path, NULL); /* replace what a link points to, not the link */
    const char *path = target ? target : job->path;
    char *copy = strdup(path);
    int folder = copy ? open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    job->error = folder < 0 ? errno : replace_file(folder, path, job->from);
    if (folder >= 0)
        close(folder);
    free(copy);
    free(target);
}

static int read_contents(FILE *file, weft_bytes *bytes)
{
    struct stat status;
    if (fstat(fileno(file), &status) < 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    struct header header;
    size_t got = fread(&header, 1, sizeof header, file);
    if (ferror(file))
        return errno;
    if (memcmp(header.magic, MAGIC, got < sizeof header.magic ? got : sizeof header.magic) != 0)
        return EINVAL;
    if (got < sizeof header)
        return EBADMSG;
    if (be32toh(header.version) != VERSION)
        return ENOTSUP;
    uint64_t size = be64toh(header.size);
    if (size > WEFT_BYTES_MAX || size + sizeof header != (uint64_t)status.st_size)
        return EBADMSG;
    void *room = weft_bytes_reserve(bytes, size);
    if (!room)
        return errno;
    if (fread(room, 1, size, file) != size)
        return ferror(file) ? errno : EBADMSG;
    weft_bytes_commit(bytes, size);
    return checksum(bytes) == be32toh(header.crc) ? 0 : EBADMSG;
}

static void load_job(void *arg)
{
    struct disk_job *job = arg;
    int fd = open(job->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO must not hang it */
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    job->error = file ? read_contents(file, job->to) : errno;
    if (file)
        fclose(file);
    else if (fd >= 0)
        close(fd);
}

static int run_disk_job(void (*fn)(void *), struct disk_job *job)
{
    if (!weft_self())
        fn(job);
    else if (weft_offload(fn, job) < 0)
        return errno_get();
    return job->error;
}

int weft_bytes_save(const weft_bytes *bytes, const char *path)
{
    return errno_result(run_disk_job(save_job, &(struct disk_job){.path = path, .from = bytes}));
}

weft_bytes *weft_bytes_load(const char *path)
{
    struct disk_job job = {.path = path, .to = weft_bytes_create()};
    int error = job.to ? run_disk_job(load_job, &job) : ENOMEM;
    if (!error)
        return job.to;
    weft_bytes_destroy(job.to);
    errno_set(error);
    return NULL;
}
