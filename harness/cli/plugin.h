/* Where the tool's other parts are, in a build tree or an installation; and `--impl DIR`. The tool
 * is linked with one implementation's names, so for another it builds a whole tree around that one,
 * and hands the same arguments to the tool in that tree. */
#pragma once

#include <argp.h>
#include <stdbool.h>

extern const struct argp plugin_parser;

/* Whether this is the tool that is linked with a real JVM. */
bool is_jvm(void);
_Noreturn void plugin_hand_over_to_jvm(void);

/* As the user gave it, or null. */
const char *plugin_folder(void);

/* A program for the implementation in use, which may not exist. A plug-in's configurations are
 * built, or brought up to date, when they are first asked for. */
const char *program_path(const char *engine, const char *sanitizer, const char *name);
/* Something under share/icfuzz. */
const char *shared_path(const char *name);
