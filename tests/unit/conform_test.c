/* Mutates real traces line by line, and checks hand-written ones for what those do not contain.
 * Traces named on the command line are mutated instead of the two in tests/traces. */
#include "model/conform/conform.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
    MAX_LINES = 25000,
    MAX_WORDS = 12,
    WORD_BYTES = 48,
    EVENT = 2, /* the positions of words in a line */
    SUBJECT = 3,
    IC_SITE = 4,
    IC_BEFORE = 5,
    IC_AFTER = 6,
    IC_HOW = 7,
    IC_OWNER = 8,
    IC_IN_USE = 10,
    SITE_OWNER = 4,
    NEW_STATE = 5,
    FLUSH_REFS = 6,
};

static const char *const *trace_paths = (const char *const[]){
    SOURCE_DIR "/tests/traces/g1.trace", SOURCE_DIR "/tests/traces/zgc.trace", NULL};

typedef struct trace_line {
    size_t start, end; /* in the text, without the newline */
    char words[MAX_WORDS][WORD_BYTES];
} trace_line;

typedef struct sample {
    const char *path;
    char text[1 << 20];
    size_t size;
    trace_line *lines;
    size_t line_count;
    size_t mutants, survivors;
} sample;

typedef struct outcome {
    int status;
    char output[2048];
} outcome;

static outcome check_bytes(const char *text, size_t size) {
    outcome result = {0};
    FILE *out = fmemopen(result.output, sizeof result.output - 1, "w");
    assert_non_null(out);
    result.status = conform_text("T", text, size, out, out);
    fclose(out);
    return result;
}

static outcome check(const char *text) {
    return check_bytes(text, strlen(text));
}

static void split_words(const char *text, trace_line *line) {
    size_t at = line->start;
    for (int word = 0; word < MAX_WORDS && at < line->end; word++) {
        size_t length = strcspn(text + at, " \n");
        snprintf(line->words[word], WORD_BYTES, "%.*s", (int)length, text + at);
        at += length + 1;
    }
}

static sample *load(const char *path) {
    sample *trace = calloc(1, sizeof *trace);
    FILE *file = fopen(path, "rb");
    if (!trace || !file) {
        abort();
    }
    trace->path = path;
    trace->size = fread(trace->text, 1, sizeof trace->text - 1, file);
    assert_true(feof(file));
    fclose(file);
    trace->lines = calloc(MAX_LINES, sizeof(trace_line));
    for (size_t at = 0; at < trace->size;) {
        assert_true(trace->line_count < MAX_LINES);
        trace_line *line = &trace->lines[trace->line_count++];
        line->start = at;
        line->end = at + strcspn(trace->text + at, "\n");
        split_words(trace->text, line);
        at = line->end + 1;
    }
    return trace;
}

static void unload(sample *trace) {
    free(trace->lines);
    free(trace);
}

static bool is(const trace_line *line, const char *event) {
    return strncmp(line->words[EVENT], event, strlen(event)) == 0;
}

static bool is_ic(const trace_line *line) {
    return strcmp(line->words[EVENT], "ic") == 0;
}

/* Most mutants are caught on their own line, so the rest of the trace is only added if need be. */
static void expect_mismatch(sample *trace, const trace_line *line, const char *replacement) {
    static char mutant[sizeof trace->text + (size_t)MAX_WORDS * WORD_BYTES];
    memcpy(mutant, trace->text, line->start);
    size_t size = (size_t)(stpcpy(mutant + line->start, replacement) - mutant);
    memcpy(mutant + size, trace->text + line->end, trace->size - line->end);
    trace->mutants++;
    if (check_bytes(mutant, size).status != CONFORM_MISMATCH &&
        check_bytes(mutant, size + trace->size - line->end).status != CONFORM_MISMATCH) {
        trace->survivors++;
        print_error("%s:%td: not caught: '%s'\n", trace->path, line - trace->lines + 1,
                    replacement);
    }
}

static void change_word(sample *trace, const trace_line *line, int position, const char *word) {
    if (strcmp(line->words[position], word) == 0) {
        return;
    }
    char text[MAX_WORDS * (WORD_BYTES + 1) + 1];
    char *end = text;
    for (int i = 0; i < MAX_WORDS; i++) {
        end = stpcpy(stpcpy(end, i == position ? word : line->words[i]), " ");
    }
    expect_mismatch(trace, line, text);
}

