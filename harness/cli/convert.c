/* The commands that run nothing: `decode`, `encode` and `vocabulary`. */
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/input_file.h"
#include "cli/system/files.h"
#include "frontend/input/derived.h"

#include <err.h>

int command_decode(int argc, char **argv) {
    bool binary = false;
    const usage use = {"FILE", "Prints an input as text, on standard output.", .noun = "file",
                       .binary = &binary};
    input in;
    if (!input_file_read(arguments_parse(argc, argv, &use)[0], binary, &in)) {
        return EXIT_USAGE;
    }
    input_file_save("-", &in, FILE_SCENARIO, NULL);
    return EXIT_CLEAN;
}

int command_encode(int argc, char **argv) {
    bool binary = false;
    const char *output = NULL;
    const option options[] = {
        {"output", "OUT", "The file to write", 'o', .text = &output,
         .if_missing = "name the file to write, with -o"},
        {0},
    };
    const usage use = {"FILE -o OUT",
                       "Writes an input in the binary form, which has no comments or expectations.",
                       options, .noun = "file", .binary = &binary};
    const char *file = arguments_parse(argc, argv, &use)[0];
    if (!is_standard_stream(output) && input_file_kind(output) != FILE_BINARY) {
        errx(EXIT_USAGE, "%s would hold binary, but a .ic file is always text", printable(output));
    }
    input in;
    if (!input_file_read(file, binary, &in)) {
        return EXIT_USAGE;
    }
    output_require(output, FILE_BINARY, file);
    input_file_save(output, &in, FILE_BINARY, NULL);
    if (in.expectation_count > 0) {
        warnx("the binary form has no expectations: %zu left out", in.expectation_count);
    }
    return EXIT_CLEAN;
}

int command_vocabulary(int argc, char **argv) {
    static const char *const names[] = {"records", "scenario"};
    static void (*const derivations[])(FILE *out, const ic_impl *impl) = {
        derived_record_dictionary, derived_scenario_dictionary, derived_reference_page};
    unsigned chosen = G_N_ELEMENTS(names);
    const option options[] = {
        {"dictionary", "records|scenario",
         "Print an engine's dictionary instead: for binary inputs, or for fuzz_scenario", 'd',
         .number = &chosen, .most = G_N_ELEMENTS(names) - 1, .choices = names},
        {0},
    };
    const usage use = {.help =
                           "Prints every operation, operand, expectation and point, as Markdown.",
                       .options = options};
    arguments_parse(argc, argv, &use);
    derivations[chosen](stdout, &icfuzz_implementation);
    return EXIT_CLEAN;
}
