/* Finds the conflicts whose order decides the verdict, by experiment.
 *
 * A stop divides its thread's accesses: some come before all that the others do meanwhile, and the
 * rest after. Moving the stop by one point takes one access across that window, which reverses its
 * conflicts with the window and no others. So each stop that the finding needs is moved earlier,
 * and later, until the finding goes. The access that crossed last is one side of a deciding
 * conflict, and the nearest access in the window that conflicts with it is told as the other. */
#include "story/parts.h"

enum {
    MOST_EXPERIMENTS = 150,
    MOST_STOPS = 3,
};

typedef struct lab {
    story *s;
    const story_request *asked;
    run_finding found;
    input in;
    unsigned experiments_left;
    const char *result;   /* of the last experiment in which the finding went */
    bool until_it_passes; /* any finding counts as the one that is sought */
} lab;

typedef struct stop {
    int park;
    int end;         /* of the window */
    uint32_t issued; /* points that the thread had passed when the stop was set */
    record *record;
} stop;

/* With no experiments left, nothing is known to matter. */
static bool persists(lab *l, const input *in, run_journal **journal) {
    const char *signature = NULL;
    if (l->experiments_left == 0 ||
        !l->asked->experiment(l->asked->context, in, l->found.level, &signature, journal)) {
        l->experiments_left = 0;
        return true;
    }
    l->experiments_left--;
    bool same =
        signature != NULL && (l->until_it_passes || strcmp(signature, l->found.signature) == 0);
    l->result = same ? l->result : signature;
    return same;
}

/* `passed` is as in a moment, or 0 for no stop. */
static bool persists_with_stop(lab *l, const stop *at, uint32_t passed, run_journal **journal) {
    record saved = *at->record;
    at->record->stop_point = passed != 0 ? POINT_ANY : POINT_NONE;
    at->record->stop_skip = passed != 0 ? (uint16_t)(passed - at->issued - 1) : 0;
    bool same = persists(l, &l->in, journal);
    *at->record = saved;
    return same;
}

/* Moves the stop by doubling strides, at most `room` points, and then by halves. Returns the point
 * after which comes the access that must not cross, or 0. */
static uint32_t slide(lab *l, const stop *at, int direction, uint32_t room) {
    uint32_t from = l->s->moments[at->park].passed;
    uint32_t good = 0;
    uint32_t bad = 0;
    while (bad != good + 1 && (bad != 0 || good < room)) {
        uint32_t distance = bad != 0 ? (good + bad) / 2 : MIN(2 * good + 1, room);
        bool same =
            persists_with_stop(l, at, direction < 0 ? from - distance : from + distance, NULL);
        *(same ? &good : &bad) = distance;
    }
    if (bad == 0 || l->experiments_left == 0) {
        return 0;
    }
    return direction < 0 ? from - bad : from + good;
}

/* For an access before the window, the first in it; for one after, the last, and a write first. */
static int partner_of(const story *s, const stop *at, const journal_entry *e, int direction) {
    int found = NO_MOMENT;
    for (int i = at->park + 1; (is_read(e) || is_write(e)) && i <= at->end; i++) {
        const journal_entry *other = entry_at(s, i);
        bool conflicts = other->thread != e->thread && overlap(e, other) &&
                         (is_write(other) || (is_write(e) && is_read(other)));
        if (conflicts && (found == NO_MOMENT ||
                          (direction > 0 && (is_write(other) || !is_write(entry_at(s, found)))))) {
            found = i;
        }
    }
    return found;
}

/* The parked thread's access after that point in `run`, if it has a conflict. Where that is a lock
 * for which nobody waits, the nearest conflict inside the critical section says more. */
