/* The scratch folder that engines work in. It starts with a binary copy of every seed and kept
 * input, and what the engines add is copied to the kept corpus. So no engine reads a scenario as
 * bytes, or deletes or half writes a user's file, and a failing input can leave the pool while it
 * stays in the corpus. */
#ifndef HARNESS_CLI_FUZZ_POOL_H
#define HARNESS_CLI_FUZZ_POOL_H

#include "cli/system/words.h"
#include "frontend/input/input.h"

#include <jansson.h>

typedef struct pool {
    path folder;
    json_t *members;   /* by input name: the file that it first came from */
    json_t *harvested; /* by an engine's file: the copy made of it, or null */
    size_t kept;       /* how many copies there are */
} pool;

/* What an input is called in a pool, a corpus or findings/: the hash of its binary form. */
path input_name(const input *in);

/* `name` is its folder's, within the scratch folder. */
pool pool_open(const char *name);
void pool_close(pool *p);

/* Returns false if it is there already. */
bool pool_add(pool *p, const input *in, const char *source);
/* Adds a file, or those in a folder, and returns how many. Ends the tool if one is unreadable. */
size_t pool_add_files(pool *p, const char *name);
/* Adds those of the seeds that come with icfuzz which suit the implementation; returns how many. */
size_t pool_add_seeds(pool *p);
void pool_remove(pool *p, const input *in);

/* Copies to `corpus` each input in `engine_folder` that the pool has not had. */
void pool_harvest(pool *p, const char *engine_folder, const char *corpus);
/* Deletes the copies of inputs that the engine has since replaced by smaller ones. */
void pool_drop_superseded(pool *p);

#endif
