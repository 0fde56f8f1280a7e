/* What a program's debug information says of its addresses. Each result is the caller's to free,
 * and is null if nothing is known. */
#ifndef HARNESS_STORY_SOURCE_H
#define HARNESS_STORY_SOURCE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct source source;

/* `image` is where the program was loaded. */
source *source_open(const char *program, uint64_t image);
void source_close(source *from);

/* Of the call that returns to `pc`: "file.c:12", and the function. A depth of 1 gives the place
 * that this was inlined in, and so on. Frames in icfuzz's own headers do not count. */
char *source_line(source *from, uint64_t pc, unsigned depth, const char **function);
/* "name" or "name+8" */
char *source_symbol(source *from, uint64_t address);

typedef struct source_block {
    const char *type;      /* the name of its struct, or null to go by */
    uint64_t allocated_at; /* the pointers that are declared around this pc */
    uint64_t size;
} source_block;

/* ".sites[2].call", for those bytes of the block. */
char *source_field(source *from, source_block block, uint64_t offset, uint64_t size);

#endif
