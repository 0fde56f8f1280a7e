/* Turns the journal's entries into moments. */
#include "cli/explain/story.h"

#include "cli/explain/disassemble.h"
#include "cli/explain/entries.h"
#include "cli/explain/phrases.h"
#include "frontend/report.h"

#include <stdlib.h>
#include <string.h>

/* Where a thread is, as far as its steps have told. Each text is null if it does not apply. */
typedef struct whereabouts {
    lane_state state;
    size_t opening; /* the first moment of its operation */
    bool halted_in_operation;
    const char *operation;
    const char *handler;
    const char *retiring;
    const char *locked; /* the nmethod whose IC lock it holds */
    bool at_safepoint;
} whereabouts;

typedef struct reader {
    story *story;
    whereabouts threads[THREAD_COUNT + 1];
    bool records_ended;
    words patches; /* that wait for the step which tells what they were for */
    unsigned patcher;
} reader;

static bool is_kind(const entry *e, const char *kind) {
    return strcmp(e->kind, kind) == 0;
}

static const char *value_or(const entry *e, const char *key, const char *otherwise) {
    const char *value = entry_value(e, key);
    return value != NULL ? value : otherwise;
}

static unsigned lane_of(const entry *e) {
    unsigned lane = 0;
    while (lane < LANE_NONE && strcmp(e->thread, say_thread(lane)) != 0) {
        lane++;
    }
    return lane;
}

static const char *innermost(const whereabouts *w) {
    if (w->retiring != NULL) {
        return w->retiring;
    }
    if (w->at_safepoint && w->operation == NULL) {
        return "a safepoint";
    }
    return w->handler != NULL ? w->handler : w->operation;
}

static moment *add(reader *r, moment_kind kind, unsigned lane, const char *text) {
    story *s = r->story;
    s->moments = allocated(reallocarray(s->moments, s->count + 1, sizeof *s->moments));
    moment *m = &s->moments[s->count];
    *m = (moment){.kind = kind,
                  .lane = lane,
                  .text = text,
                  .step = IC_STEP_KINDS,
                  .inside = innermost(&r->threads[lane]),
                  .opening = s->count++};
    for (unsigned t = 0; t < THREAD_COUNT; t++) {
        m->lanes[t] = r->threads[t].state;
        if (m->lanes[t] != LANE_IDLE && r->threads[t].opening < m->opening) {
            m->opening = r->threads[t].opening;
        }
    }
    return m;
}

static void claim_patches(reader *r, moment *m) {
    m->code = r->patches;
    r->patches = (words){0};
}

/* Data, such as a barrier's guard, is routine: the step that follows says what it was. */
static void tell_unclaimed_patches(reader *r) {
    if (r->patches.count != 0) {
        const char *place = r->patches.items[0];
        const char *text = phrase("patches %.*s", (int)strlen(place) - 1, place);
        moment *m = add(r, MOMENT_CHANGE, r->patcher, text);
        claim_patches(r, m);
        m->folded = true;
        for (size_t i = 0; i < m->code.count; i++) {
            m->folded &= !starts_with(m->code.items[i], "code");
        }
    }
}

static const char *handler_in(const char *arrival) {
    static const char *const handlers[][2] = {
        {"resolver", "resolve_sub_helper"}, {"miss", "handle_ic_miss_helper"},
        {"wrong", "handle_wrong_method"},   {"fixup", "fixup_callers_callsite"},
        {"barrier", "an entry barrier"},
    };
    for (size_t i = 0; i < sizeof handlers / sizeof *handlers; i++) {
        if (mentions(arrival, handlers[i][0])) {
            return handlers[i][1];
        }
    }
    return NULL;
}

static void follow_step(whereabouts *w, const entry *e, ic_step_kind kind) {
    const char *nmethod = value_or(e, "nmethod", "");
    if (kind == IC_STEP_RETIRE_BEGIN) {
        w->retiring = phrase("make_%s(%s)", strrchr(e->text, ' ') + 1, nmethod);
    } else if (kind == IC_STEP_RETIRE_END) {
        w->retiring = NULL;
    } else if (kind == IC_STEP_LOCK_SITES || kind == IC_STEP_UNLOCK_SITES) {
        w->locked = kind == IC_STEP_LOCK_SITES ? nmethod : NULL;
    } else if (kind == IC_STEP_SAFEPOINT_BEGIN || kind == IC_STEP_SAFEPOINT_END) {
        w->at_safepoint = kind == IC_STEP_SAFEPOINT_BEGIN;
    } else if (kind == IC_STEP_ARRIVE) {
        w->handler = handler_in(e->text);
    } else if (kind == IC_STEP_POP_FRAME) {
        w->handler = NULL;
    }
}

