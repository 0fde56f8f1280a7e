/* `icfuzz conform` */
#include "model/conform/conform.h"

#include "cli/arguments.h"
#include "cli/commands.h"

static error_t parse(int key, char *argument, struct argp_state *state) {
    return argument_several(key, argument, state, 1, "a trace", state->input);
}

int command_conform(int argc, char **argv) {
    static const struct argp parser = {
        .parser = parse,
        .args_doc = "TRACE...",
        .doc = "Replays traces recorded from a real JVM on the reference, and reports where they "
               "disagree.",
    };
    operands traces = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &traces);
    return conform_traces(traces.count, traces.items);
}
