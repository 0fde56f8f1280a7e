/* `icfuzz replay` */
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/input_file.h"
#include "cli/system/files.h"
#include "cli/trial/trial.h"
#include "engine/journal.h"
#include "frontend/report.h"
#include "model/events.h"

#include <err.h>
#include <string.h>

enum {
    KEY_TRACE = 0x300
};

typedef struct request {
    setup_flags flags;
    bool trace;
    operands names;
} request;

static error_t parse(int key, char *argument, struct argp_state *state) {
    request *asked = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &asked->flags;
        return 0;
    case KEY_TRACE:
        asked->trace = true;
        return 0;
    default:
        return argument_several(key, argument, state, 1, "a file or a folder", &asked->names);
    }
}

static const struct argp_option options[] = {
    {"trace", KEY_TRACE, NULL, 0, "Print each step, stop and change of state", 0},
    {0},
};

static const struct argp parser = {
    .options = options,
    .parser = parse,
    .args_doc = "FILE|DIR...",
    .doc = "Runs each input in one build after another until it fails, and prints the report.",
    .children = setup_children,
};

static void print_trace(const char *file, verdict *result) {
    printf("trace of %s on %s:\n", file, setup_name(&result->setup).text);
    for (const journal_entry *e = NULL; (e = journal_next(result->journal, e)) != NULL;) {
        if (e->kind == EVENT_NOTE) {
            printf("        %-9s %s\n", say_thread(e->thread), journal_text(e, 0));
        }
    }
}

static void print_outcome(const char *file, const setups *choices, const verdict *result) {
    printf("%s:", file);
    for (size_t i = 0; i < choices->count; i++) {
        const setup *how = &choices->items[i];
        if (result->failed && setup_equal(how, &result->setup)) {
            printf("%s FAILED on %s: %s", i == 0 ? "" : ";", setup_name(how).text,
                   result->signature.text);
            break;
        }
        printf("%s %s", i == 0 ? " passed on" : ",", setup_name(how).text);
    }
    putchar('\n');
}

static int replay_file(const char *file, const setups *choices, bool trace) {
    static input in;
    if (!input_file_load(file, &in)) {
        return EXIT_USAGE;
    }
    verdict result =
        trial_until_failure(&in, choices, TRIAL_SYMBOLIZE | (trace ? TRIAL_JOURNAL : 0));
    if (trace) {
        print_trace(file, &result);
    }
    fputs(result.report, stdout);
    if (result.failed) {
        fputs("replay: ", stdout);
        setup_print_command(stdout, "replay", file, &result.setup);
    }
    print_outcome(file, choices, &result);
    verdict_free(&result);
    return result.failed ? EXIT_FINDING : EXIT_CLEAN;
}

int command_replay(int argc, char **argv) {
    request asked = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &asked);
    setups choices = trial_setups(&asked.flags);

    size_t tally[EXIT_USAGE + 1] = {0};
    words files = {0};
    for (int i = 0; i < asked.names.count; i++) {
        tally[EXIT_USAGE] += !files_list(asked.names.items[i], &files);
    }
    if (files.count == 0 && tally[EXIT_USAGE] == 0) {
        errx(EXIT_BROKEN, "no input was run: there are no files in %s", asked.names.items[0]);
    }
    for (size_t i = 0; i < files.count; i++) {
        tally[replay_file(files.items[i], &choices, asked.trace)]++;
    }
    if (files.count > 1) {
        printf("%zu passed, %zu failed, %zu unreadable\n", tally[EXIT_CLEAN], tally[EXIT_FINDING],
               tally[EXIT_USAGE]);
    }
    if (choices.items[0].target == RUN_THREADS) {
        printf("%s. Each input got up to %d runs.\n", threads_caveat, THREADS_ATTEMPTS);
    }
    words_free(&files);
    if (tally[EXIT_USAGE] > 0) {
        return EXIT_USAGE;
    }
    return tally[EXIT_FINDING] > 0 ? EXIT_FINDING : EXIT_CLEAN;
}
