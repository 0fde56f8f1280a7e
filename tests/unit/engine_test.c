/* What the engine does for any implementation: it makes the accesses, tells of them, keeps its
 * addresses, and can leave a run at a finding. */
#include "child_support.h"

#include "engine/address_map.h"
#include "engine/journal.h"

#include <icfuzz/hooks.h>

enum {
    POINT = 255,
    ABANDONED_RUNS = 50,
};

static input in;
static ic_impl impl;

static void use_own_operation(ic_operation *run, const char *script) {
    impl = *FAST;
    impl.own_ops[0] = (ic_own_op){.name = "act", .run = run};
    parse_or_fail(&in, script, &impl);
}

#define TRY_ATOMICS(type)                                                               \
    do {                                                                                \
        type cells[3] = {1, (type) - 2, 3};                                             \
        type expected = 9;                                                              \
        assert_true(IC_LOAD(POINT, &cells[1], ACQUIRE) == (type) - 2);                  \
        assert_true(IC_FETCH_ADD(POINT, &cells[1], 3, ACQ_REL) == (type) - 2);          \
        assert_true(IC_FETCH_SUB(POINT, &cells[1], 2, RELAXED) == 1);                   \
        assert_true(IC_EXCHANGE(POINT, &cells[1], 4, SEQ_CST) == (type) - 1);           \
        assert_true(IC_FETCH_OR(POINT, &cells[1], 6, RELEASE) == 4);                    \
        assert_false(IC_CAS(POINT, &cells[1], &expected, 7, ACQ_REL, ACQUIRE));         \
        assert_true(expected == 6 && cells[1] == 6);                                    \
        assert_true(IC_CAS(POINT, &cells[1], &expected, (type) - 7, ACQ_REL, ACQUIRE)); \
        expected = (type) - 7;                                                          \
        assert_true(IC_CAS(POINT, &cells[1], &expected, 8, ACQ_REL, ACQUIRE));          \
        IC_STORE(POINT, &cells[1], (type) - 5, RELEASE);                                \
        assert_true(cells[0] == 1 && cells[1] == (type) - 5 && cells[2] == 3);          \
    } while (0)

static ic_result try_each_width(void *vm, const ic_op *op) {
    TRY_ATOMICS(int8_t);
    TRY_ATOMICS(uint16_t);
    TRY_ATOMICS(int32_t);
    TRY_ATOMICS(uint64_t);
    const void *pointer = vm;
    assert_ptr_equal(IC_EXCHANGE(POINT, &pointer, op, RELAXED), vm);
    assert_ptr_equal(pointer, op);
    return (ic_result){.status = IC_DONE};
}

static void atomics_mean_what_c11_says(void **state) {
    (void)state;
    use_own_operation(try_each_width, "icfuzz 1\nm0 act\n");
    model_run(the_model(), &in, &(run_options){.impl = &impl});
}

static ic_result touch_a_block(void *vm, const ic_op *op) {
    (void)vm;
    (void)op;
    uint32_t *cell = ic_alloc(2 * sizeof *cell, "pair");
    IC_STORE(POINT, &cell[1], 5, RELAXED);
    IC_FETCH_SUB(POINT, &cell[1], 6, RELAXED);
    ic_access(POINT, cell, sizeof *cell, IC_ACCESS_WRITE);
    *cell = 7;
    IC_LOAD(POINT, cell, RELAXED);
    ic_free(POINT, cell);
    return (ic_result){.status = IC_DONE};
}

static void the_journal_has_each_access_with_its_values(void **state) {
    (void)state;
    static const struct {
        unsigned kind;
        uint64_t offset, before, value;
    } wanted[] = {{EVENT_STORE, 4, 0, 5},
                  {EVENT_UPDATE, 4, 5, UINT32_MAX},
                  {EVENT_STORE, 0, 0, 7},
                  {EVENT_LOAD, 0, 7, 7},
                  {EVENT_FREE, 0, 0, 0}};
    run_journal *journal = malloc(JOURNAL_BYTES);
    use_own_operation(touch_a_block, "icfuzz 1\nm1 act\n");
    model_run(the_model(), &in, &(run_options){.impl = &impl, .journal = journal});
    uint64_t block = 0;
    size_t seen = 0;
    for (const journal_entry *e = NULL; (e = journal_next(journal, e)) != NULL;) {
        if (e->kind == EVENT_ALLOCATE && strcmp(journal_text(e, 1), "pair #1") == 0) {
            block = e->address;
        } else if (block != 0 && e->address - block < 2 * sizeof(uint32_t)) {
            assert_true(seen < COUNT(wanted));
            assert_int_equal(e->kind, wanted[seen].kind);
            assert_int_equal(e->address - block, wanted[seen].offset);
            assert_int_equal(e->before, wanted[seen].before);
            assert_int_equal(e->value, wanted[seen++].value);
            assert_true(e->thread == THREAD_M1 && e->record == 1 && e->point == POINT);
            assert_in_range(e->pc, (uintptr_t)touch_a_block, (uintptr_t)touch_a_block + 4096);
        }
    }
    assert_int_equal(seen, COUNT(wanted));
    free(journal);
}

