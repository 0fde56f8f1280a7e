#include "cli/explain/words.h"

#include "cli/system/status.h"

#include <err.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void *allocated(void *block) {
    if (block == NULL) {
        errx(EXIT_BROKEN, "out of memory");
    }
    return block;
}

void words_add(words *list, const char *format, ...) {
    char *word = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&word, format, arguments);
    va_end(arguments);
    list->items =
        (char **)allocated(reallocarray((void *)list->items, list->count + 2, sizeof *list->items));
    list->items[list->count++] = allocated(length < 0 ? NULL : word);
    list->items[list->count] = NULL;
}

bool words_contain(const words *list, const char *word) {
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i], word) == 0) {
            return true;
        }
    }
    return false;
}

void words_free(words *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i]);
    }
    free((void *)list->items);
    *list = (words){0};
}

bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}
