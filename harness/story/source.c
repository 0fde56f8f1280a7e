#include "story/source.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <glib.h>
#include <stdlib.h>

struct source {
    Dwfl *session;
    Dwfl_Module *module; /* null if the program cannot be read */
};

#define FOR_EACH_CHILD(child, parent)                         \
    for (int done = dwarf_child(parent, &(child)); done == 0; \
         done = dwarf_siblingof(&(child), &(child)))

source *source_open(const char *program, uint64_t image) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_build_id_find_debuginfo};
    source *from = g_new0(source, 1);
    from->session = dwfl_begin(&callbacks);
    from->module = dwfl_report_elf(from->session, program, program, -1, image, false);
    dwfl_report_end(from->session, NULL, NULL);
    return from;
}

void source_close(source *from) {
    dwfl_end(from->session);
    g_free(from);
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

/* The scopes around a return address, innermost first, as they were inlined. libdw's own look-up of
 * the unit needs .debug_aranges, which clang leaves out. */
static int scopes_at(source *from, uint64_t pc, Dwarf_Die **scopes, Dwarf_Line **line) {
    Dwarf_Addr bias = 0;
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(from->module, unit, &bias)) != NULL;) {
        g_autofree Dwarf_Die *lexical = NULL;
        if (dwarf_haspc(unit, pc - 1 - bias) > 0 &&
            dwarf_getscopes(unit, pc - 1 - bias, &lexical) > 0) {
            *line = dwarf_getsrc_die(unit, pc - 1 - bias);
            return dwarf_getscopes_die(lexical, scopes);
        }
    }
    return 0;
}

char *source_line(source *from, uint64_t pc, unsigned depth, const char **function) {
    g_autofree Dwarf_Die *scopes = NULL;
    Dwarf_Line *line = NULL;
    Dwarf_Files *files = NULL;
    int count = scopes_at(from, pc, &scopes, &line);
    int number = 0;
    if (count <= 0 || dwarf_lineno(line, &number) != 0 ||
        dwarf_getsrcfiles(&scopes[count - 1], &files, NULL) != 0) {
        return NULL;
    }
    const char *file = dwarf_linesrc(line, NULL, NULL);
    for (Dwarf_Die *scope = scopes; scope < scopes + count && file != NULL; scope++) {
        if (dwarf_tag(scope) == DW_TAG_lexical_block) {
            continue;
        }
        if (strstr(file, "include/icfuzz/") == NULL && depth-- == 0) {
            g_autofree char *name = g_path_get_basename(file);
            *function = dwarf_diename(scope);
            return number != 0 ? g_strdup_printf("%s:%d", name, number) : g_strdup(name);
        }
        bool inlined = dwarf_tag(scope) == DW_TAG_inlined_subroutine;
        file = inlined ? dwarf_filesrc(files, number_of(scope, DW_AT_call_file), NULL, NULL) : NULL;
        number = (int)number_of(scope, DW_AT_call_line);
    }
    return NULL;
}

char *source_symbol(source *from, uint64_t address) {
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char *name =
        dwfl_module_addrinfo(from->module, address, &offset, &symbol, NULL, NULL, NULL);
    if (name == NULL || offset >= symbol.st_size) {
        return NULL;
    }
    return offset != 0 ? g_strdup_printf("%s+%lu", name, offset) : g_strdup(name);
}

/* Without typedefs and qualifiers. */
static bool type_of(Dwarf_Die *die, Dwarf_Die *type) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) != NULL &&
           dwarf_peel_type(type, type) == 0;
}

