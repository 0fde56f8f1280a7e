/* The text form: what it accepts, and what it says about the rest. */
#include "input_support.h"

#include <ctype.h>

enum {
    TEXT_ROOM = 4096
};

static input in;
static input again;

static const char clean[] = "icfuzz 1\n"
                            "stub_slots 2\n"
                            "unloading concurrent\n"
                            "compiler compile n10 C.v osr embeds_L2 no_code\n"
                            "m1 call n10 virtual2 D until code.call 3\n"
                            "expect site n10 virtual2 clean in_place\n"
                            "gc collect drop_L1 to_unlink\n"
                            "expect reached T12\n";

/* A way of saving a text. */
typedef struct variant {
    const char *start;
    const char *space;
    const char *line_end;
    uint32_t lines_per_line;
    bool upper_case;
    bool no_final_line_end;
} variant;

static const char *const starts[] = {"", "\xEF\xBB\xBF", " \t", "\xEF\xBB\xBF  "};
static const char *const spaces[] = {" ", "\t", "  \t "};
static const struct {
    const char *text;
    uint32_t lines;
} line_ends[] = {
    {"\n", 1},
    {"\r\n", 1},
    {"\r", 1},
    {" \t\n\t ", 1},
    {"\r\n \r\n\r\n", 3},
    {"# m0 leave\n", 1},
    {" # caf\xC3\xA9 \xFF\r\n# more\r\n", 2},
};
static const size_t variant_count = COUNT(starts) * COUNT(spaces) * COUNT(line_ends) * 4;

static variant nth_variant(size_t n) {
    variant v = {.upper_case = (n & 1) != 0, .no_final_line_end = (n & 2) != 0};
    n /= 4;
    v.start = starts[n % COUNT(starts)];
    n /= COUNT(starts);
    v.space = spaces[n % COUNT(spaces)];
    n /= COUNT(spaces);
    v.line_end = line_ends[n].text;
    v.lines_per_line = line_ends[n].lines;
    return v;
}

static void save_as(char *saved, const char *text, variant v) {
    char *at = stpcpy(saved, v.start);
    for (; *text != '\0'; text++) {
        if (*text == '\n') {
            at = stpcpy(at, text[1] == '\0' && v.no_final_line_end ? "" : v.line_end);
        } else if (*text == ' ') {
            at = stpcpy(at, v.space);
        } else {
            *at++ = (char)(v.upper_case ? toupper(*text) : *text);
        }
    }
    *at = '\0';
}

static input_error refusal_of(const char *text, size_t size) {
    input_error error;
    if (text_parse(&in, text, size, FAST, &error)) {
        fail_msg("this was accepted:\n%s", text);
    }
    return error;
}

static void assert_refusal(input_error error, uint32_t line, const char *phrase) {
    if (error.line != line || strstr(error.message, phrase) == NULL) {
        fail_msg("wanted line %u: ...%s...\ngot line %u: %s", line, phrase, error.line,
                 error.message);
    }
}

static void a_file_reads_the_same_however_it_was_saved(void **state) {
    (void)state;
    parse_or_fail(&again, clean, FAST);
    assert_int_equal(again.count, 3);
    assert_int_equal(again.expectation_count, 2);
    for (size_t n = 0; n < variant_count; n++) {
        char saved[TEXT_ROOM];
        variant v = nth_variant(n);
        save_as(saved, clean, v);
        assert_true(text_is_scenario(saved, strlen(saved)));
        parse_or_fail(&in, saved, FAST);
        assert_same_input(&in, &again);
        assert_int_equal(in.expectations[0].line, 1 + 5 * v.lines_per_line);
    }
}

static void an_error_has_its_line_however_the_file_was_saved(void **state) {
    (void)state;
    for (size_t n = 0; n < variant_count; n++) {
        char saved[TEXT_ROOM];
        variant v = nth_variant(n);
        save_as(saved, "icfuzz 1\nm0 leave\nm0 enter 77\n", v);
        assert_refusal(refusal_of(saved, strlen(saved)), 1 + 2 * v.lines_per_line, "found '77'");
    }
}

