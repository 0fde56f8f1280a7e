#include "cli/shrink/shrink.h"

#include "cli/input_file.h"
#include "cli/shrink/edit.h"
#include "cli/shrink/search.h"
#include "cli/system/process.h"
#include "cli/system/progress.h"
#include "engine/journal.h"

#include <stdlib.h>

enum {
    CANDIDATE_TIMEOUT_SECONDS = 2,
    MOST_RECORDS_FOR_PAIRS = 48,
};

/* A counted stop becomes the named stop where the journal says that the thread parked. */
static void name_stops(search *s) {
    input named = s->best;
    verdict result = trial_run(&named, &s->setup, TRIAL_JOURNAL);
    journal_name_stops(result.journal, named.records);
    for (size_t i = 0; i < named.count; i++) {
        named.records[i] = record_normalize(named.records[i], &icfuzz_implementation);
    }
    verdict_free(&result);
    search_try(s, &named);
}

/* For records that are harmless only together, such as `enter` and `leave`. */
static void remove_pairs(search *s) {
    for (size_t last = 1; last < s->best.count && s->best.count <= MOST_RECORDS_FOR_PAIRS; last++) {
        for (size_t first = 0; first < last && last < s->best.count; first++) {
            input candidate = s->best;
            records_remove(&candidate, last, 1);
            records_remove(&candidate, first, 1);
            search_try(s, &candidate);
        }
    }
}

static void try_simplifying_edits(search *s) {
    edits list = {0};
    edits_list(&list, &s->best);
    for (size_t i = 0; i < list.count && !interrupted(); i++) {
        input candidate = s->best;
        edit_apply(&candidate, &list.items[i]);
        if (is_simpler(&candidate, &s->best)) {
            search_try(s, &candidate);
        }
    }
    free(list.items);
}

/* Ends with a round that gains nothing, so no single record of the result can be removed. */
static void descend(search *s) {
    input before;
    do {
        before = s->best;
        input shorter = s->best;
        search_remove_records(s, &shorter);
        name_stops(s);
        remove_pairs(s);
        try_simplifying_edits(s);
    } while (is_simpler(&s->best, &before) && !interrupted());
}

static search search_from(const input *in, const verdict *failure, unsigned timeout) {
    search s = {.setup = failure->setup, .wanted = failure->signature, .best = *in};
    s.setup.timeout = timeout;
    s.seen = allocated(json_object());
    return s;
}

size_t shrink(input *in, const verdict *failure) {
    /* Inputs take milliseconds, so a candidate that hangs need not be waited for in full. Only
     * the failure that is itself a limit has to be. */
    unsigned timeout = failure->setup.timeout;
    bool is_limit = signature_is_limit(&failure->signature);
    if (!is_limit && timeout > CANDIDATE_TIMEOUT_SECONDS) {
        timeout = CANDIDATE_TIMEOUT_SECONDS;
    }
    search s = search_from(in, failure, timeout);
    if (is_limit) {
        search_remove_records(&s, in);
        name_stops(&s);
    } else {
        descend(&s);
        search_wander(&s);
        descend(&s);
    }
    progress_clear();
    json_decref(s.seen);
    *in = s.best;
    return s.runs;
}

void shrink_schedule(input *in, const verdict *failure) {
    search s = search_from(in, failure, failure->setup.timeout);
    name_stops(&s);
    for (size_t i = s.best.count; i-- > 0 && !signature_is_limit(&failure->signature);) {
        input candidate = s.best;
        candidate.records[i].stop_point = POINT_NONE;
        candidate.records[i].stop_skip = 0;
        search_try(&s, &candidate);
        if (candidate.records[i].op == OP_RESUME) {
            records_remove(&candidate, i, 1);
            search_try(&s, &candidate);
        }
    }
    progress_clear();
    json_decref(s.seen);
    *in = s.best;
}

void shrink_save(const char *name, const input *in, const verdict *failure) {
    path comment =
        path_of("Minimised by icfuzz: %s on %s, at --oracle %s", failure->signature.text,
                setup_name(&failure->setup).text, oracle_level_names[failure->setup.oracle]);
    input_file_save(name, in, comment.text);
}
