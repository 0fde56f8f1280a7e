/* Standard output and standard error. Whatever is printed on them, by anyone, has its control
 * characters escaped, apart from newlines and tabs; so only a name needs `printable`. */
#pragma once

#include "cli/system/text.h"

#include <unistd.h>

/* Call it first. If standard output later fails, the tool's exit status becomes EXIT_BROKEN. */
void terminal_open(void);
bool terminal_has_failed(void);

/* A status line: redrawn in place on a terminal, where the next output wipes it, and a plain line
 * every few seconds otherwise. Cheap to call often. */
G_GNUC_PRINTF(2, 3) void terminal_show_status(int fd, const char *format, ...);
