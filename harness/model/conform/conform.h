/* `icfuzz conform`: checks traces of a real JVM against the reference. See docs/hotspot.md. */
#pragma once

#include <stddef.h>
#include <stdio.h>

/* These are exit statuses. */
enum {
    CONFORM_AGREES = 0,
    CONFORM_MISMATCH = 1,
    CONFORM_BAD_INPUT = 2,
};

/* Checks one trace that is in memory. The counts or the mismatch go to `out`, and what is wrong
 * with a malformed or empty trace to `errors`. */
int conform_text(const char *name, const char *text, size_t size, FILE *out, FILE *errors);
