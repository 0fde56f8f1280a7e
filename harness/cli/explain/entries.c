#include "cli/explain/entries.h"

#include <string.h>

bool entry_next(char **journal, entry *next) {
    while (*journal != NULL) {
        char *line = strsep(journal, "\n");
        *next = (entry){0};
        next->record = strsep(&line, "\t");
        next->thread = strsep(&line, "\t");
        next->kind = strsep(&line, "\t");
        next->text = strsep(&line, "\t");
        while (line != NULL && next->key_count < ENTRY_MAX_KEYS) {
            next->keys[next->key_count++] = strsep(&line, "\t");
        }
        if (next->text != NULL) { /* a crash can cut the last line short */
            return true;
        }
    }
    return false;
}

const char *entry_value(const entry *e, const char *key) {
    size_t length = strlen(key);
    for (size_t i = 0; i < e->key_count; i++) {
        if (strncmp(e->keys[i], key, length) == 0 && e->keys[i][length] == '=') {
            return e->keys[i] + length + 1;
        }
    }
    return NULL;
}
