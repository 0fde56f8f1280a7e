/* HotSpot's words for what the journal says in the harness's. */
#ifndef HARNESS_CLI_EXPLAIN_PHRASES_H
#define HARNESS_CLI_EXPLAIN_PHRASES_H

#include "cli/explain/words.h"

#include <icfuzz/jdk17.h>

/* The result lasts until the tool exits. */
__attribute__((format(printf, 1, 2))) const char *phrase(const char *format, ...);

/* Of a text such as "lock_sites n0". IC_STEP_KINDS if it is not a step. */
ic_step_kind step_in(const char *text);
bool step_is_routine(ic_step_kind kind);
/* "takes the IC lock of n0". Any other text is only passed through in_hotspot_words. */
const char *step_phrase(const char *text);
/* "ICStub b1" for "stub b1", and the like. */
const char *in_hotspot_words(const char *text);
/* Of "T8", "code.call" and "GC_UNLINK". Each is null if there is nothing to say. */
const char *transition_meaning(const char *name);
const char *point_meaning(const char *name);
const char *operation_phrase(const char *name);

/* Adds each word of the text that is not in the list. "n0.virtual" is one word. */
void add_words_of(words *list, const char *text);
bool mentions(const char *text, const char *word);

typedef enum name_kind {
    NAME_HOLDER,
    NAME_STUB,
    NAME_SITE,
    NAME_NMETHOD,
    NAME_KINDS
} name_kind;

/* NAME_KINDS for any other word. */
name_kind kind_of_name(const char *word);
/* "ICStub b1" */
const char *name_in_full(const char *word);

#endif
