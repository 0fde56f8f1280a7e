#include "cli/jdk.h"

#include "cli/plugin.h"
#include "cli/system/files.h"
#include "cli/system/status.h"
#include "jvm/jvm.h"

#include <err.h>
#include <stdlib.h>

enum {
    KEY_JVM = 0x110,
    KEY_JVM_FLAG,
};

#pragma weak jvm_try

const char *jdk_arguments(void) {
    if (!is_jvm()) {
        return "";
    }
    const char *words = interned(" --jvm %s", shell_word(g_getenv(JVM_HOME_VARIABLE)));
    g_auto(GStrv) flags = g_strsplit(g_getenv(JVM_FLAGS_VARIABLE), "\n", 0);
    for (char **flag = flags; *flag != NULL && **flag != '\0'; flag++) {
        words = interned("%s --jvm-flag %s", words, shell_word(*flag));
    }
    return words;
}

static const char *home_of(const char *given) {
    g_autofree char *real = realpath(given, NULL);
    if (real == NULL) {
        err(EXIT_USAGE, "--jvm %s", printable(given));
    }
    g_autofree char *home =
        g_canonicalize_filename(g_file_test(real, G_FILE_TEST_IS_DIR) ? "." : "../..", real);
    if (!file_exists(interned("%s/lib/server/libjvm.so", home))) {
        errx(EXIT_USAGE,
             "--jvm %s: this is neither a JDK's home nor its bin/java: %s has no "
             "lib/server/libjvm.so",
             printable(given), printable(home));
    }
    return g_intern_string(home);
}

static void try_it(void) {
    bool has_symbols = false;
    const char *why = jvm_try(&has_symbols);
    if (why != NULL) {
        errx(EXIT_USAGE, "cannot use the JVM in %s: %s", printable(g_getenv(JVM_HOME_VARIABLE)),
             why);
    }
    if (!has_symbols) {
        warnx("libjvm.so has no symbols, so threads can be stopped only in generated code: install "
              "the JDK's debug package, such as openjdk-17-dbg");
    }
}

/* The hook is not null once --jvm has been given. */
// NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type
static error_t parse(int key, char *argument, struct argp_state *state) {
    switch (key) {
    case ARGP_KEY_INIT:
        g_setenv(JVM_FLAGS_VARIABLE, "", true);
        return 0;
    case KEY_JVM:
        if (state->hook != NULL) {
            argp_error(state, "--jvm is given twice");
        }
        state->hook = argument;
        g_setenv(JVM_HOME_VARIABLE, home_of(argument), true);
        return 0;
    case KEY_JVM_FLAG:
        if (argument[0] != '-' || strchr(argument, '\n') != NULL) {
            argp_error(state, "--jvm-flag takes one flag of the JVM, such as -Xmx1g, not '%s'",
                       printable(argument));
        }
        g_setenv(JVM_FLAGS_VARIABLE, interned("%s%s\n", g_getenv(JVM_FLAGS_VARIABLE), argument),
                 true);
        return 0;
    case ARGP_KEY_SUCCESS:
        if (state->hook == NULL && *g_getenv(JVM_FLAGS_VARIABLE) != '\0') {
            argp_error(state, "--jvm-flag needs --jvm");
        } else if (state->hook != NULL) {
            (is_jvm() ? try_it : plugin_hand_over_to_jvm)();
        }
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    {"jvm", KEY_JVM, "JAVA_HOME", 0,
     "Use a real JVM instead of impl_fast; also takes a path to java", -1},
    {"jvm-flag", KEY_JVM_FLAG, "FLAG", 0, "Start the JVM with this flag too; may be repeated", -1},
    {0},
};

const struct argp jdk_parser = {.options = options, .parser = parse};
