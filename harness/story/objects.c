/* Names for memory and for values. None holds an address that could differ in another process. */
#include "story/parts.h"

/* Where Linux and the sanitizers put programs, heaps and stacks. */
#define LOWEST_POINTER (UINT64_C(1) << 44)
#define HIGHEST_POINTER (UINT64_C(1) << 47)

static bool is_a(const journal_entry *birth, const char *what) {
    return strcmp(journal_text(birth, 0), what) == 0;
}

static const char *stem_of(const journal_entry *e) {
    const char *what = is_a(e, "transition stub") ? "ICStub slot" : journal_text(e, 0);
    if (e->kind == EVENT_CLAIM) {
        return e->value == IC_NONE  ? what
               : is_a(e, "nmethod") ? keep("n%lu", e->value)
                                    : keep("%s %lu", what, e->value);
    }
    if (e->value != 0 && (is_a(e, "receiver") || is_a(e, "object"))) {
        return keep("%s's %s", journal_text(e, 1), what);
    }
    return e->value != 0 || is_a(e, "holder") ? journal_text(e, 1) : what;
}

void object_add(story *s, int index) {
    const journal_entry *e = entry_at(s, index);
    object *newest = g_new(object, 1);
    *newest = (object){.birth = e, .born = index, .stem = g_intern_string(stem_of(e))};
    newest->life = GPOINTER_TO_UINT(g_hash_table_lookup(s->lives, newest->stem)) + 1;
    g_hash_table_insert(s->lives, (void *)newest->stem, GUINT_TO_POINTER(newest->life));
    /* A block and then a blob of one kind, made by one record, are the two parts of one thing. */
    for (unsigned i = s->objects->len; e->kind == EVENT_CLAIM && i-- > 0;) {
        object *o = s->objects->pdata[i];
        if (o->birth->record == e->record && is_a(o->birth, journal_text(e, 0))) {
            o->blob = o->birth->kind == EVENT_ALLOCATE ? newest : NULL;
            break;
        }
    }
    g_ptr_array_add(s->objects, newest);
}

const object *object_at(const story *s, uint64_t address, int when) {
    for (unsigned i = s->objects->len; i-- > 0;) {
        const object *o = s->objects->pdata[i];
        if (o->born <= when && address - o->birth->address < o->birth->size) {
            return o;
        }
    }
    return NULL;
}

static const char *name_object(const story *s, const object *o) {
    o = o->blob != NULL ? o->blob : o;
    bool is_alone = GPOINTER_TO_UINT(g_hash_table_lookup(s->lives, o->stem)) == 1;
    return is_alone ? o->stem : keep("%s#%u", o->stem, o->life);
}

static const char *with_offset(const char *name, uint64_t offset) {
    return offset != 0 ? keep("%s+%lu", name, offset) : name;
}

const char *name_value(const story *s, uint64_t value, int when) {
    const object *o = object_at(s, value, when);
    if (o != NULL) {
        uint64_t offset = value - o->birth->address;
        return is_code_address(value) ? keep("%s+%lu", name_object(s, o), offset)
                                      : with_offset(name_object(s, o), offset);
    }
    if (value < LOWEST_POINTER || value >= HIGHEST_POINTER || value >> 32 == ADDRESS_BASE >> 32) {
        return (int16_t)value == (int64_t)value ? keep("%d", (int16_t)value) : keep("%#lx", value);
    }
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(s->program, value, &offset, &symbol, NULL, NULL, NULL);
    return name != NULL && offset < symbol.st_size ? with_offset(name, offset)
                                                   : "an address outside the heap";
}

const char *name_cell(const story *s, const journal_entry *access, int when) {
    const object *o = object_at(s, access->address, when);
    if (o == NULL || o->birth->kind == EVENT_CLAIM) {
        return name_value(s, access->address, when);
    }
    uint64_t offset = access->address - o->birth->address;
    const char *field = source_field(s, o->birth, offset, access->size);
    return field != NULL ? keep("%s%s (+%lu)", name_object(s, o), field, offset)
                         : keep("%s+%lu", name_object(s, o), offset);
}

const char *name_lives(const story *s, const char *text, int when) {
    for (unsigned i = s->objects->len; i-- > 0;) {
        const object *o = s->objects->pdata[i];
        if (o->born <= when && o->birth->kind == EVENT_CLAIM && is_a(o->birth, "nmethod") &&
            name_object(s, o) != o->stem) {
            text = replace_all(text, keep("\\b(n|nmethod )%lu\\b(?!#)", o->birth->value),
                               name_object(s, o));
        }
    }
    return text;
}
