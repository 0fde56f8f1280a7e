/* What a file is, going by its contents; and so whether an output may take its place. */
#pragma once

#include "cli/system/text.h"

typedef enum file_kind {
    FILE_BINARY,
    FILE_SCENARIO, /* it begins as one */
    FILE_PAGE,
    FILE_SUMMARY,
    FILE_TRACE,
    FILE_WIDE_TEXT, /* UTF-16 or UTF-32 */
    FILE_OTHER_TEXT,
    FILE_KINDS
} file_kind;

file_kind file_kind_of(const GString *contents);
/* "a scenario" */
const char *file_kind_noun(file_kind kind);
/* Whether it is named as libFuzzer, AFL++ or ClusterFuzz name an input. */
bool file_is_from_engine(const char *name, const GString *contents);

/* Call it before the work whose result, a file of this kind, is to go to `name`. It ends the tool
 * with EXIT_USAGE if that cannot be written, is a file of another kind, or is the file `input`
 * (which may be null) by any name. For "-" it sends all else that is printed to standard error. */
void output_require(const char *name, file_kind kind, const char *input);
/* Only the first of those checks. */
void output_require_writable(const char *name);