static void read_step(reader *r, const entry *e, unsigned lane) {
    whereabouts *w = &r->threads[lane];
    const char *operation = operation_phrase(entry_value(e, "in"));
    bool new_phase = lane == THREAD_GC && operation != NULL && operation != w->operation;
    w->operation = operation;
    if (new_phase) {
        add(r, MOMENT_STEP, lane, phrase("is in %s", operation))->inside = NULL;
    }
    ic_step_kind kind = step_in(e->text);
    /* While an nmethod dies, its sites are locked for one purpose only. */
    bool clearing = kind == IC_STEP_LOCK_SITES &&
                    (w->retiring != NULL || operation == operation_phrase("GC_PURGE"));
    const char *note = entry_value(e, "note");
    const char *text = phrase("%s%s", step_phrase(e->text),
                              clearing ? " to clear its call sites (clear_ic_callsites)" : "");
    moment *m = add(r, MOMENT_STEP, lane,
                    note != NULL ? phrase("%s; %s", text, in_hotspot_words(note)) : text);
    m->step = kind;
    m->folded = step_is_routine(kind);
    if (kind == IC_STEP_PATCH_ENTRY || kind == IC_STEP_CLEAR_STATIC_STUB) {
        claim_patches(r, m);
    }
    follow_step(w, e, kind);
    if (kind == IC_STEP_RETIRE_END || kind == IC_STEP_SAFEPOINT_END || kind == IC_STEP_ARRIVE) {
        m->inside = NULL;
    }
}

static void read_site(reader *r, const entry *e, unsigned lane) {
    /* The transition's number moves to a note, where it cannot be taken for a moment's. */
    const char *number = strstr(e->text, " [");
    const char *text = number != NULL ? phrase("%.*s", (int)(number - e->text), e->text) : e->text;
    moment *m = add(r, MOMENT_CHANGE, lane, in_hotspot_words(text));
    const char *transition = entry_value(e, "transition");
    if (transition_meaning(transition) != NULL) {
        words_add(&m->notes, "%s: %s", transition, transition_meaning(transition));
    }
    if (entry_value(e, "note") != NULL) {
        words_add(&m->notes, "%s", entry_value(e, "note"));
    }
    claim_patches(r, m);
}

static void read_halt(reader *r, const entry *e, unsigned lane) {
    whereabouts *w = &r->threads[lane];
    w->state = LANE_HALTED;
    w->halted_in_operation = true;
    const char *holding = w->locked != NULL ? phrase(", holding the IC lock of %s", w->locked) : "";
    const char *within = w->retiring != NULL ? phrase(", inside %s", w->retiring) : "";
    const char *meaning = point_meaning(entry_value(e, "name"));
    const char *text = meaning != NULL ? phrase("%s (%s)", e->text, meaning) : e->text;
    /* It may have gone on to another phase or handler without a step. */
    add(r, MOMENT_HALT, lane, phrase("%s%s%s", text, within, holding))->inside = NULL;
}

static void add_finding(reader *r, unsigned lane, finding found) {
    moment *m = add(r, MOMENT_FINDING, lane, phrase("FINDING: %s", found.rule));
    m->found = found;
    words_add(&m->notes, "expected: %s", found.expected);
    words_add(&m->notes, "observed: %s", found.observed);
}

static void read_finding(reader *r, const entry *e, unsigned lane) {
    oracle_level level = ORACLE_ALL;
    while (level > ORACLE_SAFETY &&
           strcmp(value_or(e, "level", ""), oracle_level_names[level]) != 0) {
        level--;
    }
    /* Another finding's text may begin with a step's name, and say more that must not be lost. */
    const char *signature_text = value_or(e, "signature", "");
    bool of_steps = strstr(signature_text, "-instead-of-") != NULL ||
                    starts_with(signature_text, "state:other-");
    const char *(*reword)(const char *) = of_steps ? step_phrase : in_hotspot_words;
    add_finding(
        r, lane,
        (finding){
            .signature = signature_text,
            .level = level,
            .rule = e->text,
            .expected = reword(value_or(e, "expected", "")),
            .observed = reword(value_or(e, "observed", "")),
            .about = phrase("%s %s %s %s", value_or(e, "holder", ""), value_or(e, "stub", ""),
                            value_or(e, "site", ""), value_or(e, "nmethod", "")),
        });
}

static void read_boundary(reader *r, const entry *e, unsigned lane) {
    whereabouts *w = &r->threads[lane];
    if (is_kind(e, "begin")) {
        bool waited = strcmp(value_or(e, "op", ""), e->record) != 0;
        *w = (whereabouts){.state = LANE_RUNNING, .opening = r->story->count};
        add(r, MOMENT_STEP, lane, e->text)->folded = !waited;
    } else {
        bool has_result = strchr(e->text, ':') != NULL;
        moment *m = add(r, MOMENT_STEP, lane, e->text);
        m->folded = !has_result && !w->halted_in_operation;
        m->inside = NULL;
        *w = (whereabouts){0};
    }
}

