/* `icfuzz conform` */
#include "model/conform/conform.h"

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/system/files.h"

enum {
    MAX_TRACE_MIB = 256 /* the events take several times as much memory as the text */
};

static int conform_file(const char *name) {
    g_autoptr(GString) trace = file_read(name, MAX_TRACE_MIB << 20);
    if (trace == NULL) {
        fprintf(stderr, "%s: cannot read: %s\n", printable(name), strerror(errno));
        return EXIT_USAGE;
    }
    if (trace->len > MAX_TRACE_MIB << 20) {
        fprintf(stderr, "%s: larger than %d MiB, the limit for a trace\n", printable(name),
                MAX_TRACE_MIB);
        return EXIT_USAGE;
    }
    return conform_text(printable(name), trace->str, trace->len, stdout, stderr);
}

int command_conform(int argc, char **argv) {
    const usage use = {
        "TRACE...",
        "Replays traces recorded from a real JVM on the reference, and reports where they "
        "disagree.",
        .wanted = "a trace",
        .least = 1,
    };
    int worst = EXIT_CLEAN;
    for (char **name = arguments_parse(argc, argv, &use); *name != NULL; name++) {
        int status = conform_file(*name);
        worst = MAX(worst, status);
    }
    return worst;
}
