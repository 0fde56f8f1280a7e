#include "frontend/report.h"

#include "engine/tsan.h"
#include "frontend/input/text.h"

#include <ctype.h>
#include <stdarg.h>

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

const char *say_thread(uint32_t thread) {
    return thread < THREAD_COUNT ? vocabulary_word(OPERAND_THREAD, thread) : "harness";
}

const char *say_nmethod(uint32_t nmethod) {
    return nmethod == IC_NONE ? "none" : say("n%u", nmethod);
}

const char *say_site(uint32_t nmethod, uint32_t site) {
    return site < SITE_COUNT ? say("n%u.%s", nmethod, vocabulary_word(OPERAND_SITE, site))
                             : say_nmethod(nmethod);
}

static FILE *open_phrase(char *phrase) {
    tsan_look_away();
    FILE *out = fmemopen(phrase, PHRASE_BYTES, "w");
    if (out == NULL) {
        report_setup_failure("a string stream");
    }
    return out;
}

static void close_phrase(FILE *out) {
    fclose(out);
    tsan_look_back();
}

const char *say_record(const record *r) {
    char *phrase = next_buffer();
    FILE *out = open_phrase(phrase);
    text_print_record(out, r, run.options.impl);
    close_phrase(out);
    return phrase;
}

const char *say_expectation(const expectation *e) {
    char *phrase = next_buffer();
    FILE *out = open_phrase(phrase);
    text_print_expectation(out, e);
    close_phrase(out);
    return phrase;
}

const char *say_by(uint32_t thread, uint32_t record_number) {
    if (thread >= THREAD_COUNT) {
        return "outside any operation";
    }
    return record_number == RECORD_END
               ? say("by %s after the last record", say_thread(thread))
               : say("by %s in record %u", say_thread(thread), record_number);
}