#define V1 "icfuzz 1\n"

static const struct {
    const char *text;
    uint32_t line;
    const char *expected;
    const char *found;
} mistakes[] = {
    {"", 1, "the line `icfuzz 1`", "the end of the file"},
    {"# only a comment\n\nm0 leave\n", 3, "the line `icfuzz 1`", "'m0'"},
    {"\xFF\xFEi", 1, "UTF-16", "'\\xff\\xfei'"},
    {"\xFE\xFF", 1, "UTF-16", "'\\xfe\\xff'"},
    {"icfuzz 3\n", 1, "format version 1 or 2", "'3'"},
    {"icfuzz\n1\n", 1, "format version 1", "the end of the line"},
    {"icfuzz 1 more\n", 1, "the end of the line", "'more'"},
    {V1 "stub_slots 0\n", 2, "a number from 1 to 8", "'0'"},
    {V1 "stub_slots 9\n", 2, "a number from 1 to 8", "'9'"},
    {V1 "stub_slots -1\n", 2, "a number from 1 to 8", "'-1'"},
    {V1 "stub_slots 4294967297\n", 2, "a number from 1 to 8", "'4294967297'"},
    {V1 "unloading zgc\n", 2, "`concurrent` or `stop_the_world`", "'zgc'"},
    {V1 "osr_shortcut yes\n", 2, "`on` or `off`", "'yes'"},
    {V1 "reuse_code", 2, "`on` or `off`", "the end of the file"},
    {V1 "reuse_code on\nreuse_code on\n", 3, "each setting once", "'reuse_code'"},
    {V1 "m0 leave\nstub_slots 2\n", 3, "before the first record", "'stub_slots'"},
    {V1 "m3 leave\n", 2, "or a setting", "'m3'"},
    {V1 "m0 leave\n// note\n", 3, "or a comment", "'//'"},
    {V1 "m0 jump\n", 2, "an operation", "'jump'"},
    {V1 "m0\n", 2, "an operation", "the end of the line"},
    {V1 "m0 sweep\n", 2, "thread m0 rather than one for sweeper", "'sweep'"},
    {V1 "gc call n0 virtual A\n", 2, "thread gc rather than one for m0, m1 or m2", "'call'"},
    {V1 "m0 call n16 virtual A\n", 2, "an nmethod (n0, n1 ... n15)", "'n16'"},
    {V1 "m0 call n0 virt A\n", 2, "a site", "'virt'"},
    {V1 "m0 call n0 virtual G\n", 2, "a class", "'G'"},
    {V1 "m0 call n0 static # A\n", 2, "a class", "the end of the line"},
    {V1 "m0 redefine B.i\n", 2, "a method", "'B.i'"},
    {V1 "compiler compile n0 A.v embeds_L1 osr\n", 2, "the end of the line", "'osr'"},
    {V1 "sweeper sweep x5\n", 2, "the end of the line", "'x5'"},
    {V1 "m0 resume no_heap\n", 2, "the end of the line", "'no_heap'"},
    {V1 "m0 leave until nowhere\n", 2, "the name of a point", "'nowhere'"},
    {V1 "m0 leave until any 0\n", 2, "from 1 to 256", "'0'"},
    {V1 "m0 leave until any 257\n", 2, "from 1 to 256", "'257'"},
    {V1 "expect luck\n", 2, "what to expect", "'luck'"},
    {V1 "expect holders 256\n", 2, "a number from 0 to 255", "'256'"},
    {V1 "expect reached T14\n", 2, "an event", "'T14'"},
    {V1 "m0 \x1b[2J%s\n", 2, "an operation", "'\\x1b[2J%s'"},
    {V1 "m0\xC2\xA0leave\n", 2, "a thread", "'m0\\xc2\\xa0leave'"},
    {V1 "m0 0123456789012345678901234567890123456789x\n", 2, "an operation",
     "'0123456789012345678901234567890123456789...'"},
};

