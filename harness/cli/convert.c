/* The commands that run nothing: `decode`, `encode` and `vocabulary`. */
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/input_file.h"
#include "cli/plugin.h"
#include "frontend/input/derived.h"

#include <err.h>

static error_t parse_decode(int key, char *argument, struct argp_state *state) {
    return argument_single(key, argument, state, "file", (const char **)state->input);
}

int command_decode(int argc, char **argv) {
    static const struct argp parser = {
        .parser = parse_decode,
        .args_doc = "FILE",
        .doc = "Prints an input as text, on standard output.",
        .children = plugin_children,
    };
    const char *file = NULL;
    argp_parse(&parser, argc, argv, 0, NULL, (void *)&file);
    static input in;
    if (!input_file_load(file, &in)) {
        return EXIT_USAGE;
    }
    text_print(stdout, &in, &icfuzz_implementation);
    return EXIT_CLEAN;
}

typedef struct encode_request {
    const char *file;
    const char *output;
} encode_request;

static error_t parse_encode(int key, char *argument, struct argp_state *state) {
    encode_request *asked = state->input;
    switch (key) {
    case 'o':
        asked->output = argument;
        return 0;
    case ARGP_KEY_END:
        if (asked->output == NULL) {
            argp_error(state, "name the file to write, with -o");
        } else if (input_file_is_text(asked->output)) {
            argp_error(state, "%s would hold binary, but a .ic file is always text", asked->output);
        }
        return 0;
    default:
        return argument_single(key, argument, state, "file", &asked->file);
    }
}

int command_encode(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"output", 'o', "OUT", 0, "The file to write", 0},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_encode,
        .args_doc = "FILE -o OUT",
        .doc = "Writes an input in the binary form, which has no comments or expectations.",
        .children = plugin_children,
    };
    encode_request asked = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &asked);
    static input in;
    if (!input_file_load(asked.file, &in)) {
        return EXIT_USAGE;
    }
    input_file_save(asked.output, &in, NULL);
    if (in.expectation_count > 0) {
        warnx("the binary form has no expectations: %zu left out", in.expectation_count);
    }
    return EXIT_CLEAN;
}

typedef void derivation(FILE *out, const ic_impl *impl);

static error_t parse_vocabulary(int key, char *argument, struct argp_state *state) {
    static const char *const names[] = {"records", "scenario"};
    static derivation *const dictionaries[] = {derived_record_dictionary,
                                               derived_scenario_dictionary};
    if (key != 'd') {
        return ARGP_ERR_UNKNOWN;
    }
    derivation **chosen = (derivation **)state->input;
    *chosen = dictionaries[argument_choice(state, "--dictionary", argument, names, 2)];
    return 0;
}

int command_vocabulary(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"dictionary", 'd', "records|scenario", 0,
         "Print an engine's dictionary instead: for binary inputs, or for fuzz_scenario", 0},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_vocabulary,
        .doc = "Prints every operation, operand, expectation and point, as Markdown.",
        .children = plugin_children,
    };
    derivation *print = derived_reference_page;
    argp_parse(&parser, argc, argv, 0, NULL, (void *)&print);
    print(stdout, &icfuzz_implementation);
    return EXIT_CLEAN;
}
