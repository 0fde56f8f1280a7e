/* What led to the memory at fault: who made it, who stored the pointer that still leads there, who
 * freed it and who used it. It follows values back through the journal. */
#include "story/parts.h"

#include "engine/code_space.h"

enum {
    MOST_LINKS = 9,
    MOST_HANDS = 2,   /* that a pointer is followed back through */
    MOST_CHANGES = 4, /* of one thing */
};

typedef struct chain {
    story *s;
    int links[MOST_LINKS];
    size_t count;
} chain;

/* The most telling are added first. */
static void add_link(chain *c, int index) {
    for (size_t i = 0; i < c->count; i++) {
        index = c->links[i] == index ? NO_MOMENT : index;
    }
    if (index != NO_MOMENT && c->count < MOST_LINKS) {
        c->links[c->count++] = index;
    }
}

static uint64_t pointer_in(const story *s, const journal_entry *e, bool before) {
    bool patches = e->kind == EVENT_STORE && is_code_address(e->address);
    uint64_t operand = patches || e->kind == EVENT_FETCH ? instruction_operand(s, e, before) : 0;
    if (operand != 0 || e->kind < EVENT_LOAD || e->kind > EVENT_UPDATE) {
        return operand;
    }
    return before ? e->before : e->value;
}

static bool leads_to(const story *s, int index, bool before, const journal_entry *target) {
    return pointer_in(s, entry_at(s, index), before) - target->address < MAX(target->size, 1);
}

static int last_store(const story *s, int read) {
    for (int i = read; i-- > 0;) {
        const journal_entry *e = entry_at(s, i);
        if (is_write(e) && e->kind <= EVENT_UPDATE && overlap(e, entry_at(s, read))) {
            return i;
        }
    }
    return NO_MOMENT;
}

/* Within the operation that `index` is in. */
static int read_before(const story *s, int index) {
    while ((index = moment_before(s, index)) >= 0 && entry_at(s, index)->kind != EVENT_OPEN) {
        if (is_read(entry_at(s, index)) && !s->moments[index].repeated) {
            return index;
        }
    }
    return NO_MOMENT;
}

/* How the thread at `use` came by its pointer to the target. Returns false if that was not seen. */
static bool follow(chain *c, int use, const journal_entry *target, unsigned hands) {
    int read = use;
    while ((read = read_before(c->s, read)) != NO_MOMENT &&
           (!leads_to(c->s, read, false, target) || overlap(entry_at(c->s, read), target))) {
    }
    if (read == NO_MOMENT) {
        return false;
    }
    int store = last_store(c->s, read);
    add_link(c, read);
    add_link(c, store);
    if (store != NO_MOMENT && hands > 1) {
        follow(c, store, target, hands - 1);
    }
    return true;
}

/* For a leak, or a pointer that was read without a hook: where it was put, and overwritten. */
static void add_stores_of(chain *c, int before, const object *o) {
    for (int i = before, left = MOST_CHANGES; i-- > o->born && left > 0;) {
        if (is_write(entry_at(c->s, i)) && !c->s->moments[i].repeated &&
            (leads_to(c->s, i, false, o->birth) || leads_to(c->s, i, true, o->birth))) {
            add_link(c, i);
            left--;
        }
    }
}

static void add_changes(chain *c, int finding) {
    const journal_entry *found = entry_at(c->s, finding);
    for (int i = finding, left = MOST_CHANGES; i-- > 0 && left > 0;) {
        const journal_entry *e = entry_at(c->s, i);
        bool same = e->size == NOTE_HOLDER
                        ? e->address == found->address
                        : found->before != 0 && e->before >> 32 == found->before >> 32 &&
                              (e->before == found->before || (uint32_t)e->before == 0 ||
                               (uint32_t)found->before == 0);
        if (is_change(e) && same && !c->s->moments[i].repeated) {
            add_link(c, i);
            left--;
        }
    }
}

/* Each thread that is blocked, and how the lock that it waits for was taken. */
static void add_waits(chain *c) {
    const story *s = c->s;
    bool seen[MAX_THREADS] = {0};
    for (int i = s->finding; i-- > 0;) {
        const journal_entry *e = entry_at(s, i);
        if (e->thread == IC_NONE || e->kind == EVENT_ISSUE || seen[e->thread]) {
            continue;
        }
        seen[e->thread] = true;
        add_link(c, e->kind == EVENT_BLOCK ? i : NO_MOMENT);
        for (int taken = i; e->kind == EVENT_BLOCK && is_lock(e) && taken-- > 0;) {
            if (entry_at(s, taken)->kind == EVENT_LOCK_TAKEN && overlap(entry_at(s, taken), e)) {
                add_link(c, taken);
                break;
            }
        }
    }
}

/* With no object to go by: the last values that the thread took from another operation. */
static void add_last_reads(chain *c) {
    const story *s = c->s;
    int read = s->finding;
    for (int left = MOST_HANDS; left > 0 && (read = read_before(s, read)) != NO_MOMENT;) {
        int store = last_store(s, read);
        if (store != NO_MOMENT && entry_at(s, store)->record != entry_at(s, read)->record &&
            pointer_in(s, entry_at(s, read), false) > UINT32_MAX) {
            add_link(c, read);
            add_link(c, store);
            left--;
        }
    }
}

static int by_time(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

void tell_chain(story *s, const char *heading) {
    chain c = {s, {s->finding}, 1};
    const journal_entry *found = entry_at(s, s->finding);
    const object *o = object_at(s, found->address, s->finding);
    if (o != NULL) {
        add_link(&c, o->died < s->finding ? o->died : NO_MOMENT);
        add_link(&c, o->birth->thread != IC_NONE ? o->born : NO_MOMENT);
        if (!follow(&c, s->finding, o->birth, MOST_HANDS)) {
            add_stores_of(&c, s->finding, o);
        }
    } else if (found->address == 0 && found->before == 0) {
        add_waits(&c);
    }
    if (c.count == 1 && (found->value == ORACLE_SAFETY || found->before == 0)) {
        add_last_reads(&c);
    }
    add_changes(&c, s->finding);
    qsort(c.links, c.count, sizeof *c.links, by_time);
    if (heading != NULL && c.count > 1) {
        add_row(s, ROW_HEADING, heading);
    }
    for (size_t i = 0; c.count > 1 && i < c.count; i++) {
        cite(s, c.links[i]);
    }
}