/* Whether patches that came just before this entry may still be claimed by it, or by the next. */
static bool continues_patching(const entry *e) {
    ic_step_kind kind = is_kind(e, "step") ? step_in(e->text) : IC_STEP_KINDS;
    return is_kind(e, "code") || is_kind(e, "site") || kind == IC_STEP_SET_SITE ||
           kind == IC_STEP_FINALIZE_STUB || kind == IC_STEP_PATCH_ENTRY ||
           kind == IC_STEP_CLEAR_STATIC_STUB;
}

static void read_entry(reader *r, const entry *e) {
    unsigned lane = lane_of(e);
    if (!continues_patching(e) || lane != r->patcher) {
        tell_unclaimed_patches(r);
    }
    if (!r->records_ended && strcmp(e->record, "end") == 0) {
        r->records_ended = true;
        add(r, MOMENT_RECORD, LANE_NONE,
            "the input ends: every thread finishes, and m0 asks for a last safepoint");
    }
    if (is_kind(e, "record")) {
        add(r, MOMENT_RECORD, lane, phrase("record %s: %s", e->record, e->text));
        return;
    }
    if (r->threads[lane].state == LANE_HALTED && !is_kind(e, "block")) {
        r->threads[lane].state = LANE_RUNNING;
        add(r, MOMENT_HALT, lane, "goes on")->inside = NULL;
    }
    if (is_kind(e, "begin") || is_kind(e, "end")) {
        read_boundary(r, e, lane);
    } else if (is_kind(e, "step")) {
        read_step(r, e, lane);
    } else if (is_kind(e, "park") || is_kind(e, "block")) {
        read_halt(r, e, lane);
    } else if (is_kind(e, "code")) {
        r->patcher = lane;
        disassemble_patch(e, &r->patches);
    } else if (is_kind(e, "site")) {
        read_site(r, e, lane);
    } else if (is_kind(e, "finding")) {
        read_finding(r, e, lane);
    } else {
        add(r, MOMENT_CHANGE, lane, in_hotspot_words(e->text));
    }
}

/* A time-out, a leak from malloc or a bare signal leaves no entry. */
static void add_unseen_failure(reader *r, const verdict *result) {
    const story *s = r->story;
    const moment *last = s->count != 0 ? &s->moments[s->count - 1] : NULL;
    if (last != NULL && last->kind == MOMENT_FINDING && last->found.level == ORACLE_SAFETY) {
        return;
    }
    bool in_thread =
        last != NULL && last->lane != LANE_NONE && r->threads[last->lane].state == LANE_RUNNING;
    const char *name = phrase("%s", result->signature);
    add_finding(r, in_thread ? last->lane : LANE_NONE,
                (finding){name, ORACLE_SAFETY, "The run does not come to a clean end.",
                          "every operation finishes, and the VM is torn down", name, ""});
}

static void find_lanes_and_gravest(story *s) {
    bool used[THREAD_COUNT + 1] = {false};
    for (const moment *m = s->moments; m < s->moments + s->count; m++) {
        used[m->lane] = true;
        if (m->kind == MOMENT_FINDING) {
            s->gravest = m; /* a run presses on at a lower level, so each is graver than the last */
        }
    }
    for (unsigned lane = 0; lane < THREAD_COUNT; lane++) {
        if (used[lane]) {
            s->lanes[s->lane_count++] = lane;
        }
    }
}

void story_read(story *s, verdict *result) {
    reader r = {.story = s};
    char *rest = NULL;
    (void)result;
    for (entry e; entry_next(&rest, &e);) {
        read_entry(&r, &e);
    }
    tell_unclaimed_patches(&r);
    if (result->signature != NULL) {
        add_unseen_failure(&r, result);
    }
    find_lanes_and_gravest(s);
}

void story_free(story *s) {
    for (size_t i = 0; i < s->count; i++) {
        words_free(&s->moments[i].notes);
        words_free(&s->moments[i].code);
    }
    free(s->moments);
    words_free(&s->brief);
    words_free(&s->subjects);
    words_free(&s->terms);
    words_free(&s->meanings);
}

size_t story_number(const story *s, const moment *m) {
    return (size_t)(m - s->moments) + 1;
}

const char *story_actor(const moment *m) {
    return m->inside != NULL ? phrase("%s, in %s", say_thread(m->lane), m->inside)
                             : say_thread(m->lane);
}

const char *story_outcome(const story *s) {
    if (s->gravest == NULL) {
        return "PASSED: no oracle and no sanitizer objects.";
    }
    if (s->gravest->found.level == ORACLE_ALL) {
        return "FAILED: the implementation departs from the reference, but in this run it breaks "
               "no invariant and does no harm.";
    }
    return phrase("FAILED: %s", s->gravest->found.rule);
}
