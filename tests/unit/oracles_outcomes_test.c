/* Each check of the outcomes oracle fires, and other ways of working leave it quiet. */
#include "liar_support.h"

#include "frontend/context.h"
#include "model/events.h"
#include "search/generate.h"

#include <glob.h>

enum {
    GENERATED = 150
};

/* To m1 the site has the first binding that it ever had, as if m1 had written that again. */
static void bind_again(answer *a) {
    static ic_pair first;
    if (a->site.kind == IC_TO_UEP) {
        first = a->site;
    } else if (first.kind == IC_TO_UEP && current_thread->id == THREAD_M1) {
        a->site = first;
    }
}

static void go_megamorphic_from_clean(answer *a) {
    if (a->site.kind == IC_TO_UEP) {
        a->site = (ic_pair){IC_TO_VTABLE_STUB, SELECTOR_V, 0};
    }
}

static void run_the_caller(answer *a) {
    a->result.nmethod = 0;
}

static void start_another_pass(void *vm) {
    const ic_op op = {.thread = THREAD_SWEEPER, .nmethod = IC_NONE};
    while (FAST->operations[IC_OP_SWEEP](vm, &op).status == IC_DONE) {
    }
    FAST->operations[IC_OP_SWEEP](vm, &op);
}

#define WITH_CALLEE COMPILE "compiler compile n1 A.v\n"
#define PARKED_CALL "m1 call n0 virtual A until resolve.selected\n"
#define NEW_CALLEE "compiler compile n2 A.v\nm1 resume"
#define CONVERTIBLE NOT_ENTRANT "sweeper sweep\nsweeper visit\n"

// clang-format off
static const fault faults[] = {
    {"outcome:result-of-NEW_ADAPTER", FAULTY_OPERATION, .lies = {SAY(result.status, IC_NO_MEMORY)},
     .phrase = "expected:  done\nobserved:  out of memory"},
    {"outcome:result-of-CALL", LIE COMPILE CALL("virtual B"), .before = IC_OP_CALL,
     .lies = {SAY(result.nmethod, IC_NONE)}, .phrase = "observed:  B.v runs in the interpreter"},
    {"outcome:nmethod-state-of-COMPILE", LIE COMPILE, .lies = {SAY(present, false)},
     .phrase = "expected:  in_use\nobserved:  a free slot"},
    {"outcome:nmethod-state-of-INVALIDATE", COMPILE LIE "m0 invalidate n0",
     .instead_of = IC_OP_INVALIDATE, .phrase = "expected:  not_entrant\nobserved:  in_use"},
    {"outcome:unloading-mark-of-COMPILE", LIE COMPILE, .lies = {SAY(nmethod.unloading, true)}},
    {"outcome:method-link-of-COMPILE", LIE COMPILE, .lies = {SAY(method.code, IC_NONE)}},
    {"outcome:site-state-of-CALL", LIE WITH_STUB, .lies = {SAY(holder.klass, 0)},
     .phrase = "expected:  mono_interp {A.v, A}\nobserved:  mono_interp {A.v, null}"},
    {"outcome:site-state-of-CLEAN_ALL", WITH_STUB LIE "m0 clean_all", .instead_of = IC_OP_CLEAN_ALL,
     .phrase = "at:        n0.virtual\nexpected:  clean"},
    {"outcome:state-fell", NOT_ENTRANT LIE, .lies = {SAY(nmethod.state, IC_IN_USE)}},
    {"outcome:live-set-of-SAFEPOINT", WITH_CLEARED_STUB LIE "m0 safepoint",
     .instead_of = IC_OP_SAFEPOINT, .phrase = "h1 too, which is still queued"},
    {"outcome:nmethod-not-swept", CONVERTIBLE LIE "sweeper visit", .instead_of = IC_OP_SWEEP,
     .lies = {SAY(result.status, IC_SKIPPED)}},
    /* Each visit is right by itself, but the pass has two. */
    {"outcome:nmethod-state-of-SWEEP", CONVERTIBLE "sweeper visit\n" LIE "sweeper visit",
     .before = IC_OP_SWEEP, .act = start_another_pass,
     .phrase = "expected:  zombie\nobserved:  a free slot"},
    /* The reference keeps its own count of pins, so the one that was not taken shows later. */
    {"outcome:nmethod-state-of-SWEEP", COMPILE LIE "m0 pin n0\nm0 invalidate n0\nsweeper sweep x2",
     .instead_of = IC_OP_PIN, .phrase = "expected:  not_entrant\nobserved:  zombie"},
};