static void *create_at_fixed_addresses(const ic_config *config, const ic_host *host) {
    assert_in_range((uintptr_t)config, HOST_ADDRESS, ADDRESS_OF_AREA(6));
    assert_in_range((uintptr_t)host, HOST_ADDRESS, ADDRESS_OF_AREA(6));
    return FAST->create(config, host);
}

static ic_result call_at_fixed_addresses(void *vm, const ic_op *op) {
    assert_int_equal((uintptr_t)vm, 0x551010000000);
    assert_in_range((uintptr_t)op->receiver->klass, HEAP_ADDRESS, CODE_ADDRESS);
    assert_in_range((uintptr_t)op->sites, HOST_ADDRESS, ADDRESS_OF_AREA(6));
    assert_in_range((uintptr_t)op->receiver->klass->vtable[0]->from_compiled_entry, CODE_ADDRESS,
                    WRITABLE_CODE_ADDRESS);
    return FAST->operations[IC_OP_CALL](vm, op);
}

static void what_an_implementation_sees_is_at_fixed_addresses(void **state) {
    (void)state;
    use_own_operation(
        touch_a_block,
        "icfuzz 1\ncompiler compile n0 A.s\nm0 call n0 virtual A\nexpect ran m0 A.v interpreted\n");
    impl.create = create_at_fixed_addresses;
    impl.operations[IC_OP_CALL] = call_at_fixed_addresses;
    model_run(the_model(), &in, &(run_options){.impl = &impl, .target = RUN_INTERLEAVED});
}

static ic_result free_twice(void *vm, const ic_op *op) {
    (void)vm;
    (void)op;
    void *block = ic_alloc(1, "thing");
    ic_free(POINT, block);
    ic_free(POINT, block);
    return (ic_result){.status = IC_DONE};
}

#define BUSY                                                                                       \
    "icfuzz 1\ncompiler compile n0 A.s\nm0 call n0 virtual A until code.call\nm1 safepoint until " \
    "any 9\n"

static void survive_and_go_on(const void *target) {
    static const char *const failing[][2] = {
        {BUSY "m2 act\n", "safety:thing-freed-twice"},
        {"icfuzz 1\nexpect holders 1\n", "safety:expectation"}};
    run_options options = {.impl = &impl,
                           .target = *(const run_target *)target,
                           .oracle = ORACLE_ALL,
                           .survives_findings = true};
    use_own_operation(free_twice, BUSY);
    uint64_t hash = model_run(the_model(), &in, &options).trace_hash;
    for (size_t i = 0; i < ABANDONED_RUNS; i++) {
        use_own_operation(free_twice,
                          i % 3 == 2 ? BUSY "m2 resume\nexpect holders 99\n" : failing[i % 3][0]);
        run_outcome failed = model_run(the_model(), &in, &options);
        use_own_operation(free_twice, BUSY);
        bool named = i % 3 == 2 ? (failed.signature != NULL) == (options.target != RUN_SEQUENTIAL)
                                : failed.signature != NULL &&
                                      strcmp(failed.signature, failing[i % 3][1]) == 0;
        run_outcome next = model_run(the_model(), &in, &options);
        if (!named || next.signature != NULL || next.trace_hash != hash) {
            _exit(1);
        }
    }
}

static void an_abandoned_run_leaves_nothing_behind(void **state) {
    (void)state;
    static char output[OUTPUT_ROOM];
    for (run_target target = RUN_SEQUENTIAL; target <= RUN_INTERLEAVED; target++) {
        assert_int_equal(capture_child(survive_and_go_on, &target, output), 0);
    }
}

static void a_report_replays_as_pasted(void **state) {
    (void)state;
    static input pasted;
    use_own_operation(free_twice, BUSY "m2 act\n");
    const char *report =
        run_script(strchr(BUSY "m2 act\n", '\n'), (run_options){.impl = &impl})->output;
    const char *starts[] = {report, strstr(report, "input:"), strstr(report, "icfuzz 1")};
    for (size_t i = 0; i < COUNT(starts); i++) {
        assert_true(text_is_scenario(starts[i], strlen(starts[i])));
        parse_or_fail(&pasted, starts[i], &impl);
        assert_same_input(&pasted, &in);
    }
    static char twice[2 * OUTPUT_ROOM];
    input_error error;
    snprintf(twice, sizeof twice, "%s%s", report, report);
    assert_false(text_parse(&pasted, twice, strlen(twice), &impl, &error));
    assert_non_null(strstr(error.message, "one report to a file"));
}

/* The tests with a child come first, since it would share the code memory of its parent's model. */
int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_abandoned_run_leaves_nothing_behind),
        cmocka_unit_test(a_report_replays_as_pasted),
        cmocka_unit_test(atomics_mean_what_c11_says),
        cmocka_unit_test(the_journal_has_each_access_with_its_values),
        cmocka_unit_test(what_an_implementation_sees_is_at_fixed_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
