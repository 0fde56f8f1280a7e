/* Each comparison with the reference fires, and the three levels keep to their places. */
#include "liar_support.h"

#include "engine/journal.h"
#include "model/state.h"

/* A live holder that nothing else knows of, so that no invariant about owners objects. */
static void queue_a_stranger(answer *a) {
    a->queue[a->queued++] = (uintptr_t)ic_alloc(8, "holder");
}

/* The mark is right again by the time the operation is over. */
static void mark_late(answer *a) {
    a->nmethod.stack_mark += current_thread->id != IC_NONE &&
                             the_model()->progress.threads[current_thread->id].op != IC_OP_KINDS;
}

static void take_fresh_code(void *vm) {
    (void)vm;
    ic_code_claim(NULL, pointer_to(CODE_ADDRESS + CODE_SPACE_BYTES / 2), IC_CODE_GRANULE, "nmethod",
                  1);
}

#define MONO_COMPILED COMPILE CALL("virtual B")

// clang-format off
static const fault faults[] = {
    {"state:poll-instead-of-return", FAULTY_OPERATION, STEPS(STEP(POLL))},
    {"state:step-outside-operation", COMPILE "m0 pin n0\nm0 misbehave", STEPS(STEP(POLL))},
    {"state:step-outside-operation", "m0 misbehave", STEPS(STEP(POLL))},
    {"state:return-instead-of-poll", LIE "m0 clean_all", .instead_of = IC_OP_CLEAN_ALL,
     .phrase = "expected:  poll\nobserved:  the operation returns"},
    {"state:poll-instead-of-safepoint_begin", LIE "m0 clean_all",
     .before = IC_OP_CLEAN_ALL, STEPS(STEP(POLL))},
    {"state:other-look_up", LIE "m0 pin n1", .before = IC_OP_PIN, STEPS(STEP_IN_N0(LOOK_UP)),
     .phrase = "expected:  look_up n1\nobserved:  look_up n0"},
    {"state:other-arrive", COMPILE LIE CALL("virtual A"),
     .before = IC_OP_CALL, STEPS({IC_STEP_ARRIVE, IC_NONE, IC_NONE, IC_AT_MISS, NULL})},
    {"state:false-contention", MONO_COMPILED LIE CALL("virtual A"), .before = IC_OP_CALL,
     .ranks = {IC_RANK_COMPILED_IC},
     STEPS({IC_STEP_ARRIVE, IC_NONE, IC_NONE, IC_AT_MISS, NULL}, STEP_IN_N0(LOCK_SITES),
           {IC_STEP_FIND_DISPATCH_STUB, IC_NONE, IC_NONE, 1, NULL})},
    {"state:look_up-without-lock", LIE "m0 pin n0", .before = IC_OP_PIN,
     .ranks = {IC_RANK_COMPILED_METHOD}, STEPS(STEP_IN_N0(LOOK_UP)),
     .phrase = "expected:  look_up n0 under CodeCache_lock"},
    {"state:lock_sites-without-lock", MONO_COMPILED LIE CALL("virtual A"), .before = IC_OP_CALL,
     STEPS({IC_STEP_ARRIVE, IC_NONE, IC_NONE, IC_AT_MISS, NULL}, STEP_IN_N0(LOCK_SITES))},
    {"state:freed-code-not-reused", "reuse_code on\n" ZOMBIE "sweeper sweep\n" FAULTY_OPERATION,
     .act = take_fresh_code, .phrase = "expected:  dead nmethod 0+0"},
    {"state:result-of-NEW_ADAPTER", FAULTY_OPERATION, .lies = {SAY(result.status, IC_NO_MEMORY)}},
    {"state:result-of-CALL", LIE MONO_COMPILED, .before = IC_OP_CALL,
     .lies = {SAY(result.nmethod, IC_NONE)}, .phrase = "B.v runs in the interpreter"},

    {"state:slot-differs", LIE COMPILE, .lies = {SAY(present, false)}},
    {"state:nmethod-state-differs", LIE COMPILE, .lies = {SAY(nmethod.state, IC_IN_USE)}},
    {"state:pin-count-differs", LIE COMPILE, .lies = {SAY(nmethod.pins, 1)}},
    {"state:stack-mark-differs", LIE COMPILE, .lies = {SAY(nmethod.stack_mark, 1)}},
    {"state:stack-mark-differs", LIE NOT_ENTRANT, .lie_further = mark_late},
    {"state:stack-mark-differs", COMPILE "m0 enter n0\nm0 invalidate n0\n" LIE "sweeper visit",
     .lie_further = mark_late},
    {"state:GC-state-differs", LIE COMPILE, .lies = {SAY(nmethod.unloading, true)}},
    {"state:GC-state-differs", LIE COMPILE, .lies = {SAY(nmethod.armed, true)}},
    {"state:GC-state-differs", LIE COMPILE, .lies = {SAY(nmethod.registered, false)}},
    {"state:nmethod-linkage-differs", LIE COMPILE, .lies = {SAY(nmethod.method, 0)}},
    {"state:nmethod-linkage-differs", LIE COMPILE, .lies = {SAY(nmethod.entry_patched, true)}},
    {"state:nmethod-linkage-differs", LIE COMPILE, .lies = {SAY(nmethod.osr_listed, true)}},

    {"state:site-differs", LIE COMPILE, .lies = {SAY(site.kind, IC_TO_VTABLE_STUB)}},
    {"state:site-differs", LIE MONO_COMPILED, .lies = {SAY(site.value, -1)},
     .phrase = "value cell the sentinel"},
    {"state:site-differs", LIE WITH_STUB, .lies = {SAY(stub.pair.index, 1)}},
    /* No step and no store shows this one, so it is the last look that finds it. */
    {"state:site-differs", COMPILE LIE, .lies = {SAY(site.index, 1)}, .phrase = "after the last"},
    {"state:holder-differs", LIE WITH_STUB, .lies = {SAY(holder.klass, 0)}},
    {"state:holder-differs", LIE WITH_STUB, .lies = {SAY(holder.metadata, 0)}},
    {"state:stub-differs", LIE WITH_CLEARED_STUB, .lies = {SAY(stub.site, SITE_VIRTUAL)}},
    {"state:release-queue-differs", LIE COMPILE, .lie_further = queue_a_stranger,
     .leads_to = "invariant:I7-not-emptied"},

    {"state:code-of-a-method-differs", LIE COMPILE, .lies = {SAY(method.code, IC_NONE)},
     .phrase = "record:    2:"},
    {"state:code-of-a-method-differs", LIE, .lies = {SAY(method.entry, IC_STRAY_ENTRY)},
     .phrase = "astray"},
    {"state:stack-differs", COMPILE LIE "m0 enter n0", .lies = {SAY(depth, 2)}},
    {"state:stack-differs", COMPILE LIE "m0 enter n0", .lies = {SAY(frames[0], 1)}},
    {"state:buffer-or-sweeper-differs", LIE, .lies = {SAY(vm.pass, 1)}},
    {"state:buffer-or-sweeper-differs", LIE, .lies = {SAY(vm.sweeper_root, 1)}},
    {"state:buffer-or-sweeper-differs", LIE WITH_STUB, .lies = {SAY(vm.stubs_used, 0)}},
};
// clang-format on

