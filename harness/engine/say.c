#include "engine/say.h"

#include "engine/tsan.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    RING_LENGTH = 64,
    PHRASE_BYTES = 768,
};

static char *next_buffer(void) {
    static char ring[RING_LENGTH][PHRASE_BYTES];
    static unsigned used;
    return ring[__atomic_fetch_add(&used, 1, __ATOMIC_RELAXED) % RING_LENGTH];
}

const char *say(const char *format, ...) {
    char *phrase = next_buffer();
    va_list arguments;
    va_start(arguments, format);
    tsan_look_away();
    vsnprintf(phrase, PHRASE_BYTES, format, arguments);
    tsan_look_back();
    va_end(arguments);
    return phrase;
}

const char *say_as_word(const char *phrase) {
    char *word = next_buffer();
    size_t length = 0;
    for (; phrase[length] != '\0' && length + 1 < PHRASE_BYTES; length++) {
        word[length] = (char)(isalnum((unsigned char)phrase[length]) ? phrase[length] : '-');
    }
    word[length] = '\0';
    return word;
}
