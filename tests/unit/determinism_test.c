/* An input takes the same steps whatever ran before it, and whichever oracles watch. */
#include "input_support.h"

#include "engine/journal.h"
#include "frontend/stats.h"
#include "search/generate.h"

#include <glob.h>

enum {
    GENERATED = 400
};

typedef struct sample {
    const char *name;
    uint8_t *bytes;
    size_t size;
} sample;

static input in;
static glob_t files;
static sample *samples;
static size_t sample_count;

static void keep(const char *name) {
    size_t size = INPUT_HEADER_BYTES + in.count * INPUT_RECORD_BYTES;
    uint8_t *bytes = malloc(size);
    samples[sample_count++] = (sample){name, bytes, input_encode(&in, bytes, size)};
}

/* All are made before any runs, since runs teach the generator where to put stops. */
static int gather_samples(void **state) {
    (void)state;
    assert_int_equal(glob(SOURCE_DIR "/corpus/{scenarios,regressions,sequential,interleaved}/*",
                          GLOB_BRACE, NULL, &files),
                     0);
    samples = calloc(files.gl_pathc + GENERATED, sizeof *samples);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        load_or_fail(&in, files.gl_pathv[i]);
        keep(files.gl_pathv[i]);
    }
    for (uint64_t seed = 0; seed < GENERATED; seed++) {
        generate_input(&in, NULL, FAST, true, &(rng){seed});
        keep("generated");
    }
    return 0;
}

static uint64_t hash_of(size_t index, run_options options) {
    input_decode(&in, samples[index].bytes, samples[index].size, FAST);
    options.impl = FAST;
    return model_run(the_model(), &in, &options).trace_hash;
}

/* Forwards in the first way, and then backwards in the second. */
static void assert_same_traces(run_options first, run_options second) {
    uint64_t *hashes = calloc(sample_count, sizeof *hashes);
    size_t like_the_last = 0;
    for (size_t i = 0; i < sample_count; i++) {
        hashes[i] = hash_of(i, first);
        like_the_last += i != 0 && hashes[i] == hashes[i - 1];
    }
    for (size_t i = sample_count; i-- > 0;) {
        if (hash_of(i, second) != hashes[i]) {
            fail_msg("input %zu (%s) ran differently:\n%s", i, samples[i].name, printed(&in, FAST));
        }
    }
    free(hashes);
    assert_in_range(like_the_last, 0, sample_count / 10);
}

static void sequential_runs_repeat(void **state) {
    (void)state;
    run_options options = {.target = RUN_SEQUENTIAL, .oracle = ORACLE_ALL};
    assert_same_traces(options, options);
}

static void interleaved_runs_repeat(void **state) {
    (void)state;
    static stats totals;
    run_options options = {.target = RUN_INTERLEAVED, .oracle = ORACLE_ALL, .totals = &totals};
    assert_same_traces(options, options);
    assert_true(totals.preemptions > GENERATED / 4);
}

static void watching_a_run_does_not_change_it(void **state) {
    (void)state;
    run_journal *journal = malloc(JOURNAL_BYTES);
    assert_non_null(journal);
    size_t all = sample_count;
    sample_count = all < GENERATED ? all : GENERATED; /* a journal is slow */
    assert_same_traces(
        (run_options){.target = RUN_INTERLEAVED, .oracle = ORACLE_SAFETY},
        (run_options){.target = RUN_INTERLEAVED, .oracle = ORACLE_ALL, .journal = journal});
    sample_count = all;
    free(journal);
}

static uint64_t hash_of_text(const char *text, run_target target) {
    parse_or_fail(&in, text, FAST);
    return model_run(the_model(), &in, &(run_options){.impl = FAST, .target = target}).trace_hash;
}

static void the_hash_tells_schedules_apart(void **state) {
    (void)state;
    const char *in_turn = "icfuzz 1\ncompiler compile n0 A.v\nm0 pin n0\nm1 enter n0";
    const char *swapped = "icfuzz 1\ncompiler compile n0 A.v\nm0 pin n0 until any\nm1 enter n0";
    uint64_t hash = hash_of_text(in_turn, RUN_INTERLEAVED);
    assert_int_not_equal(hash_of_text(swapped, RUN_INTERLEAVED), hash);
    assert_int_equal(hash_of_text(swapped, RUN_SEQUENTIAL), hash);
}

/* An expectation that fails ends the program. */
static void the_scenarios_prove_every_event(void **state) {
    (void)state;
    bool proved[MILESTONE_COUNT] = {0};
    for (size_t i = 0; i < files.gl_pathc; i++) {
        load_or_fail(&in, files.gl_pathv[i]);
        for (size_t e = 0; e < in.expectation_count; e++) {
            if (in.expectations[e].kind == EXPECT_REACHED) {
                proved[in.expectations[e].operands[0]] = true;
            }
        }
        if (in.expectation_count != 0) {
            model_run(the_model(), &in, &(run_options){.impl = FAST, .target = RUN_INTERLEAVED});
        }
    }
    for (unsigned e = 0; e < MILESTONE_COUNT; e++) {
        if (!proved[e]) {
            fail_msg("no scenario has `expect reached %s`", vocabulary_word(OPERAND_MILESTONE, e));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sequential_runs_repeat),
        cmocka_unit_test(interleaved_runs_repeat),
        cmocka_unit_test(watching_a_run_does_not_change_it),
        cmocka_unit_test(the_hash_tells_schedules_apart),
        cmocka_unit_test(the_scenarios_prove_every_event),
    };
    return cmocka_run_group_tests(tests, gather_samples, NULL);
}
