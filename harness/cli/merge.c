/* `icfuzz merge`: libFuzzer's merge, once for each setup, on binary copies of the inputs. */
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/fuzz/campaign.h"
#include "cli/system/files.h"
#include "cli/system/terminal.h"

#include <err.h>

enum {
    LOG_BYTES_SHOWN = 2000
};

/* Puts the inputs that pass in the pool's folder, and returns how many fail. */
static size_t leave_out_failing(workers *crew, pool *inputs, const setups *choices) {
    size_t failing = 0;
    input in;
    for (const char *source = NULL; (source = pool_take(inputs, &in)) != NULL;) {
        terminal_show_status(STDERR_FILENO, "checking: %u of %u", inputs->taken,
                             inputs->waiting->len);
        g_auto(verdict) result = trial_until_failure(crew, &in, choices, 0);
        if (result.signature != NULL) {
            printf("%s: FAILED on %s: %s\n", printable(source), setup_name(&result.setup),
                   result.signature);
            failing++;
        } else if (in.count > 0) {
            pool_put(inputs, &in);
        }
    }
    return failing;
}

static void merge_on(const setup *on, const pool *merged, const pool *offered) {
    const char *control = interned("%s/merge-control", scratch_folder());
    launch how = libfuzzer_launch(on);
    strings_add(how.arguments, "-merge=1");
    strings_add(how.arguments, "-merge_control_file=%s", control);
    strings_add(how.arguments, "%s", merged->folder);
    strings_add(how.arguments, "%s", offered->folder);
    g_autofree char *log = NULL;
    int status = process_run(&how, &log);
    file_probe(control); /* libFuzzer says nothing if it cannot write, and merges too little */
    if (status != 0) {
        death_explain(status, log + MAX(strlen(log), LOG_BYTES_SHOWN) - LOG_BYTES_SHOWN);
        errx(EXIT_BROKEN, "libFuzzer's merge failed on %s", setup_name(on));
    }
}

int command_merge(int argc, char **argv) {
    setup_flags flags;
    bool binary = false;
    const usage use = {
        "DEST SOURCE...",
        "Adds to the folder DEST, as binary, those inputs of the sources that reach something "
        "new.\vNothing is removed from any folder. A failing input is named and left out.",
        .wanted = "a destination and at least one source",
        .least = 2,
        .binary = &binary,
        .flags = &flags};
    char **folders = arguments_parse(argc, argv, &use);
    const char *destination = folders[0];
    folder_require_name(destination);
    setup_refuse_threads(&flags, "what an input reaches on the threads target changes from run to "
                                 "run: merge with --target interleaved");
    setups choices = setups_choose(&flags, libfuzzer_engine.program);

    g_auto(pool) merged = pool_open("merged", binary);
    g_auto(pool) offered = pool_open("offered", binary);
    size_t had = file_exists(destination) ? pool_read(&merged, destination, SIZE_MAX, 0) : 0;
    size_t sources = 0;
    for (char **source = folders + 1; *source != NULL; source++) {
        sources += pool_read(&offered, *source, SIZE_MAX, 0);
    }
    workers crew = {0};
    size_t failing = leave_out_failing(&crew, &offered, &choices);
    if (failing == 0 && g_hash_table_size(offered.harvested) == 0) {
        errx(EXIT_BROKEN, "no input was run: the sources have no %s",
             sources ? "records" : "files");
    }
    folder_make(destination);
    failing += leave_out_failing(&crew, &merged, &choices);
    for (size_t i = 0; i < choices.count; i++) {
        size_t before = merged.kept;
        merge_on(&choices.items[i], &merged, &offered);
        pool_harvest(&merged, merged.folder, destination);
        printf("%s: %zu added\n", setup_name(&choices.items[i]), merged.kept - before);
    }
    printf("%s has %zu input%s: %zu added from the %zu in the sources; %zu failed\n",
           printable(destination), had + merged.kept, plural(had + merged.kept), merged.kept,
           sources, failing);
    return failing > 0 ? EXIT_FINDING : EXIT_CLEAN;
}