static int crossing(const story *s, const story *run, const stop *at, uint32_t point,
                    int direction) {
    uint32_t thread = entry_at(s, at->park)->thread;
    int end = direction < 0 ? at->park : run->count;
    int i = 0;
    while (i < end && (entry_at(run, i)->thread != thread || run->moments[i].passed != point ||
                       partner_of(s, at, entry_at(run, i), direction) == NO_MOMENT)) {
        i++;
    }
    if (i == end || !is_lock(entry_at(run, i))) {
        return i != end ? i : NO_MOMENT;
    }
    const journal_entry *lock = entry_at(run, i);
    uint8_t partner = entry_at(s, partner_of(s, at, lock, direction))->kind;
    bool is_held = direction < 0 ? partner == EVENT_BLOCK : partner != EVENT_LOCK_RELEASED;
    int inwards = lock->kind == EVENT_LOCK_RELEASED ? -1 : 1;
    for (int inside = i + inwards; !is_held && inside >= 0 && inside < end; inside += inwards) {
        const journal_entry *e = entry_at(run, inside);
        if (e->thread == thread && overlap(e, lock) && is_lock(e)) {
            break;
        }
        if (e->thread == thread && !is_lock(e) && partner_of(s, at, e, direction) != NO_MOMENT) {
            return inside;
        }
    }
    return i;
}

/* Where the story's own run makes an access of an experiment's, or fails on the partner's bytes.
 * If it never gets that far, the access is added after its end. */
static int counterpart(story *s, const stop *at, const journal_entry *e, int partner) {
    for (int i = at->end; i < s->count; i++) {
        const journal_entry *own = entry_at(s, i);
        if (own->thread == e->thread && (is_read(own) || is_write(own)) &&
            overlap(own, entry_at(s, partner)) &&
            (own->pc == e->pc || own->kind == EVENT_FINDING)) {
            return i;
        }
    }
    journal_entry *copy = g_memdup2(e, e->length);
    g_ptr_array_add(s->entries, copy);
    s->moments[s->count + s->unmade] = (moment){.entry = copy, .when = at->park};
    return s->count + s->unmade++;
}

static void add_conflict(lab *l, int first, int second) {
    story *s = l->s;
    first = last_piece(s, first);
    second = last_piece(s, second);
    if (!s->moments[first].in_race || !s->moments[second].in_race) {
        s->moments[first].in_race = s->moments[second].in_race = true;
        s->conflicts[s->conflict_count++] = (conflict){first, second, l->result};
    }
}

/* Once a later stop has given conflicts, the order of a lock only says how the stage was set. */
static void find_conflicts(lab *l, const stop *at) {
    story *s = l->s;
    unsigned known = s->conflict_count;
    uint32_t from = s->moments[at->park].passed;
    uint32_t point = slide(l, at, -1, from - at->issued - 1);
    int access = point != 0 ? crossing(s, s, at, point, -1) : NO_MOMENT;
    if (access != NO_MOMENT && (known == 0 || !is_lock(entry_at(s, access)))) {
        add_conflict(l, access, partner_of(s, at, entry_at(s, access), -1));
    }
    g_autofree run_journal *journal = NULL;
    persists_with_stop(l, at, 0, &journal);
    if ((point = slide(l, at, 1, at->issued + UINT16_MAX - from)) == 0) {
        return;
    }
    story *unstopped = story_read((story_run){&l->in, s->run.impl, s->run.program, journal, NULL});
    if ((access = crossing(s, unstopped, at, point, 1)) != NO_MOMENT) {
        const journal_entry *e = entry_at(unstopped, access);
        int partner = partner_of(s, at, e, 1);
        if (known == 0 || !is_lock(e)) {
            add_conflict(l, partner, counterpart(s, at, e, partner));
        }
    }
    story_free(unstopped);
}

static stop stop_at(lab *l, int park) {
    const story *s = l->s;
    const journal_entry *e = entry_at(s, park);
    int issue = park;
    while (entry_at(s, issue)->kind != EVENT_ISSUE || entry_at(s, issue)->value != e->value) {
        issue--;
    }
    int end = park;
    while (end < s->finding &&
           (entry_at(s, end)->kind != EVENT_RUN || entry_at(s, end)->thread != e->thread)) {
        end++;
    }
    return (stop){park, end, s->moments[issue].passed, &l->in.records[e->value - 1]};
}