static void mutate_traces(void (*mutate)(sample *trace, const trace_line *line), size_t at_least) {
    size_t mutants = 0;
    size_t survivors = 0;
    for (const char *const *path = trace_paths; *path; path++) {
        sample *trace = load(*path);
        assert_int_equal(check(trace->text).status, CONFORM_AGREES);
        for (size_t i = 0; i < trace->line_count; i++) {
            mutate(trace, &trace->lines[i]);
        }
        mutants += trace->mutants;
        survivors += trace->survivors;
        unload(trace);
    }
    print_message("%zu mutants\n", mutants);
    assert_int_equal(survivors, 0);
    assert_true(mutants >= at_least);
}

static const char *owner_of(const sample *trace, const char *site) {
    const trace_line *line = trace->lines;
    while (!is(line, "site") || strcmp(line->words[SUBJECT], site) != 0) {
        line++;
    }
    return line->words[SITE_OWNER];
}

static bool caches(const char *state, const char *holder) {
    const char *value = strchr(state, '/') + 1;
    return strcspn(value, "@") == strlen(holder) && strncmp(value, holder, strlen(holder)) == 0;
}

static bool concerns(const trace_line *line, const char *id) {
    if (is_ic(line)) {
        return strcmp(line->words[IC_SITE], id) == 0 || caches(line->words[IC_BEFORE], id) ||
               caches(line->words[IC_AFTER], id);
    }
    return (is(line, "holder_") || is(line, "nm_state") || is(line, "nm_flush")) &&
           strcmp(line->words[SUBJECT], id) == 0;
}

static void delete_if_mentioned_later(sample *trace, const trace_line *line) {
    if (!is_ic(line) && !is(line, "holder_") && !is(line, "nm_state")) {
        return;
    }
    const char *id = line->words[is_ic(line) ? IC_SITE : SUBJECT];
    const char *owner = is_ic(line) ? owner_of(trace, id) : id;
    for (const trace_line *later = line + 1; later < trace->lines + trace->line_count; later++) {
        if (concerns(later, id) || (is(later, "nm_flush") && concerns(later, owner))) {
            expect_mismatch(trace, line, "");
            return;
        }
    }
}

static void change_how(sample *trace, const trace_line *line) {
    static const char *const HOWS[] = {"inplace", "stub", "fail"};
    for (size_t i = 0; is_ic(line) && i < COUNT(HOWS); i++) {
        change_word(trace, line, IC_HOW, HOWS[i]);
    }
}

/* To each other kind of target, with a value that suits it. */
static void change_kind(sample *trace, const trace_line *line, int position) {
    static const char *const STATES[][2] = {
        {"clean/-1", "clean/0"},       {"mono:n1/k1", "mono:n1/k1"},   {"interp/h1", "interp/h1"},
        {"vtable:5/-1", "vtable:5/0"}, {"itable:0/h1", "itable:0/h1"},
    };
    const char *state = line->words[position];
    const char *stub = state + strcspn(state, "@");
    for (size_t i = 0; i < COUNT(STATES); i++) {
        char changed[2 * WORD_BYTES];
        snprintf(changed, sizeof changed, "%s%s", STATES[i][*stub != 0], stub);
        if (strncmp(changed, state, 2) != 0) {
            change_word(trace, line, position, changed);
        }
    }
}

static void change_before(sample *trace, const trace_line *line) {
    if (is_ic(line)) {
        const char *state = line->words[IC_BEFORE];
        const char *stub = state + strcspn(state, "@");
        char changed[2 * WORD_BYTES];
        change_kind(trace, line, IC_BEFORE);
        snprintf(changed, sizeof changed, "%.*s%s", (int)(stub - state), state, *stub ? "" : "@b1");
        change_word(trace, line, IC_BEFORE, changed);
        snprintf(changed, sizeof changed, "%.*s/k2%s", (int)strcspn(state, "/"), state, stub);
        change_word(trace, line, IC_BEFORE, changed);
    }
}

static void change_after(sample *trace, const trace_line *line) {
    if (is_ic(line)) {
        change_kind(trace, line, IC_AFTER);
    }
}