static void the_fault_is_found(void **state) {
    assert_found_from(ORACLE_ALL, *state);
}

static void with_no_fault_it_passes(void **state) {
    (void)state;
    const fault none = {.script = FAULTY_OPERATION WITH_CLEARED_STUB "sweeper sweep x4 cold_n0"};
    assert_outcome(run_fault(&none, (run_options){.oracle = ORACLE_ALL}), NULL, NULL);
}

/* It announces a step too many, frees a published holder, and then calls through it. */
static const fault at_every_level = {.script = WITH_STUB FAULTY_OPERATION CALL("virtual A"),
                                     STEPS(STEP(POLL)),
                                     .act = free_the_holder};
static const char *const signatures[ORACLE_LEVELS] = {
    "safety:holder-used-after-free",
    "invariant:I10-holder-freed-early",
    "outcome:site-state-of-NEW_ADAPTER",
    "state:poll-instead-of-return",
};

/* The signatures of the findings in a child's journal, each followed by a space. */
static const char *findings_of(const fault *f, run_options options, const char *last) {
    static char found[4 * SIGNATURE_ROOM];
    options.journal = mmap(NULL, JOURNAL_BYTES, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_outcome(run_fault(f, options), last, NULL);
    char *end = found;
    *end = '\0';
    for (const journal_entry *e = NULL; (e = journal_next(options.journal, e)) != NULL;) {
        end += e->kind == EVENT_FINDING ? sprintf(end, "%s ", journal_finding(e).signature) : 0;
    }
    munmap(options.journal, JOURNAL_BYTES);
    return found;
}

/* The journal has the harness read the views even at the safety level. */
static void each_level_is_blind_to_those_above(void **state) {
    (void)state;
    for (oracle_level level = 0; level < ORACLE_LEVELS; level++) {
        assert_string_equal(
            findings_of(&at_every_level, (run_options){.oracle = level}, signatures[level]),
            say("%s ", signatures[level]));
    }
}

static void each_level_includes_those_below(void **state) {
    (void)state;
    const fault silent = {.script = at_every_level.script, .act = free_the_holder};
    const fault wrong_callee = {
        .script = LIE WITH_STUB, .before = IC_OP_CALL, .lies = {SAY(result.method, 0)}};
    assert_outcome(run_fault(&silent, (run_options){.oracle = ORACLE_ALL}),
                   signatures[ORACLE_INVARIANTS], NULL);
    assert_outcome(run_fault(&wrong_callee, (run_options){.oracle = ORACLE_INVARIANTS}),
                   "safety:wrong-method", NULL);
}

static void pressing_on_shows_what_a_finding_leads_to(void **state) {
    (void)state;
    const run_options options = {.oracle = ORACLE_ALL, .press_on = true};
    assert_string_equal(findings_of(&at_every_level, options, signatures[ORACLE_SAFETY]),
                        say("%s %s %s ", signatures[ORACLE_ALL], signatures[ORACLE_INVARIANTS],
                            signatures[ORACLE_SAFETY]));

    const fault harmless = {.script = FAULTY_OPERATION WITH_STUB, STEPS(STEP(POLL))};
    assert_string_equal(findings_of(&harmless, options, NULL), "state:poll-instead-of-return ");
}

static void a_report_has_all_that_is_needed_to_act_on_it(void **state) {
    (void)state;
    static const char *const parts[] = {
        "icfuzz: The implementation and the reference disagree on the holder.\n",
        "\nrecord:    3: m0 call n0 virtual A\n",
        "\nat:        n0.virtual\n",
        "\nexpected:  {A.v, A}\nobserved:  {A.v, null}\n",
        "\n\n" LIE WITH_STUB,
        "\nreplay:    icfuzz replay --target interleaved --oracle all FILE\n",
    };
    const fault f = {.script = LIE WITH_STUB, .lies = {SAY(holder.klass, 0)}};
    const outcome *result =
        run_fault(&f, (run_options){.target = RUN_INTERLEAVED, .oracle = ORACLE_ALL});
    for (size_t i = 0; i < COUNT(parts); i++) {
        assert_outcome(result, "state:holder-differs", parts[i]);
    }
}

int main(void) {
    struct CMUnitTest tests[5 + COUNT(faults)] = {
        cmocka_unit_test(with_no_fault_it_passes),
        cmocka_unit_test(each_level_is_blind_to_those_above),
        cmocka_unit_test(each_level_includes_those_below),
        cmocka_unit_test(pressing_on_shows_what_a_finding_leads_to),
        cmocka_unit_test(a_report_has_all_that_is_needed_to_act_on_it),
    };
    TESTS_OF_ROWS(tests + 5, faults, the_fault_is_found)
    return cmocka_run_group_tests(tests, NULL, NULL);
}