/* Null if the stops are worth looking into. An expectation would fail once a stop has moved, so
 * they are kept only if the finding needs them. */
static const char *rule_out_races(lab *l) {
    g_autofree input *unstopped = g_memdup2(&l->in, sizeof l->in);
    unstopped->expectation_count = l->in.expectation_count = 0;
    if (!persists(l, &l->in, NULL)) {
        unstopped->expectation_count = l->in.expectation_count = l->s->run.in->expectation_count;
        if (!persists(l, &l->in, NULL)) {
            return "The finding does not come again: the implementation is not deterministic.";
        }
    }
    for (size_t i = 0; i < unstopped->count; i++) {
        unstopped->records[i].stop_point = POINT_NONE;
    }
    if (persists(l, unstopped, NULL) && l->experiments_left != 0) {
        return "No race is needed: it fails in the same way without any stop.";
    }
    return NULL;
}

static int by_time(const void *a, const void *b) {
    return ((const conflict *)a)->first - ((const conflict *)b)->first;
}

static void tell_conflicts(story *s) {
    for (int i = 0; i < s->finding; i++) {
        if (entry_at(s, i)->kind == EVENT_PARK && s->moments[i].in_race) {
            cite(s, i);
        }
    }
    if (s->conflict_count == 0) {
        add_row(s, ROW_TEXT, "What it races on is accessed by the host, or without a hook.");
    }
    qsort(s->conflicts, s->conflict_count, sizeof *s->conflicts, by_time);
    for (unsigned i = 0; i < s->conflict_count; i++) {
        const conflict *c = &s->conflicts[i];
        add_row(s, ROW_TEXT,
                keep("Conflict %u. In the other order the finding goes%s%s.", i + 1,
                     c->reversed != NULL ? ", and it fails with " : "",
                     c->reversed != NULL ? c->reversed : ""));
        cite(s, c->first);
        cite(s, c->second);
    }
}

bool tell_races(story *s, const story_request *asked) {
    g_autofree lab *l = g_new(lab, 1);
    *l = (lab){s,    asked, journal_finding(entry_at(s, s->finding)), *s->run.in, MOST_EXPERIMENTS,
               NULL, false};
    /* A named stop stays in its place when an earlier one of its thread moves. */
    journal_name_stops(s->run.journal, l->in.records);
    const char *verdict = "No race is needed: no thread is ever parked.";
    unsigned races = 0;
    for (int i = s->finding; i-- > 0 && races < MOST_STOPS;) {
        if (entry_at(s, i)->kind != EVENT_PARK) {
            continue;
        }
        if (l->experiments_left == MOST_EXPERIMENTS && (verdict = rule_out_races(l)) != NULL) {
            break;
        }
        stop at = stop_at(l, i);
        s->moments[i].in_race = !persists_with_stop(l, &at, 0, NULL);
        races += s->moments[i].in_race;
        bool can_be_counted = s->moments[i].passed - at.issued <= UINT16_MAX;
        if (s->moments[i].in_race && can_be_counted && s->conflict_count + 2 <= MOST_CONFLICTS) {
            /* One race has many signatures: a little later, the next access is the one at fault. */
            l->until_it_passes = l->result == NULL;
            find_conflicts(l, &at);
            l->until_it_passes = false;
        }
    }
    if (races != 0) {
        add_row(s, ROW_TEXT,
                races == 1 ? "A race: the finding goes without this stop."
                           : "A race: the finding goes without any one of these stops.");
        tell_conflicts(s);
    }
    if (verdict == NULL && l->experiments_left == 0) {
        verdict = "The experiments that find races were cut short.";
    } else if (verdict == NULL && races == 0) {
        verdict = "A race, though no one stop decides it. Minimise the input first.";
    }
    if (verdict != NULL) {
        add_row(s, ROW_TEXT, verdict);
    }
    return races != 0;
}
