/* From a journal to moments, with their loops marked. */
#include "story/parts.h"

#include "engine/hash.h"

enum {
    LEAST_ROUNDS = 20, /* more than a scan of the slots or the threads makes */
    MOST_PERIODS_TRIED = 32,
};

const char *keep_taken(story *s, char *text) {
    g_ptr_array_add(s->kept, text);
    return text;
}

const char *keep(story *s, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return keep_taken(s, text);
}

bool is_lock(const journal_entry *e) {
    return (e->kind >= EVENT_LOCK_TRIED && e->kind <= EVENT_LOCK_RELEASED) ||
           (e->kind == EVENT_BLOCK && *journal_text(e, 0) != '\0');
}

bool is_write(const journal_entry *e) {
    return e->kind == EVENT_STORE || (e->kind == EVENT_UPDATE && e->before != e->value) ||
           e->kind == EVENT_FREE || e->kind == EVENT_RETIRE || is_lock(e);
}

bool is_read(const journal_entry *e) {
    return e->kind == EVENT_LOAD || e->kind == EVENT_UPDATE || e->kind == EVENT_FETCH ||
           (e->kind == EVENT_FINDING && e->address != 0);
}

bool overlap(const journal_entry *a, const journal_entry *b) {
    return a->address < b->address + MAX(b->size, 1) && b->address < a->address + MAX(a->size, 1);
}

bool is_change(const journal_entry *e) {
    return e->kind == EVENT_NOTE && e->size > NOTE_ROUTINE_STEP;
}

int moment_before(const story *s, int index) {
    uint32_t thread = entry_at(s, index)->thread;
    while (--index >= 0 &&
           (entry_at(s, index)->thread != thread || entry_at(s, index)->kind == EVENT_ISSUE)) {
    }
    return index;
}

static bool can_be_told(const journal_entry *e, bool halted) {
    switch (e->kind) {
    case EVENT_RUN:
        return halted;
    case EVENT_BETWEEN_RECORDS:
    case EVENT_ARRIVE:
    case EVENT_LOCK_WANTED:
        return false;
    case EVENT_LOCK_TRIED:
        return e->value == 0;
    default:
        return e->kind < ENGINE_EVENT_KINDS || e->kind == EVENT_OPEN || e->kind == EVENT_CLOSE ||
               e->kind == EVENT_NOTE;
    }
}

/* For a run that died with no word from the harness: it is put down to the last thread to act. */
static const journal_entry *silent_finding(story *s, uint32_t thread) {
    static const char texts[] = "\0The run ends without a report from the harness.\0\0\0";
    size_t length = strlen(s->run.signature);
    journal_entry *e = g_malloc0(sizeof *e + length + sizeof texts);
    keep_taken(s, (char *)e);
    *e = (journal_entry){.kind = EVENT_FINDING, .thread = thread, .value = ORACLE_SAFETY};
    memcpy(mempcpy(e->data, s->run.signature, length), texts, sizeof texts);
    return e;
}

static void add_moment(story *s, const journal_entry *e, uint32_t passed) {
    s->moments[s->count] = (moment){.entry = e, .passed = passed, .when = s->count};
    s->finding = e->kind == EVENT_FINDING ? s->count : s->finding;
    s->has_steps |= e->kind == EVENT_NOTE;
    objects_note(s, s->count++);
}

/* Addresses and values may differ from one round to the next. A record is never part of a loop. */
static uint64_t likeness(const story *s, int index) {
    const journal_entry *e = entry_at(s, index);
    bool unique = e->kind == EVENT_ISSUE || e->kind == EVENT_FINDING || e->kind == EVENT_OPEN;
    uint64_t what = hash_add(e->pc, e->kind == EVENT_NOTE ? e->value : 0);
    return hash_add(hash_add(what, (uint64_t)e->thread << 8 | e->kind),
                    unique ? (uint64_t)index : 0);
}

static void find_loops(story *s) {
    g_autofree uint64_t *keys = g_new(uint64_t, s->count);
    g_autofree int *next_alike = g_new(int, s->count); /* 0 for none */
    g_autoptr(GHashTable) later = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (int i = s->count; i-- > 0;) {
        keys[i] = likeness(s, i);
        next_alike[i] = GPOINTER_TO_INT(g_hash_table_lookup(later, &keys[i]));
        g_hash_table_insert(later, &keys[i], GINT_TO_POINTER(i));
    }
    for (int i = 0; i < s->count; i++) {
        int again = s->moments[i].repeated ? 0 : next_alike[i];
        for (int tries = 0; again != 0 && tries < MOST_PERIODS_TRIED; tries++) {
            int period = again - i;
            int end = again;
            while (end < s->count && keys[end] == keys[end - period] && !s->moments[end].repeated) {
                end++;
            }
            if ((end - i) / period >= LEAST_ROUNDS) {
                s->moments[again - 1].period = (uint32_t)period;
                s->moments[again - 1].rounds = (uint32_t)((end - again) / period);
                while (end-- > again) {
                    s->moments[end].repeated = true;
                }
                break;
            }
            again = next_alike[again];
        }
    }
}

story *story_read(story_run run) {
    story *s = g_new(story, 1);
    *s = (story){
        .run = run,
        .source = source_open(run.program, run.journal->image),
        .kept = g_ptr_array_new_with_free_func(g_free),
        .moments = g_new(moment, run.journal->used / sizeof(journal_entry) + 1 + MOST_CONFLICTS),
        .finding = NO_MOMENT,
        .objects = g_ptr_array_new_with_free_func(g_free),
        .lives = g_hash_table_new(g_str_hash, g_str_equal),
        .instructions = g_hash_table_new(g_int64_hash, g_int64_equal),
        .rows = g_array_new(false, false, sizeof(row)),
    };
    uint32_t passed[MAX_THREADS + 1] = {0};
    bool halted[MAX_THREADS + 1] = {0};
    uint32_t last = IC_NONE;
    for (const journal_entry *e = NULL;
         story_gravity(s) != ORACLE_LEVELS && (e = journal_next(run.journal, e)) != NULL;) {
        uint32_t t = MIN(last = e->thread, MAX_THREADS);
        passed[t] += e->kind == EVENT_ARRIVE;
        if (can_be_told(e, halted[t])) {
            add_moment(s, e, passed[t]);
        }
        halted[t] = e->kind == EVENT_PARK || e->kind == EVENT_BLOCK ||
                    (halted[t] && e->kind == EVENT_ISSUE);
    }
    if (run.signature != NULL && story_gravity(s) != ORACLE_LEVELS) {
        add_moment(s, silent_finding(s, last), passed[MIN(last, MAX_THREADS)]);
    }
    find_loops(s);
    return s;
}

unsigned story_gravity(const story *s) {
    return s->finding != NO_MOMENT ? ORACLE_LEVELS - (unsigned)entry_at(s, s->finding)->value : 0;
}

void story_free(story *s) {
    source_close(s->source);
    g_ptr_array_unref(s->kept);
    g_free(s->moments);
    g_ptr_array_unref(s->objects);
    g_hash_table_unref(s->lives);
    g_hash_table_unref(s->instructions);
    g_array_unref(s->rows);
    g_free(s);
}