static void change_in_use(sample *trace, const trace_line *line) {
    if (is_ic(line) && line->words[IC_IN_USE][0]) {
        change_word(trace, line, IC_IN_USE, "in_use=0");
        change_word(trace, line, IC_IN_USE, "in_use=1");
    }
}

static void change_owner_state(sample *trace, const trace_line *line) {
    if (is_ic(line)) {
        change_word(trace, line, IC_OWNER, line->words[IC_OWNER][0] == 'i' ? "zombie" : "in_use");
    }
}

static void change_queued_holder(sample *trace, const trace_line *line) {
    for (long step = -1; is(line, "holder_queue") && step <= 1; step += 2) {
        char holder[WORD_BYTES];
        snprintf(holder, sizeof holder, "h%ld", strtol(line->words[SUBJECT] + 1, NULL, 10) + step);
        change_word(trace, line, SUBJECT, holder);
    }
}

static void change_new_state(sample *trace, const trace_line *line) {
    static const char *const STATES[] = {"not_installed", "in_use",   "not_used",
                                         "not_entrant",   "unloaded", "zombie"};
    for (size_t i = 0; is(line, "nm_state") && i < COUNT(STATES); i++) {
        change_word(trace, line, NEW_STATE, STATES[i]);
    }
}

static void change_refs(sample *trace, const trace_line *line) {
    if (is(line, "nm_flush")) {
        change_word(trace, line, FLUSH_REFS, "refs=1");
        change_word(trace, line, FLUSH_REFS - 1, "dirty=1");
    }
}

#define MUTATION_TEST(name, mutate, at_least) \
    static void name(void **state) {          \
        (void)state;                          \
        mutate_traces(mutate, at_least);      \
    }
MUTATION_TEST(a_deleted_line_is_caught, delete_if_mentioned_later, 400)
MUTATION_TEST(a_changed_how_is_caught, change_how, 400)
MUTATION_TEST(a_changed_before_is_caught, change_before, 1000)
MUTATION_TEST(a_changed_kind_of_after_is_caught, change_after, 1000)
MUTATION_TEST(a_changed_in_use_is_caught, change_in_use, 50)
MUTATION_TEST(a_changed_owner_state_is_caught, change_owner_state, 200)
MUTATION_TEST(a_changed_queued_holder_is_caught, change_queued_holder, 20)
MUTATION_TEST(a_changed_new_state_is_caught, change_new_state, 500)
MUTATION_TEST(a_changed_flush_is_caught, change_refs, 10)

static void a_trace_may_be_cut_after_any_line(void **state) {
    (void)state;
    for (const char *const *path = trace_paths; *path; path++) {
        sample *trace = load(*path);
        bool begun = false;
        for (size_t i = 0; i < trace->line_count; i++) {
            outcome cut = check_bytes(trace->text, trace->lines[i].end);
            bool empty = strstr(cut.output, "no events to check") != NULL;
            begun |= !empty;
            assert_int_equal(cut.status, begun ? CONFORM_AGREES : CONFORM_BAD_INPUT);
        }
        assert_true(begun);
        unload(trace);
    }
}

/* Lines 1 to 15: n1 has s1, n2 has s2, and both sites are monomorphic to n3. */
#define START(flags)                                                  \
    "# ictrace 1\n# java " flags "\n"                                 \
    "t1 - thread main\n"                                              \
    "t1 - nm_new n1 not_installed cid=1 tier=1 osr=0 A.a\n"           \
    "t1 - site s1 n1 clean/-1\n"                                      \
    "t1 - nm_state n1 not_installed in_use\n"                         \
    "t1 - nm_new n2 not_installed cid=2 tier=1 osr=1 A.b\n"           \
    "t1 - site s2 n2 clean/-1\n"                                      \
    "t1 - nm_state n2 not_installed in_use\n"                         \
    "t1 - nm_new n3 not_installed cid=3 tier=1 osr=0 A.c\n"           \
    "t1 - nm_state n3 not_installed in_use\n"                         \
    "t1 - klass k1 A\n"                                               \
    "t1 - ic mono s1 clean/-1 mono:n3/k1 inplace in_use by=resolve\n" \
    "t1 - ic mono s2 clean/-1 mono:n3/k1 inplace in_use by=resolve\n" \
    "t2 - thread Sweeper_thread\n"