static void each_mistake_gets_its_line_and_word(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT(mistakes); i++) {
        input_error error = refusal_of(mistakes[i].text, strlen(mistakes[i].text));
        assert_refusal(error, mistakes[i].line, mistakes[i].expected);
        assert_string_equal(strstr(error.message, ", found ") + strlen(", found "),
                            mistakes[i].found);
    }
    static const char with_null[] = V1 "m0 leave\0\n";
    assert_refusal(refusal_of(with_null, sizeof with_null - 1), 2, "found 'leave\\x00'");
}

static void assert_limit(const char *line, size_t most, uint32_t line_past, const char *phrase) {
    static char text[TEXT_MAX_BYTES + TEXT_ROOM];
    char *at = stpcpy(text, V1);
    for (size_t i = 0; i < most; i++) {
        at = stpcpy(at, line);
    }
    parse_or_fail(&in, text, FAST);
    stpcpy(at, line);
    assert_refusal(refusal_of(text, strlen(text)), line_past, phrase);
}

static void text_past_a_limit_is_refused(void **state) {
    (void)state;
    assert_limit("m0 leave\n", 1024, 1026, "at most 1024 records");
    assert_limit("expect stubs 0\n", 1024, 1026, "at most 1024 expectations");
    assert_limit("#", (1 << 20) - strlen(V1), 1, "at most 1048576 bytes");
}

static void add_random_expectations(input *to, rng *dice) {
    for (size_t after = 0; after <= to->count; after += rng_below(dice, 3)) {
        expectation e = {.after = (uint16_t)after, .kind = rng_byte(dice, EXPECTATION_KINDS)};
        form shape = vocabulary_expectation(e.kind);
        for (size_t i = 0; i < MAX_OPERANDS; i++) {
            e.operands[i] = rng_byte(dice, shape.limits[i]);
        }
        to->expectations[to->expectation_count++] = e;
    }
}

static void printing_then_parsing_changes_nothing(void **state) {
    (void)state;
    ic_impl impl = *FAST;
    impl.own_ops[1] = (ic_own_op){.name = "own", .limits = {3, 255}};
    rng dice = {1};
    for (size_t round = 0; round < 500; round++) {
        uint8_t bytes[200];
        fill_randomly(bytes, sizeof bytes, &dice);
        input_decode(&in, bytes, rng_below(&dice, sizeof bytes), &impl);
        add_random_expectations(&in, &dice);
        char *text = printed(&in, &impl);
        parse_or_fail(&again, text, &impl);
        free(text);
        assert_same_input(&in, &again);
    }
}

static void an_engine_gets_a_scenario_or_else_a_binary_input(void **state) {
    (void)state;
    static const struct {
        const char *bytes;
        bool is_scenario;
        bool quiet;
    } cases[] = {
        {"# a comment\n" V1 "m0 leave\n", true, true},
        {V1 "m0 leave\nm0 jump\n", false, false},
        {"icfuzzy bytes of no account", false, true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const uint8_t *bytes = (const uint8_t *)cases[i].bytes;
        size_t size = strlen(cases[i].bytes);
        input_error error;
        assert_int_equal(text_or_binary(&in, bytes, size, FAST, &error), cases[i].quiet);
        if (cases[i].is_scenario) {
            parse_or_fail(&again, cases[i].bytes, FAST);
        } else {
            input_decode(&again, bytes, size, FAST);
        }
        assert_same_input(&in, &again);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(an_error_has_its_line_however_the_file_was_saved),
        cmocka_unit_test(each_mistake_gets_its_line_and_word),
        cmocka_unit_test(text_past_a_limit_is_refused),
        cmocka_unit_test(printing_then_parsing_changes_nothing),
        cmocka_unit_test(an_engine_gets_a_scenario_or_else_a_binary_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
