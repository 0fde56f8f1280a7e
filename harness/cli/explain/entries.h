/* Reads the journal that report/journal.h describes. */
#ifndef HARNESS_CLI_TRIAL_ENTRIES_H
#define HARNESS_CLI_TRIAL_ENTRIES_H

#include <stdbool.h>
#include <stddef.h>

enum {
    ENTRY_MAX_KEYS = 16
};

typedef struct entry {
    const char *record;
    const char *thread;
    const char *kind;
    const char *text;
    const char *keys[ENTRY_MAX_KEYS]; /* KEY=VALUE */
    size_t key_count;
} entry;

/* Cuts the next entry off `*journal`, in place. Returns false at the end. */
bool entry_next(char **journal, entry *next);
/* Null if the entry has no such key. */
const char *entry_value(const entry *e, const char *key);

#endif
