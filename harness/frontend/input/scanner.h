/* Cuts a scenario into lines and words, and words its errors. */
#pragma once

#include "frontend/input/text.h"

typedef struct scanner {
    const char *word; /* the current one; its length is 0 at the end of a line */
    size_t length;
    const char *end;
    uint32_t line;
    input_error *error;
} scanner;

/* Starts at the first word of the text. Returns false if there is none. */
bool scanner_start(scanner *s, const char *text, size_t size, input_error *error);
/* From the end of a line to the next word. Returns false if there is none. */
bool scanner_next_line(scanner *s);

/* To the end of the line, or past the current word, whatever is there. */
void scanner_skip_line(scanner *s);
void scanner_skip_word(scanner *s);

/* Each moves past the current word if it fits. Case does not matter. */
bool scanner_take(scanner *s, const char *word);
bool scanner_take_number(scanner *s, unsigned least, unsigned most, unsigned *value);

/* Sets the error to "expected ..., found 'WORD'", and returns false. */
__attribute__((format(printf, 2, 3))) bool scanner_expected(scanner *s, const char *format, ...);