#define ONE_SLOT "-XX:InlineCacheBufferSize=128"
#define S1_FAILS "t1 - ic mega s1 mono:n3/k1 mono:n3/k1 fail in_use by=miss\n"
#define S1_CLEANED(by) "t1 - ic clean s1 mono:n3/k1 clean/0@b1 stub in_use by=" by " in_use=1\n"
#define S2_TAKES_A_SLOT "t2 - ic mega s2 mono:n3/k1 vtable:5/0@b2 stub in_use by=miss\n"
#define REFILL "t1 - icbuf_refill\nt1 S sp_begin ICBufferFull\n"
#define NEWER_STUB_FIRST                                                             \
    S1_CLEANED("reresolve")                                                          \
    S2_TAKES_A_SLOT "t1 S sp_begin Cleanup\nt1 S icbuf_update stubs=2 pending=0\n"   \
                    "t1 S ic finalize s2 vtable:5/0@b2 vtable:5/-1 inplace in_use\n" \
                    "t1 S ic finalize s1 clean/0@b1 clean/-1 inplace in_use\n"
#define CLEAR_ICS "t1 S sp_begin ClearICs\nt1 S icbuf_update stubs=0 pending=0\n"
#define CLEAR(site) \
    "t1 S ic clean " site " mono:n3/k1 clean/-1 inplace in_use by=clearall in_use=1\n"
#define OSR_RETIRES "t1 - nm_state n2 in_use not_entrant\nt2 - sweep 1\n"
#define OSR_DIES "t2 - nm_state n2 not_entrant zombie\n"
#define N3_RETIRES "t1 - nm_patch n3 in_use\nt1 - nm_state n3 in_use not_entrant\n"

typedef struct example {
    const char *text;
    int status;
    const char *output; /* part of it */
} example;

static void check_examples(const example *examples, size_t count) {
    for (size_t i = 0; i < count; i++) {
        outcome result = check(examples[i].text);
        if (result.status != examples[i].status || !strstr(result.output, examples[i].output)) {
            fail_msg("example %zu gave %d: %s", i, result.status, result.output);
        }
    }
}

static void only_orders_that_the_trace_permits_are_accepted(void **state) {
    (void)state;
    static const example EXAMPLES[] = {
        {START("-XX:+UseZGC " ONE_SLOT) S1_FAILS S2_TAKES_A_SLOT REFILL, 0, "agrees"},
        {START("-XX:+UseShenandoahGC " ONE_SLOT) S1_FAILS S2_TAKES_A_SLOT REFILL, 0, "agrees"},
        {START(ONE_SLOT) S1_FAILS S2_TAKES_A_SLOT REFILL, 1, "T:16: mismatch: how the site is"},
        {START("-XX:+UseZGC " ONE_SLOT) S1_FAILS REFILL, 1, "expected: stub\n  observed: fail"},
        {START("-XX:+UseZGC") S1_FAILS S2_TAKES_A_SLOT REFILL, 1, "T:16: "},
        {START("-XX:+UseZGC") NEWER_STUB_FIRST, 0, "agrees"},
        {START("-XX:+UseZGC -XX:-UseZGC") NEWER_STUB_FIRST, 1, "T:21: mismatch: the order"},
    };
    check_examples(EXAMPLES, COUNT(EXAMPLES));
}

static void rules_that_the_real_traces_do_not_reach(void **state) {
    (void)state;
    static const example EXAMPLES[] = {
        {START("") S1_FAILS S1_CLEANED("miss"), 0, "agrees"}, /* T7 */
        {START("") S1_CLEANED("miss"), 1, "expected: mega"},
        {START("") S1_CLEANED("cleanup"), 1, "invariant 19"},
        {START("") N3_RETIRES S1_CLEANED("cleanup"), 0, "agrees"},
        {START("") "t1 - klass_unload k1\n" S1_CLEANED("cleanup"), 0, "agrees"},
        {START("") N3_RETIRES "t2 - sweep 1\nt2 - sweep 2\n", 1, "2 leading to n3"},
        {START("") CLEAR_ICS CLEAR("s1") CLEAR("s2") "t1 S sp_end\n", 0, "agrees"},
        {START("") CLEAR_ICS CLEAR("s1") "t1 S sp_end\n", 1, "clean-all"},
        {START("") OSR_RETIRES "t2 - sweep 2\n" OSR_DIES, 0, "agrees"},
        {START("") OSR_RETIRES OSR_DIES, 1, "stack mark 0, pass 1"},
        {START("") OSR_RETIRES "t1 - nm_on_stack n2 not_entrant\nt2 - sweep 2\n" OSR_DIES, 1,
         "stack mark 2, pass 2"},
        {START("") "t1 - nm_patch n2 in_use\n", 1, "expected: left alone"},
        {START("") "t1 - nm_flush n3 in_use dirty=0 refs=2\n", 1, "T:16: "},
        {START("") "t1 - icbuf_refill\n", 1, "the cause of a refill"},
        {START(ONE_SLOT) S2_TAKES_A_SLOT S1_FAILS S1_FAILS, 1, "invariant 17"},
    };
    check_examples(EXAMPLES, COUNT(EXAMPLES));
}

