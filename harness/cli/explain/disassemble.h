#ifndef HARNESS_CLI_EXPLAIN_DISASSEMBLE_H
#define HARNESS_CLI_EXPLAIN_DISASSEMBLE_H

#include "cli/explain/entries.h"
#include "cli/explain/words.h"

/* Adds lines for a `code` entry: the place, then its bytes and instructions before and after. */
void disassemble_patch(const entry *patch, words *lines);

#endif
