/* Strings and lists of them. Running out of memory ends the tool. */
#ifndef HARNESS_CLI_EXPLAIN_WORDS_H
#define HARNESS_CLI_EXPLAIN_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* Owns its items, and ends with a null as an argument vector does. Starts as {0}. */
typedef struct words {
    char **items;
    size_t count;
} words;

__attribute__((format(printf, 2, 3))) void words_add(words *list, const char *format, ...);
bool words_contain(const words *list, const char *word);
void words_free(words *list);

/* Returns its argument, the result of an allocation, unless that is null. */
__attribute__((returns_nonnull)) void *allocated(void *block);

bool starts_with(const char *text, const char *prefix);

#endif
