/* Names for memory and for values. None holds an address that could differ in another process. */
#include "story/parts.h"

#include "engine/code_space.h"

#include <icfuzz/jdk17.h>

/* Where Linux and the sanitizers put programs, heaps and stacks. */
#define LOWEST_POINTER (UINT64_C(1) << 44)
#define HIGHEST_POINTER (UINT64_C(1) << 47)

static const char *what_is(const object *o) {
    return journal_text(o->birth, 0);
}

static const char *stem_of(story *s, const journal_entry *e) {
    const char *what = journal_text(e, 0);
    if (e->kind == EVENT_ALLOCATE) {
        const char *name = journal_text(e, 1);
        bool is_instance = strcmp(what, "receiver") == 0 || strcmp(what, "object") == 0;
        return e->value != 0 && is_instance ? keep(s, "%s's %s", name, what) : name;
    }
    what = strcmp(what, "transition stub") == 0 ? "ICStub slot" : what;
    if (e->value == IC_NONE) {
        return what;
    }
    return strcmp(what, "nmethod") == 0 ? keep(s, "n%lu", e->value)
                                        : keep(s, "%s %lu", what, e->value);
}

/* A block and a blob of one kind, made by one operation, are the two parts of one thing. */
static void pair_up(const story *s, object *newest) {
    for (unsigned i = s->objects->len; i-- > 0;) {
        object *o = s->objects->pdata[i];
        if (o->birth->thread == newest->birth->thread && o->birth->kind != newest->birth->kind &&
            o->birth->record == newest->birth->record && strcmp(what_is(o), what_is(newest)) == 0) {
            bool is_blob = o->birth->kind == EVENT_CLAIM;
            (is_blob ? newest : o)->blob = is_blob ? o : newest;
            return;
        }
        if (o->birth->thread == newest->birth->thread &&
            o->birth->record != newest->birth->record) {
            return;
        }
        if (s->objects->len - i > MAX_THREADS) {
            return;
        }
    }
}

void objects_note(story *s, int index) {
    const journal_entry *e = entry_at(s, index);
    if (e->kind == EVENT_ALLOCATE || e->kind == EVENT_CLAIM) {
        object *o = g_new(object, 1);
        *o = (object){.birth = e, .born = index, .died = NO_MOMENT, .stem = stem_of(s, e)};
        o->life = GPOINTER_TO_UINT(g_hash_table_lookup(s->lives, o->stem)) + 1;
        g_hash_table_insert(s->lives, (void *)o->stem, GUINT_TO_POINTER(o->life));
        pair_up(s, o);
        g_ptr_array_add(s->objects, o);
    } else if (e->kind == EVENT_FREE || e->kind == EVENT_RETIRE) {
        object *o = (object *)object_at(s, e->address, index);
        if (o != NULL) {
            o->died = index;
        }
    } else if (e->kind == EVENT_FETCH) {
        g_hash_table_insert(s->instructions, (void *)&e->address, (void *)e);
    }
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

static const char *name_object(story *s, const object *o) {
    o = o->blob != NULL ? o->blob : o;
    bool is_alone = GPOINTER_TO_UINT(g_hash_table_lookup(s->lives, o->stem)) == 1;
    return is_alone ? o->stem : keep(s, "%s#%u", o->stem, o->life);
}

const char *name_address(story *s, uint64_t address, int when) {
    if (address - WRITABLE_CODE_ADDRESS < CODE_SPACE_BYTES) {
        address -= WRITABLE_CODE_ADDRESS - CODE_ADDRESS;
    }
    const object *o = object_at(s, address, when);
    if (o != NULL) {
        uint64_t offset = address - o->birth->address;
        bool is_bare = offset == 0 && !is_code_address(address);
        return is_bare ? name_object(s, o) : keep(s, "%s+%lu", name_object(s, o), offset);
    }
    if (address < LOWEST_POINTER || address >= HIGHEST_POINTER ||
        (address >= ADDRESS_BASE && address < HOST_ADDRESS + (HOST_ADDRESS - STACKS_ADDRESS))) {
        return keep(s, "%#lx", address);
    }
    char *symbol = source_symbol(s->source, address);
    return symbol != NULL ? keep_taken(s, symbol) : "an address outside the heap";
}

static const char *host_type(const object *o) {
    static const char *const types[][2] = {
        {"method", "ic_method"}, {"class", "ic_klass"}, {"loader", "ic_loader"}};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (strcmp(what_is(o), types[i][0]) == 0) {
            return types[i][1];
        }
    }
    return "ic_object";
}

const char *name_cell(story *s, const journal_entry *e, int when) {
    const object *o = object_at(s, e->address, when);
    if (o == NULL || o->birth->kind == EVENT_CLAIM) {
        return name_address(s, e->address, when);
    }
    uint64_t offset = e->address - o->birth->address;
    source_block block = {o->birth->value != 0 ? host_type(o) : NULL, o->birth->pc, o->birth->size};
    g_autofree char *field = source_field(s->source, block, offset, e->size);
    return field != NULL ? keep(s, "%s->%s (+%lu)", name_object(s, o), field + 1, offset)
                         : keep(s, "%s+%lu", name_object(s, o), offset);
}

const char *name_value(story *s, uint64_t value, unsigned size, int when) {
    if (value == IC_SENTINEL || (size == sizeof(int32_t) && value == UINT32_MAX)) {
        return "-1";
    }
    return value <= UINT16_MAX ? keep(s, "%lu", value) : name_address(s, value, when);
}

const char *name_lives(story *s, const char *text, int when) {
    for (unsigned i = s->objects->len; i-- > 0;) {
        const object *o = s->objects->pdata[i];
        if (o->born <= when && strcmp(what_is(o), "nmethod") == 0 &&
            o->birth->kind == EVENT_CLAIM && strstr(text, o->stem) != NULL) {
            g_autoptr(GRegex) word = g_regex_new(keep(s, "\\b%s\\b(?!#)", o->stem), 0, 0, NULL);
            char *named = g_regex_replace_literal(word, text, -1, 0, name_object(s, o), 0, NULL);
            text = named != NULL ? keep_taken(s, named) : text;
        }
    }
    return text;
}
