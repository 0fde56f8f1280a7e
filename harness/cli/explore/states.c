/* Prints the end states that a search has reached. */
#include "cli/explore/rounds.h"

#include <inttypes.h>

static int compare(const void *first, const void *second) {
    const end_state *a = first;
    const end_state *b = second;
    if (a->preemptions != b->preemptions) {
        return a->preemptions < b->preemptions ? -1 : 1;
    }
    return strcmp(a->text, b->text);
}

static bool is_in_all(const GArray *states, const char *line) {
    const char *whole = interned("\n%s\n", line);
    for (size_t i = 0; i < states->len; i++) {
        const char *text = g_array_index(states, end_state, i).text;
        if (!g_str_has_prefix(text, whole + 1) && strstr(text, whole) == NULL) {
            return false;
        }
    }
    return true;
}

static void print_lines(const GArray *states, const char *text, bool shared) {
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    bool any = false;
    for (char **line = lines; *line != NULL; line++) {
        if (**line != '\0' && is_in_all(states, *line) == shared) {
            printf("    %s\n", *line);
            any = true;
        }
    }
    if (!any) {
        puts(shared ? "    nothing" : "    nothing more");
    }
}

void states_print(GArray *states, size_t most) {
    if (states->len == 0) {
        return;
    }
    g_array_sort(states, compare);
    printf("\nin every end state%s:\n",
           icfuzz_implementation.views != NULL ? " (a site that is not listed is clean)" : "");
    print_lines(states, g_array_index(states, end_state, 0).text, true);
    for (size_t i = 0; i < states->len && i < most; i++) {
        const end_state *state = &g_array_index(states, end_state, i);
        printf("end state %zu (%" PRIu64 " schedule%s; needs %u preemption%s):\n", i + 1,
               state->schedules, plural(state->schedules), state->preemptions,
               plural(state->preemptions));
        print_lines(states, state->text, false);
    }
    if (states->len > most) {
        printf("and %zu more, which --all-states lists\n", states->len - most);
    }
}
