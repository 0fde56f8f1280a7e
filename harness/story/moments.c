/* From a journal to moments, with their loops marked. */
#include "story/parts.h"

#include "engine/hash.h"

enum {
    LEAST_ROUNDS = 200 /* more than any scan of the slots, sites or threads makes */
};

const char *keep(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_intern_string(text);
}

const char *replace_all(const char *text, const char *pattern, const char *replacement) {
    g_autoptr(GRegex) compiled = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *result = g_regex_replace(compiled, text, -1, 0, replacement, 0, NULL);
    return result != NULL ? g_intern_string(result) : text;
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
           (e->kind == EVENT_FINDING && e->address != 0 && e->before == 0 && e->thread != IC_NONE);
}

bool overlap(const journal_entry *a, const journal_entry *b) {
    return a->address < b->address + MAX(b->size, 1) && b->address < a->address + MAX(a->size, 1);
}

bool is_change(const journal_entry *e) {
    return e->kind == EVENT_NOTE && e->size > NOTE_ROUTINE_STEP;
}

bool is_patch(const journal_entry *e) {
    return e->kind == EVENT_STORE && is_code_address(e->address) && e->size <= sizeof e->value;
}

/* A sweep ends with a step that has nothing to do. */
bool has_no_effect(const story *s, const journal_entry *e) {
    return e->value != IC_DONE && e->record != RECORD_END &&
           s->run.in->records[e->record - 1].op != OP_SWEEP;
}

int read_before(const story *s, int index) {
    const journal_entry *from = entry_at(s, index);
    while (--index >= 0) {
        const journal_entry *e = entry_at(s, index);
        if (e->thread == from->thread && e->record == from->record && is_read(e) &&
            e->kind != EVENT_FINDING && !s->moments[index].repeated) {
            break;
        }
    }
    return index;
}

int step_judged(const story *s, int finding) {
    int index = finding - 1;
    while (index >= 0 && is_change(entry_at(s, index))) {
        index--;
    }
    return index >= 0 && entry_at(s, index)->kind == EVENT_NOTE &&
                   entry_at(s, index)->pc == entry_at(s, finding)->pc
               ? index
               : NO_MOMENT;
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
    g_ptr_array_add(s->entries, e);
    *e = (journal_entry){.kind = EVENT_FINDING, .thread = thread, .value = ORACLE_SAFETY};
    memcpy(mempcpy(e->data, s->run.signature, length), texts, sizeof texts);
    return e;
}

static void add_moment(story *s, const journal_entry *e, uint32_t passed) {
    s->moments[s->count] = (moment){.entry = e, .passed = passed, .when = s->count};
    s->finding = e->kind == EVENT_FINDING ? s->count : s->finding;
    s->has_steps |= e->kind == EVENT_NOTE;
    if (e->kind == EVENT_ALLOCATE || e->kind == EVENT_CLAIM) {
        object_add(s, s->count);
    } else if (e->kind == EVENT_FETCH) {
        g_hash_table_insert(s->fetches, (void *)&e->address, (void *)e);
    }
    s->count++;
}

/* One operation's doing the same thing at the same place, whatever the addresses and values. */
static void *likeness(const journal_entry *e) {
    uint64_t place = hash_add(hash_add(hash_add(e->record, e->thread), e->pc), e->caller);
    uint64_t note = e->kind == EVENT_NOTE ? hash_add(hash_add(e->size, e->value), e->before) : 0;
    return GSIZE_TO_POINTER(hash_add(hash_add(place, e->kind), note));
}

/* Of what an operation does very often, the first time is told. That needs no fixed period. */
static void fold_loops(story *s) {
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < s->count; i++) {
        void *key = likeness(entry_at(s, i));
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key));
        s->moments[i].repeated = count != 0;
        g_hash_table_insert(counts, key, GSIZE_TO_POINTER(count + 1));
    }
    moment *firsts[MAX_THREADS] = {0};
    for (moment *m = s->moments; m < s->moments + s->count; m++) {
        const journal_entry *e = m->entry;
        m->repeated &= e->thread != IC_NONE && e->kind != EVENT_ISSUE && e->kind != EVENT_PARK &&
                       GPOINTER_TO_SIZE(g_hash_table_lookup(counts, likeness(e))) >= LEAST_ROUNDS;
        if (m->repeated) {
            moment **first = &firsts[e->thread];
            *first = *first != NULL && (*first)->entry->record == e->record ? *first : m;
            (*first)->folded++;
        }
    }
}

story *story_read(story_run run) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_build_id_find_debuginfo};
    story *s = g_new(story, 1);
    *s = (story){
        .run = run,
        .session = dwfl_begin(&callbacks),
        .entries = g_ptr_array_new_with_free_func(g_free),
        .moments = g_new(moment, run.journal->used / sizeof(journal_entry) + 1 + MOST_CONFLICTS),
        .finding = NO_MOMENT,
        .objects = g_ptr_array_new_with_free_func(g_free),
        .lives = g_hash_table_new(NULL, NULL),
        .fetches = g_hash_table_new(g_int64_hash, g_int64_equal),
        .rows = g_array_new(false, false, sizeof(row)),
    };
    s->program = dwfl_report_elf(s->session, "", run.program, -1, run.journal->image, false);
    dwfl_report_end(s->session, NULL, NULL);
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
    fold_loops(s);
    return s;
}

unsigned story_gravity(const story *s) {
    return s->finding != NO_MOMENT ? ORACLE_LEVELS - (unsigned)entry_at(s, s->finding)->value : 0;
}

void story_free(story *s) {
    dwfl_end(s->session);
    g_ptr_array_unref(s->entries);
    g_free(s->moments);
    g_ptr_array_unref(s->objects);
    g_hash_table_unref(s->lives);
    g_hash_table_unref(s->fetches);
    g_array_unref(s->rows);
    g_free(s);
}
