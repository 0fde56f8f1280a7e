#include "cli/plugin.h"

#include "cli/system/files.h"
#include "cli/system/layout.h"
#include "cli/system/process.h"
#include "cli/system/status.h"
#include "frontend/run.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    KEY_IMPL = 0x100
};

/* Tells the tool in the plug-in's tree that it is that tool, and where it was built from. */
static const char origin_variable[] = "ICFUZZ_IMPL_ORIGIN";

static words original_arguments;
static const char *folder;
static path origin; /* layout_programs() of the tool that the user started */

void plugin_note_arguments(int argc, char **argv) {
    for (int i = 0; i < argc; i++) {
        words_add(&original_arguments, "%s", argv[i]);
    }
}

const char *plugin_folder(void) {
    return folder;
}

/* One tree for each pair of plug-in and copy of icfuzz. */
static path cached_tree(const char *sources) {
    path pair = path_of("%s\n%s", sources, origin.text);
    uint64_t hash = content_hash(pair.text, strlen(pair.text));
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (cache != NULL && cache[0] == '/') {
        return path_of("%s/icfuzz/%016" PRIx64, cache, hash);
    }
    if (home == NULL) {
        errx(EXIT_BROKEN, "--impl needs a place to build: set XDG_CACHE_HOME or HOME");
    }
    return path_of("%s/.cache/icfuzz/%016" PRIx64, home, hash);
}

static void build(const char *tree, const char *product) {
    launch how = {.output = STDERR_FILENO};
    words_add(&how.arguments, "%s/build-impl", origin.text);
    words_add(&how.arguments, "%s%s", folder[0] == '-' ? "./" : "", folder);
    words_add(&how.arguments, "%s", tree);
    words_add(&how.arguments, "%s", product);
    int status = process_wait(process_start(&how));
    if (status != 0) {
        exit(status == EXIT_USAGE ? EXIT_USAGE : EXIT_BROKEN); /* the script has said why */
    }
}

static _Noreturn void build_and_hand_over(void) {
    path sources;
    if (realpath(folder, sources.text) == NULL) {
        err(EXIT_USAGE, "--impl %s", folder);
    }
    origin = layout_programs();
    path tree = cached_tree(sources.text);
    build(tree.text, "bin/icfuzz");
    process_clean_up();

    path tool = path_of("%s/bin/icfuzz", tree.text);
    setenv(origin_variable, origin.text, 1);
    execv(tool.text, original_arguments.items);
    err(EXIT_BROKEN, "cannot start %s", tool.text);
}

static void build_once(const char *configuration) {
    static words built;
    if (!words_contain(&built, configuration)) {
        words_add(&built, "%s", configuration);
        build(layout_programs().text, configuration);
    }
}

path program_path(const char *engine, const char *sanitizer, const char *name) {
    path configuration = path_of("%s-%s", engine, sanitizer);
    if (folder != NULL) {
        path model = path_of("%s/%s/%s", origin.text, configuration.text, name);
        if (!file_exists(model.text)) {
            return model; /* without it there are no parts to link the plug-in with */
        }
        build_once(configuration.text);
    }
    return path_of("%s/%s/%s", layout_programs().text, configuration.text, name);
}

// NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type
static error_t parse(int key, char *argument, struct argp_state *state) {
    if (key != KEY_IMPL) {
        return ARGP_ERR_UNKNOWN;
    }
    if (folder != NULL) {
        argp_error(state, "--impl is given twice");
    }
    folder = argument;
    const char *handed_over_by = getenv(origin_variable);
    if (handed_over_by == NULL) {
        build_and_hand_over();
    }
    origin = path_of("%s", handed_over_by);
    unsetenv(origin_variable);
    if (!run_accepts(&icfuzz_implementation)) {
        exit(EXIT_BROKEN);
    }
    return 0;
}

static const struct argp_option options[] = {
    {"impl", KEY_IMPL, "DIR", 0, "Build the implementation in DIR, and use it instead of impl_fast",
     -1},
    {0},
};

static const struct argp parser = {.options = options, .parser = parse};

const struct argp_child plugin_children[] = {{.argp = &parser}, {0}};
