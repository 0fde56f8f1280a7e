/* `--jvm`. As for a plug-in, the tool hands over to another that is linked with that
 * implementation. */
#ifndef HARNESS_CLI_JDK_H
#define HARNESS_CLI_JDK_H

#include <argp.h>

extern const struct argp jdk_parser;

/* Its flags as a shell would take them, each after a space; empty if no JVM is in use. */
const char *jdk_arguments(void);

#endif