static const fault races[] = {
    /* Alone, m1 would have made this very binding. */
    {"outcome:site-state-of-CALL",
     LIE WITH_CALLEE PARKED_CALL CALL("virtual A") CALL("virtual B") "m1 resume",
     .lie_further = bind_again, .phrase = "mono_compiled (n1 for A), in place of mega_vtable"},
    {"outcome:site-state-of-CALL", LIE WITH_CALLEE PARKED_CALL NEW_CALLEE,
     .lie_further = go_megamorphic_from_clean, .phrase = "fits no serial order and no legal race"},
    {"outcome:result-of-CALL", LIE WITH_CALLEE PARKED_CALL NEW_CALLEE, .before = IC_OP_CALL,
     .lie_further = run_the_caller, .phrase = "observed:  A.v runs in n0"},
    /* Checking goes on while another operation is open, and after the overlap. */
    {"outcome:nmethod-state-of-INVALIDATE", LIE WITH_CALLEE PARKED_CALL "m0 invalidate n0",
     .instead_of = IC_OP_INVALIDATE},
    {"outcome:site-state-of-CLEAN_ALL", LIE WITH_CALLEE PARKED_CALL NEW_CALLEE "\nm0 clean_all",
     .instead_of = IC_OP_CLEAN_ALL, .phrase = "observed:  mono_compiled (n2 for A)"},
};
// clang-format on

static void assert_fails_at_all(const fault *f, run_target target) {
    const outcome *result = run_fault(f, (run_options){.target = target, .oracle = ORACLE_ALL});
    assert_string_not_equal(result->signature, "");
}

static void the_fault_is_found(void **state) {
    assert_found_from(ORACLE_OUTCOMES, *state);
    assert_fails_at_all(*state, RUN_SEQUENTIAL);
}

static void the_race_is_found(void **state) {
    const fault *f = *state;
    run_options options = {.target = RUN_INTERLEAVED, .oracle = ORACLE_OUTCOMES};
    assert_outcome(run_fault(f, options), f->signature, f->phrase);
    assert_outcome(run_fault(&(fault){.script = f->script}, options), NULL, NULL);
    assert_fails_at_all(f, RUN_INTERLEAVED);
}

static const ic_host *true_host;

static bool keep_every_loader(void *context, uint32_t kept) {
    (void)kept;
    return true_host->end_marking(context, UINT32_MAX);
}

static void *create_hoarder(const ic_config *config, const ic_host *host) {
    static ic_host hoarding;
    true_host = host;
    hoarding = *host;
    hoarding.end_marking = keep_every_loader;
    return FAST->create(config, &hoarding);
}

/* Its steps are all right, so this is what `all` finds too. */
static void a_loader_that_is_kept_for_nothing_is_found(void **state) {
    (void)state;
    ic_impl hoarder = *FAST;
    hoarder.create = create_hoarder;
    for (oracle_level level = 0; level < ORACLE_LEVELS; level++) {
        run_options options = {.impl = &hoarder, .oracle = level};
        bool found = oracle_includes(level, ORACLE_OUTCOMES);
        assert_outcome(run_script("gc collect drop_L1", options),
                       found ? "outcome:live-set-of-GC_PAUSE" : NULL,
                       found ? "expected:  code keeps no loader\nobserved:  code keeps L1" : NULL);
        assert_outcome(run_script("unloading concurrent\ngc collect drop_L2", options),
                       found ? "outcome:live-set-of-GC_MARK_END" : NULL, NULL);
    }
}

static void hear_no_steps(void *context, run_context *run) {
    (void)context;
    run->engine->listeners[EVENT_STEP][0].hear = NULL;
}

static input in;

static void run_at_outcomes(const ic_impl *impl, run_target target, stats *totals) {
    run_options options = {.impl = impl,
                           .target = target,
                           .oracle = ORACLE_OUTCOMES,
                           .totals = totals,
                           .observer = {hear_no_steps, NULL}};
    model_run(the_model(), &in, &options);
}

