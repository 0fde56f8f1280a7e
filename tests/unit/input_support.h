/* For tests that read, write and compare inputs. */
#ifndef TESTS_UNIT_INPUT_SUPPORT_H
#define TESTS_UNIT_INPUT_SUPPORT_H

#include "frontend/input/text.h"
#include "model/model.h"
#include "search/rng.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define FAST (&icfuzz_implementation)

static inline model *the_model(void) {
    static model *m;
    m = m != NULL ? m : model_create();
    return m;
}

static inline void parse_or_fail(input *in, const char *text, const ic_impl *impl) {
    input_error error;
    if (!text_parse(in, text, strlen(text), impl, &error)) {
        fail_msg("line %u: %s, in:\n%s", error.line, error.message, text);
    }
}

/* The caller frees the text. */
static inline char *printed(const input *in, const ic_impl *impl) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    assert_non_null(out);
    text_print(out, in, impl);
    assert_int_equal(fclose(out), 0);
    return text;
}

/* A file is read as the raw targets read it, except that a broken scenario fails the test. */
static inline void load_or_fail(input *in, const char *path) {
    static uint8_t bytes[TEXT_MAX_BYTES];
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    input_error error;
    if (!text_or_binary(in, bytes, size, FAST, &error)) {
        fail_msg("%s:%u: %s", path, error.line, error.message);
    }
}

/* The line that an expectation came from is left out. */
static inline void assert_same_input(const input *a, const input *b) {
    assert_memory_equal(&a->header, &b->header, sizeof a->header);
    assert_int_equal(a->count, b->count);
    assert_memory_equal(a->records, b->records, a->count * sizeof(record));
    assert_int_equal(a->expectation_count, b->expectation_count);
    for (size_t i = 0; i < a->expectation_count; i++) {
        assert_int_equal(a->expectations[i].after, b->expectations[i].after);
        assert_int_equal(a->expectations[i].kind, b->expectations[i].kind);
        assert_memory_equal(a->expectations[i].operands, b->expectations[i].operands, MAX_OPERANDS);
    }
}

static inline void fill_randomly(uint8_t *bytes, size_t size, rng *dice) {
    for (size_t i = 0; i < size; i++) {
        bytes[i] = (uint8_t)rng_next(dice);
    }
}

#endif
