/* What led to the memory at fault: who made it, who stored the pointer that still leads there, who
 * freed it and who used it. It follows values back through the journal. */
#include "story/parts.h"

enum {
    MOST_LINKS = 9,
    MOST_HANDS = 2,   /* that a pointer is followed back through */
    MOST_CHANGES = 4, /* of one thing */
    LAST_READS = 16,
};

typedef struct chain {
    const story *s;
    bool *linked; /* for each moment */
    size_t count;
} chain;

typedef bool moment_test(const story *s, int index, const journal_entry *about);

/* The most telling are added first. */
static void add_link(chain *c, int index) {
    if (index != NO_MOMENT && !c->linked[index] && c->count < MOST_LINKS) {
        c->linked[index] = true;
        c->count++;
    }
}

static int last_before(const story *s, int index, moment_test *test, const journal_entry *about) {
    do {
        index--;
    } while (index >= 0 && (s->moments[index].repeated || !test(s, index, about)));
    return index;
}

static void add_last(chain *c, int before, int most, moment_test *test,
                     const journal_entry *about) {
    while (most-- > 0 && (before = last_before(c->s, before, test, about)) != NO_MOMENT) {
        add_link(c, before);
    }
}

static bool leads_to(const story *s, int index, bool before, const journal_entry *birth) {
    const journal_entry *e = entry_at(s, index);
    uint64_t pointer =
        is_patch(e) || e->kind == EVENT_FETCH ? instruction_operand(s, index, before) : 0;
    if (pointer == 0 && e->kind >= EVENT_LOAD && e->kind <= EVENT_UPDATE) {
        pointer = before ? e->before : e->value;
    }
    return pointer - birth->address < birth->size;
}

static bool stores_to(const story *s, int index, const journal_entry *read) {
    const journal_entry *e = entry_at(s, index);
    return is_write(e) && e->kind <= EVENT_UPDATE && overlap(e, read);
}

static bool ends_life(const story *s, int index, const journal_entry *birth) {
    const journal_entry *e = entry_at(s, index);
    return (e->kind == EVENT_FREE || e->kind == EVENT_RETIRE) && overlap(e, birth);
}

static bool takes_lock(const story *s, int index, const journal_entry *wait) {
    return entry_at(s, index)->kind == EVENT_LOCK_TAKEN && overlap(entry_at(s, index), wait);
}

static bool stores_or_drops(const story *s, int index, const journal_entry *birth) {
    return is_write(entry_at(s, index)) && !patch_continues(s, index) &&
           (leads_to(s, index, false, birth) || leads_to(s, index, true, birth));
}

/* A site's subject goes with its nmethod's, and with no other site's. */
static bool changes_subject(const story *s, int index, const journal_entry *found) {
    const journal_entry *e = entry_at(s, index);
    if (!is_change(e) || e->size == NOTE_HOLDER) {
        return is_change(e) && e->address == found->address;
    }
    return found->before != 0 && e->before >> 32 == found->before >> 32 &&
           (e->before == found->before || (uint32_t)e->before == 0 || (uint32_t)found->before == 0);
}

/* How the thread at `use` came by its pointer. Returns false if that was not seen. */
static bool follow(chain *c, int use, const journal_entry *birth, unsigned hands) {
    int read = use;
    while ((read = read_before(c->s, read)) != NO_MOMENT &&
           (!leads_to(c->s, read, false, birth) || overlap(entry_at(c->s, read), birth))) {
    }
    if (read != NO_MOMENT) {
        int store = last_before(c->s, read, stores_to, entry_at(c->s, read));
        add_link(c, read);
        add_link(c, store);
        if (store != NO_MOMENT && hands > 1) {
            follow(c, store, birth, hands - 1);
        }
    }
    return read != NO_MOMENT;
}

/* The next life of a host's object or of a blob, such as a method that is redefined. */
static int successor(const story *s, const object *o) {
    for (unsigned i = 0; i < s->objects->len; i++) {
        const object *next = s->objects->pdata[i];
        if (next->stem == o->stem && next->life == o->life + 1 && next->born < s->finding &&
            (o->birth->kind == EVENT_CLAIM || o->birth->value != 0)) {
            return next->born;
        }
    }
    return NO_MOMENT;
}

/* Each thread that is blocked, and how the lock that it waits for was taken. */
static void add_waits(chain *c) {
    bool seen[MAX_THREADS] = {0};
    for (int i = c->s->finding; i-- > 0;) {
        const journal_entry *e = entry_at(c->s, i);
        if (e->thread != IC_NONE && e->kind != EVENT_ISSUE && !seen[e->thread]) {
            seen[e->thread] = true;
            add_link(c, e->kind == EVENT_BLOCK ? i : NO_MOMENT);
            add_last(c, i, e->kind == EVENT_BLOCK && is_lock(e), takes_lock, e);
        }
    }
}

/* With no object to go by: the last pointers and patched instructions that the thread had from
 * other records, as far back as the generated code that they took it through. */
static void add_last_reads(chain *c) {
    const story *s = c->s;
    int read = s->finding;
    bool in_code = false;
    for (int left = LAST_READS; left-- > 0 && (read = read_before(s, read)) != NO_MOMENT;) {
        const journal_entry *e = entry_at(s, read);
        int store = last_before(s, read, stores_to, e);
        if (c->count > 2 * (size_t)MOST_HANDS || (in_code && !e->has_code && c->count > 1)) {
            return;
        }
        in_code = e->has_code;
        if (store != NO_MOMENT && entry_at(s, store)->record != e->record &&
            entry_at(s, store)->size <= sizeof(uint64_t) && (in_code || e->value > UINT32_MAX)) {
            add_link(c, read);
            add_link(c, store);
        }
    }
}

void tell_chain(story *s, const char *heading) {
    g_autofree bool *linked = g_new0(bool, s->count);
    chain c = {s, linked, 0};
    const journal_entry *found = entry_at(s, s->finding);
    const object *o = object_at(s, found->address, s->finding);
    add_link(&c, s->finding);
    if (o != NULL) {
        int end = last_before(s, s->finding, ends_life, o->birth);
        add_link(&c, end > o->born ? end : NO_MOMENT);
        add_link(&c, o->birth->thread != IC_NONE ? o->born : NO_MOMENT);
        add_link(&c, successor(s, o));
        if (!follow(&c, s->finding, o->birth, MOST_HANDS)) {
            add_last(&c, s->finding, MOST_CHANGES, stores_or_drops, o->birth);
        }
    } else if (found->address == 0 && found->before == 0) {
        add_waits(&c);
    }
    add_last(&c, s->finding, MOST_CHANGES, changes_subject, found);
    if (c.count == 1) {
        add_last_reads(&c);
    }
    add_link(&c, step_judged(s, s->finding));
    if (heading != NULL && c.count > 1) {
        add_row(s, ROW_HEADING, heading);
    }
    for (int i = 0; c.count > 1 && i < s->count; i++) {
        if (linked[i]) {
            cite(s, i);
        }
    }
}
