/* The text form of an input: a scenario. */
#ifndef HARNESS_FRONTEND_INPUT_TEXT_H
#define HARNESS_FRONTEND_INPUT_TEXT_H

#include "frontend/input/input.h"

#include <stdio.h>

enum {
    TEXT_VERSION = 1,
    TEXT_MAX_BYTES = 1 << 20,
};

typedef struct text_error {
    uint32_t line;
    char message[400]; /* quotes the offending word, with unprintable bytes escaped */
} text_error;

/* Whether the first word, past a byte-order mark and comments, is that of the version line. */
bool text_is_scenario(const char *text, size_t size);
bool text_parse(input *in, const char *text, size_t size, const ic_impl *impl, text_error *error);

void text_print(FILE *out, const input *in, const ic_impl *impl);
/* Neither ends the line. */
void text_print_record(FILE *out, const record *r, const ic_impl *impl);
void text_print_expectation(FILE *out, const expectation *e);

/* What an engine's bytes mean: a scenario if they parse as one, and otherwise a binary input.
 * Returns false, with the error, if they began like a scenario but had to be read as binary. */
bool text_or_binary(input *in, const uint8_t *bytes, size_t size, const ic_impl *impl,
                    text_error *error);

#endif
