/* `--jvm`. As for a plug-in, the tool hands over to another that is linked with that
 * implementation. */
#pragma once

#include <argp.h>

extern const struct argp jdk_parser;

/* Its flags as a shell would take them, each after a space; empty if no JVM is in use. */
const char *jdk_arguments(void);