static void the_corpus_is_quiet_without_steps_and_nearly_all_checked(void **state) {
    (void)state;
    static stats totals[RUN_THREADS];
    glob_t files;
    assert_int_equal(glob(SOURCE_DIR "/corpus/*/*", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        load_or_fail(&in, files.gl_pathv[i]);
        run_at_outcomes(FAST, RUN_SEQUENTIAL, &totals[RUN_SEQUENTIAL]);
        run_at_outcomes(FAST, RUN_INTERLEAVED, &totals[RUN_INTERLEAVED]);
    }
    globfree(&files);
    assert_int_equal(totals[RUN_INTERLEAVED].steps, 0);
    assert_int_equal(totals[RUN_SEQUENTIAL].unchecked, 0);
    assert_in_range(totals[RUN_INTERLEAVED].unchecked, 1, totals[RUN_INTERLEAVED].operations / 100);
}

static void what_the_reference_does_not_know_is_counted(void **state) {
    (void)state;
    static stats totals;
    ic_impl impl = *FAST;
    impl.own_ops[0] = (ic_own_op){.name = "flush_caches", .run = FAST->operations[IC_OP_CLEAN_ALL]};
    parse_or_fail(&in, "icfuzz 1\n" WITH_STUB "m0 flush_caches\n" CALL("virtual B"), &impl);
    run_at_outcomes(&impl, RUN_SEQUENTIAL, &totals);
    /* Each call has an enter and a leave, and a safepoint ends the input. */
    assert_int_equal(totals.operations, 9);
    assert_int_equal(totals.unchecked, 1);
}

static ic_result call_between_safepoints(void *vm, const ic_op *op) {
    FAST->operations[IC_OP_SAFEPOINT](vm, op);
    ic_result result = FAST->operations[IC_OP_CALL](vm, op);
    FAST->operations[IC_OP_SAFEPOINT](vm, op);
    return result;
}

/* While code is half retired, it says what it will say afterwards. */
static ic_result enter_only_unpatched_code(void *vm, const ic_op *op) {
    ic_nmethod_view view;
    engine_watch(current_thread);
    bool patched = FAST->views->nmethod(vm, op->nmethod, &view) && view.entry_patched;
    engine_unwatch(current_thread);
    return patched ? (ic_result){.status = IC_SKIPPED} : FAST->operations[IC_OP_ENTER](vm, op);
}

static void poll_after_retiring(void *context, const event *e) {
    const run_context *run = context;
    if (((const ic_step *)e->detail)->kind == IC_STEP_RETIRE_END && e->thread == THREAD_SWEEPER) {
        FAST->end(run->vm, e->thread);
        ic_pass(LIAR_POINT);
        FAST->begin(run->vm, e->thread);
    }
}

static void add_a_poll(void *context, run_context *run) {
    (void)context;
    engine_listen(run->engine, EVENT_STEP, poll_after_retiring, run);
}

/* The sweeper lets a marking start while the zombie that it has just made is still its root. */
static void a_root_that_is_dead_may_keep_its_loader(void **state) {
    (void)state;
    run_options options = {.impl = FAST,
                           .target = RUN_INTERLEAVED,
                           .oracle = ORACLE_OUTCOMES,
                           .observer = {add_a_poll, NULL}};
    assert_outcome(
        run_script("unloading concurrent\ncompiler compile n0 E.i\nm0 invalidate n0\n"
                   "sweeper sweep x2 until make_zombie.state_changed\n"
                   "gc collect drop_L2 to_mark_start\nsweeper resume\ngc collect drop_L2",
                   options),
        NULL, NULL);
}

static void other_ways_of_working_are_quiet(void **state) {
    (void)state;
    ic_impl impl = *FAST;
    impl.operations[IC_OP_CALL] = call_between_safepoints;
    impl.operations[IC_OP_ENTER] = enter_only_unpatched_code;
    static stats totals;
    parse_or_fail(&in,
                  "icfuzz 1\n" COMPILE "m1 invalidate n0 until make_not_entrant.entry_patched\n"
                  "expect thread m1 parked\nm0 enter n0",
                  &impl);
    run_at_outcomes(&impl, RUN_INTERLEAVED, &totals);
    assert_int_equal(totals.unchecked, 0);
    for (uint64_t seed = 0; seed < GENERATED; seed++) {
        generate_input(&in, NULL, FAST, true, &(rng){seed});
        run_at_outcomes(&impl, RUN_INTERLEAVED, &totals);
    }
    assert_true(totals.unchecked < totals.operations / 10);
}

int main(void) {
    struct CMUnitTest alone[COUNT(faults)];
    struct CMUnitTest racing[COUNT(races)];
    TESTS_OF_ROWS(alone, faults, the_fault_is_found)
    TESTS_OF_ROWS(racing, races, the_race_is_found)
    const struct CMUnitTest others[] = {
        cmocka_unit_test(a_loader_that_is_kept_for_nothing_is_found),
        cmocka_unit_test(the_corpus_is_quiet_without_steps_and_nearly_all_checked),
        cmocka_unit_test(what_the_reference_does_not_know_is_counted),
        cmocka_unit_test(a_root_that_is_dead_may_keep_its_loader),
        cmocka_unit_test(other_ways_of_working_are_quiet),
    };
    return cmocka_run_group_tests(alone, NULL, NULL) + cmocka_run_group_tests(racing, NULL, NULL) +
           cmocka_run_group_tests(others, NULL, NULL);
}