static void a_malformed_trace_names_its_line(void **state) {
    (void)state;
    static const example EXAMPLES[] = {
        {"", 2, "T:1: malformed trace: expected the header"},
        {"\nt1 - thread main\n", 2, "T:2: malformed trace: expected the header"},
        {"# ictrace 2\n", 2, "version 1, found '2'"},
        {"\x1f\x8b\x08", 2, "compressed"},
        {START("") START(""), 2, "T:16: malformed trace: expected one trace to a file"},
        {START("-XX:InlineCacheBufferSize=lots"), 2, "T:2: "},
        {START("-XX:InlineCacheBufferSize=4g"), 2, "T:2: "},
        {START("-XX:InlineCacheBufferSize=1k"), 0, "stub slots: 15;"},
        {START("-XX:InlineCacheBufferSize=0x100"), 0, "stub slots: 3;"},
        {START("") "t1 - explode\n", 2, "T:16: malformed trace: expected an event"},
        {START("") "t1 - ic mono s1 clean/-1 mono:n3", 2, "found 'mono:n3'"},
        {START("") "t1 - sweep\n", 2, "found nothing"},
        {START("") "t1 - sweep 4294967296\n", 2, "found '4294967296'"},
        {START("") "t1 - sweep 1 2\n", 2, "the end of the line"},
        {START("") "t1 - holder_queue k1\n", 2, "a holder such as h1"},
    };
    check_examples(EXAMPLES, COUNT(EXAMPLES));
}

static void the_way_a_file_was_saved_does_not_matter(void **state) {
    (void)state;
    static const char *const NEWLINES[] = {"\r\n", "\r", " \t\n\n"};
    static const char CLEAN[] = START(ONE_SLOT) S2_TAKES_A_SLOT S1_FAILS REFILL;
    outcome expected = check(CLEAN);
    assert_int_equal(expected.status, CONFORM_AGREES);
    for (size_t i = 0; i < COUNT(NEWLINES); i++) {
        char text[4 * sizeof CLEAN];
        char *end = stpcpy(text, "\xEF\xBB\xBF");
        for (const char *at = CLEAN; at[1]; at++) {
            end = stpcpy(end, *at == '\n' ? NEWLINES[i] : *at == ' ' ? "\t " : (char[]){*at, 0});
        }
        assert_string_equal(check(text).output, expected.output);
    }
}

int main(int argc, char **argv) {
    if (argc > 1) {
        trace_paths = (const char *const *)&argv[1];
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deleted_line_is_caught),
        cmocka_unit_test(a_changed_how_is_caught),
        cmocka_unit_test(a_changed_before_is_caught),
        cmocka_unit_test(a_changed_kind_of_after_is_caught),
        cmocka_unit_test(a_changed_in_use_is_caught),
        cmocka_unit_test(a_changed_owner_state_is_caught),
        cmocka_unit_test(a_changed_queued_holder_is_caught),
        cmocka_unit_test(a_changed_new_state_is_caught),
        cmocka_unit_test(a_changed_flush_is_caught),
        cmocka_unit_test(a_trace_may_be_cut_after_any_line),
        cmocka_unit_test(only_orders_that_the_trace_permits_are_accepted),
        cmocka_unit_test(rules_that_the_real_traces_do_not_reach),
        cmocka_unit_test(a_malformed_trace_names_its_line),
        cmocka_unit_test(the_way_a_file_was_saved_does_not_matter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
