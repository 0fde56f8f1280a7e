/* The heap behind ic_alloc and the host's metadata. Nothing is reused within an input, and the
 * layout depends on the input alone, so a stale pointer always leads to the block it once named. */
#ifndef HARNESS_ENGINE_HEAP_H
#define HARNESS_ENGINE_HEAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct heap_actor {
    uint16_t thread;
    uint16_t record;
} heap_actor;

typedef struct heap_block {
    uintptr_t start;
    uint32_t size;
    bool freed;
    bool published;  /* a holder that a site or stub has had */
    uint16_t owners; /* scratch, for counting a holder's */
    const char *what;
    const char *name;        /* null, or what the host calls it */
    const void *host_loader; /* of the host's metadata */
    heap_actor allocated_by;
    heap_actor freed_by;
} heap_block;

enum {
    HEAP_BYTES = 16 << 20, /* many times what the longest input needs */
    HEAP_GRANULE = 16,
};

/* In the open so that the lookups below, which every hook makes, can be inlined. */
typedef struct heap_arena {
    uint8_t *memory;
    uint32_t *block_of; /* by granule: 1 + the block's index, or 0 */
    heap_block *blocks;
} heap_arena;

extern heap_arena heap;

void heap_reset(void);
void *heap_alloc(size_t size, const char *what);
/* Reports anything but the start of a live block. */
void heap_free(const void *start);

void *heap_pointer(const heap_block *block);
bool heap_is_a(const heap_block *block, const char *what);
/* The live block of that kind that starts there, or null. */
heap_block *heap_find_live(uintptr_t address, const char *what);
void heap_check_leaks(void);

/* "h3" for a holder, "C.v" for a method, "nmethod 2"... */
const char *heap_name(uint64_t address);

/* An offset that is the same in every process, or SIZE_MAX outside the heap. */
static inline size_t heap_offset(uintptr_t address) {
    size_t offset = address - (uintptr_t)heap.memory;
    return offset < HEAP_BYTES ? offset : SIZE_MAX;
}

/* The block around that address, live or freed, or null. */
static inline heap_block *heap_find(uintptr_t address) {
    size_t offset = heap_offset(address);
    uint32_t entry = offset != SIZE_MAX ? heap.block_of[offset / HEAP_GRANULE] : 0;
    return entry != 0 ? &heap.blocks[entry - 1] : NULL;
}

__attribute__((cold)) void heap_report_use(const heap_block *block);

/* Reports a use of a freed block, and returns whether the range lies in a live one. */
static inline bool heap_check_use(uintptr_t address, size_t size) {
    const heap_block *block = heap_find(address);
    if (block != NULL && block->freed) {
        heap_report_use(block);
    }
    return block != NULL && address + size <= block->start + block->size;
}

#endif
