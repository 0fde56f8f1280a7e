#include "jvm/symbols.h"

#include "engine/say.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* For the life of the process. Null, with errno, unless it is an x86-64 ELF file. */
static const Elf64_Ehdr *map_elf(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return NULL;
    }
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    const Elf64_Ehdr *elf = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    errno = ENOEXEC;
    return elf != MAP_FAILED && size >= sizeof *elf && memcmp(elf->e_ident, ELFMAG, SELFMAG) == 0 &&
                   elf->e_machine == EM_X86_64 &&
                   elf->e_shoff + elf->e_shnum * sizeof(Elf64_Shdr) <= size
               ? elf
               : NULL;
}

static const void *at(const Elf64_Ehdr *elf, uint64_t offset) {
    return (const char *)elf + offset;
}

static symbol_table table_of(const Elf64_Ehdr *elf, uint32_t type) {
    const Elf64_Shdr *sections = elf != NULL ? at(elf, elf->e_shoff) : NULL;
    for (size_t i = 0; elf != NULL && i < elf->e_shnum; i++) {
        if (sections[i].sh_type == type) {
            return (symbol_table){at(elf, sections[i].sh_offset),
                                  sections[i].sh_size / sizeof(Elf64_Sym),
                                  at(elf, sections[sections[i].sh_link].sh_offset)};
        }
    }
    return (symbol_table){0};
}

/* Where a distribution's debug package puts it. */
static const char *debug_file_by_build_id(const Elf64_Ehdr *elf) {
    const Elf64_Shdr *sections = at(elf, elf->e_shoff);
    const char *path = "/usr/lib/debug/.build-id/";
    for (size_t i = 0; i < elf->e_shnum; i++) {
        const Elf64_Nhdr *note = at(elf, sections[i].sh_offset);
        if (sections[i].sh_type == SHT_NOTE && note->n_type == NT_GNU_BUILD_ID) {
            const uint8_t *id = (const uint8_t *)(note + 1) + note->n_namesz;
            for (size_t done = 0; done < note->n_descsz; done++) {
                path = say("%s%02x%s", path, id[done], done == 0 ? "/" : "");
            }
        }
    }
    return say("%s.debug", path);
}

static unsigned release_of(const Elf64_Ehdr *elf) {
    static const char banner[] = "-amd64 JRE (";
    const char *found = memmem(elf, elf->e_shoff, banner, strlen(banner));
    return found != NULL ? (unsigned)strtoul(found + strlen(banner), NULL, 10) : 0;
}

bool symbols_load(jvm_symbols *symbols, const char *library) {
    const Elf64_Ehdr *elf = map_elf(library);
    if (elf == NULL) {
        return false;
    }
    *symbols = (jvm_symbols){release_of(elf), table_of(elf, SHT_DYNSYM), table_of(elf, SHT_SYMTAB)};
    if (symbols->all.count == 0) {
        symbols->all = table_of(map_elf(debug_file_by_build_id(elf)), SHT_SYMTAB);
    }
    if (symbols->all.count == 0) { /* as the JDK's own build leaves it */
        int stem = (int)(strlen(library) - strlen(".so"));
        symbols->all = table_of(map_elf(say("%.*s.debuginfo", stem, library)), SHT_SYMTAB);
    }
    return true;
}

/* A name with a dot is a part that the compiler has split off, and is no entry. */
static uint64_t find(const symbol_table *table, const char *name, size_t length) {
    const Elf64_Sym *entries = table->entries;
    for (size_t i = 0; i < table->count; i++) {
        const char *other = table->names + entries[i].st_name;
        if (strncmp(other, name, length) == 0 && strchr(other, '.') == NULL &&
            entries[i].st_value != 0) {
            return entries[i].st_value;
        }
    }
    return 0;
}

uint64_t symbols_variable(const jvm_symbols *symbols, const char *name) {
    return find(&symbols->exported, name, strlen(name) + 1);
}

/* Of several overloads, the first. The arguments are left out, since they change between releases.
 */
uint64_t symbols_function(const jvm_symbols *symbols, const char *name) {
    const char *member = strstr(name, "::") + strlen("::");
    int length = (int)(member - name - (int)strlen("::"));
    bool constructs = strncmp(name, member, (size_t)length) == 0 && member[length] == '\0';
    const char *special = member[0] == '~' ? "D2" : "C2";
    const char *mangled =
        say("_ZN%d%.*s%sE", length, length, name,
            constructs || member[0] == '~' ? special : say("%zu%s", strlen(member), member));
    return find(&symbols->all, mangled, strlen(mangled));
}
