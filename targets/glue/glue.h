/* The entry points that engines look for, shared by the targets that run inputs. */
#ifndef TARGETS_GLUE_GLUE_H
#define TARGETS_GLUE_GLUE_H

#include "frontend/run.h"

/* Each target says which it is. */
extern const run_target glue_target;

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* For LLVMFuzzerTestOneInput. */
int glue_run(const uint8_t *data, size_t size);

#endif
