/* Names for code addresses. It runs only in a report's process, whose exit frees what it maps.
 *
 * The name comes from the module's symbol table, which unlike dladdr has static functions too.
 * Files, lines and inlined calls come from addr2line, where that is installed. */
#include "inspect.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { MODULES_MAX = 32, CACHE_SIZE = 509, TEXT_MAX = 1024 };

static struct module {
    uintptr_t base;
    char path[PATH_MAX];
    const ElfW(Sym) * symbols;
    size_t symbol_count;
    const char *names;
    int addr2line; /* a socket to it, or 0 */
} modules[MODULES_MAX];
static int module_count;

static int start_addr2line(const char *path)
{
    int ends[2];
    if (getauxval(AT_SECURE) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return 0;
    if (_Fork() == 0) {
        dup2(ends[1], STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
        execlp("addr2line", "addr2line", "-Cfips", "-e", path, (char *)NULL);
        SYSCALL(SYS_exit_group, 1);
    }
    close(ends[1]);
    return ends[0];
}

static void read_symbols(struct module *module)
{
    int fd = open(module->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    const char *file = mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (file == MAP_FAILED)
        return;
    const ElfW(Ehdr) *header = (const void *)file;
    const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);
    for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM)
            continue;
        module->symbols = (const void *)(file + table->sh_offset);
        module->symbol_count = table->sh_size / sizeof *module->symbols;
        module->names = file + sections[table->sh_link].sh_offset;
        if (table->sh_type == SHT_SYMTAB) { /* so it is not stripped */
            module->addr2line = start_addr2line(module->path);
            return;
        }
    }
}

/* For dl_iterate_phdr. If this module has the address, returns 1 more than its place in `modules`.
 */
static int find_module(struct dl_phdr_info *info, size_t size, void *address)
{
    (void)size;
    bool inside = false;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++)
        inside |= part->p_type == PT_LOAD &&
                  (uintptr_t)address - info->dlpi_addr - part->p_vaddr < part->p_memsz;
    for (int i = 0; inside && i < module_count; i++)
        if (modules[i].base == info->dlpi_addr)
            return i + 1;
    if (!inside || module_count == MODULES_MAX)
        return 0;

    struct module *module = &modules[module_count++];
    module->base = info->dlpi_addr;
    if (*info->dlpi_name || readlink("/proc/self/exe", module->path, PATH_MAX - 1) < 0)
        snprintf(module->path, PATH_MAX, "%s", info->dlpi_name);
    read_symbols(module);
    return module_count;
}

/* An answer has any number of lines, so the answer for address 0 marks its end. */
static bool ask_addr2line(const struct module *module, uintptr_t offset, char *text)
{
    static const char end[] = "?? ??:0\n", inlined[] = " (inlined by) ";
    static char answer[16 * TEXT_MAX];
    int length = snprintf(answer, sizeof answer, "%" PRIxPTR "\nffffffffffff\n", offset);
    if (!module->addr2line || write(module->addr2line, answer, length) != length)
        return false;
    char *last = NULL;
    for (length = 0; !last; last = strstr(answer + 1, end)) {
        long count = read(module->addr2line, answer + length, sizeof answer - 1 - length);
        if (count <= 0)
            return false;
        answer[length += count] = '\0';
    }
    *last = '\0';
    for (char *mark; (mark = strstr(answer, inlined));)
        memmove(mark, mark + strlen(inlined), strlen(mark + strlen(inlined)) + 1);
    for (char *mark; (mark = strstr(answer, " (discriminator"));)
        memmove(mark, strchr(mark, '\n'), strlen(strchr(mark, '\n')) + 1);
    return !strchr(answer, '?') && snprintf(text, TEXT_MAX, "%s", answer) < TEXT_MAX;
}

static void look_up(uintptr_t address, char *text)
{
    int found = dl_iterate_phdr(find_module, (void *)address);
    if (!found) {
        snprintf(text, TEXT_MAX, "0x%" PRIxPTR "\n", address);
        return;
    }
    const struct module *module = &modules[found - 1];
    uintptr_t offset = address - module->base;
    if (ask_addr2line(module, offset, text))
        return;
    const char *name = "?";
    for (size_t i = 0; i < module->symbol_count; i++) {
        const ElfW(Sym) *symbol = &module->symbols[i];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            offset - symbol->st_value < symbol->st_size)
            name = module->names + symbol->st_name;
    }
    snprintf(text, TEXT_MAX, "%.400s at %.500s+0x%" PRIxPTR "\n", name, module->path, offset);
}

/* Most fibers of a server wait in the same few places, so answers are kept. */
const char *describe_address(uintptr_t address)
{
    static struct answer {
        uintptr_t address;
        char text[TEXT_MAX];
    } cache[CACHE_SIZE];
    struct answer *answer = &cache[address % CACHE_SIZE];
    for (int tries = 0; tries < 8 && *answer->text && answer->address != address; tries++)
        answer = &cache[(answer - cache + 1) % CACHE_SIZE];
    if (!*answer->text || answer->address != address)
        look_up(answer->address = address, answer->text);
    return answer->text;
}

void symbols_close(void)
{
    for (int i = 0; i < module_count; i++)
        if (modules[i].addr2line)
            close(modules[i].addr2line);
    while (wait(NULL) > 0)
        continue;
}
