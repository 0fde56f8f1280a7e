/* Inputs as users keep them: a `.ic` file is always text; any other is read as a target would. */
#ifndef HARNESS_CLI_INPUT_FILE_H
#define HARNESS_CLI_INPUT_FILE_H

#include "frontend/input/text.h"

enum {
    INPUT_FILE_MAX_BYTES = TEXT_MAX_BYTES
};

bool input_file_is_text(const char *name);
/* Returns false, having said why on standard error. */
bool input_file_load(const char *name, input *in);
/* The same without a word. */
bool input_file_load_quietly(const char *name, input *in);
/* Text or binary, as the name says. Text starts with `comment`, unless that is null. */
void input_file_save(const char *name, const input *in, const char *comment);
/* Of the binary form, so two files that mean the same have the same hash. */
uint64_t input_hash(const input *in);

#endif