/* 0 for a flexible array. */
static Dwarf_Word size_of(Dwarf_Die *type) {
    Dwarf_Word size = 0;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

static bool is_struct(Dwarf_Die *type) {
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

static bool find_member(Dwarf_Die *type, uint64_t offset, Dwarf_Die *member, Dwarf_Die *inner) {
    FOR_EACH_CHILD(*member, type) {
        uint64_t start = number_of(member, DW_AT_data_member_location);
        if (dwarf_hasattr(member, DW_AT_data_member_location) && type_of(member, inner) &&
            offset >= start && (offset - start < size_of(inner) || size_of(inner) == 0)) {
            return true;
        }
    }
    return false;
}

/* Each subrange is a dimension, whose stride is the product of those after it. */
static uint64_t add_indices(GString *path, Dwarf_Die *array, Dwarf_Die *range, uint64_t *offset) {
    Dwarf_Die next;
    gssize at = (gssize)path->len;
    uint64_t stride = 0;
    if (dwarf_siblingof(range, &next) == 0) {
        stride = add_indices(path, array, &next, offset);
    } else if (type_of(array, array)) {
        stride = size_of(array);
    }
    uint64_t count = number_of(range, DW_AT_count);
    uint64_t index = stride != 0 ? *offset / stride : 0;
    index = count != 0 ? index % count : index;
    g_autofree char *text = g_strdup_printf("[%lu]", index);
    g_string_insert(path, at, text);
    *offset -= index * stride;
    return stride * count;
}

static char *path_in(Dwarf_Die type, uint64_t offset, uint64_t size) {
    GString *path = g_string_new("");
    for (Dwarf_Die part, inner; path->len == 0 || offset != 0 || size != size_of(&type);) {
        if (is_struct(&type) && find_member(&type, offset, &part, &inner)) {
            if (dwarf_diename(&part) != NULL) {
                g_string_append_printf(path, ".%s", dwarf_diename(&part));
            }
            offset -= number_of(&part, DW_AT_data_member_location);
            type = inner;
        } else if (dwarf_tag(&type) == DW_TAG_array_type && dwarf_child(&type, &part) == 0) {
            add_indices(path, &type, &part, &offset);
        } else {
            break;
        }
    }
    if (offset != 0 && path->len != 0) {
        g_string_append_printf(path, "+%lu", offset);
    }
    return g_string_free(path, path->len == 0);
}

/* Whether the block is one such struct: of just its size, or longer by a flexible array. */
static bool fits(Dwarf_Die *type, uint64_t size) {
    Dwarf_Die member;
    Dwarf_Die inner;
    return is_struct(type) && size_of(type) != 0 &&
           (size_of(type) == size ||
            (size_of(type) < size && find_member(type, size - 1, &member, &inner)));
}

/* A name, if one is given, is a struct's; otherwise a variable points to it. */
static bool find_type(Dwarf_Die *scope, source_block block, Dwarf_Die *type) {
    Dwarf_Die child;
    FOR_EACH_CHILD(child, scope) {
        *type = child;
        bool is_it = block.type != NULL
                         ? g_strcmp0(dwarf_diename(&child), block.type) == 0
                         : dwarf_tag(&child) == DW_TAG_variable && type_of(&child, type) &&
                               dwarf_tag(type) == DW_TAG_pointer_type && type_of(type, type);
        if (is_it && fits(type, block.size)) {
            return true;
        }
    }
    return false;
}

char *source_field(source *from, source_block block, uint64_t offset, uint64_t size) {
    Dwarf_Die type;
    Dwarf_Addr bias = 0;
    for (Dwarf_Die *unit = NULL;
         block.type != NULL && (unit = dwfl_module_nextcu(from->module, unit, &bias)) != NULL;) {
        if (find_type(unit, block, &type)) {
            return path_in(type, offset, size);
        }
    }
    g_autofree Dwarf_Die *scopes = NULL;
    Dwarf_Line *line = NULL;
    int count = block.type == NULL ? scopes_at(from, block.allocated_at, &scopes, &line) : 0;
    for (int i = 0; i < count - 1; i++) {
        if (find_type(&scopes[i], block, &type)) {
            return path_in(type, offset, size);
        }
    }
    return NULL;
}
