#include "engine/heap.h"

#include "engine/poison.h"
#include "frontend/report.h"

#include <string.h>
#include <sys/mman.h>

enum {
    GRANULES = HEAP_BYTES / HEAP_GRANULE,
    MAX_BLOCKS = GRANULES / 2,
    FREED_BYTE = 0xDD,
};

heap_arena heap;
/* Relaxed is enough for real threads: a block is published by whoever allocated it. */
static size_t granules_used;
static size_t block_count;

static void *reserve(size_t size) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        report_setup_failure("memory for the heap");
    }
    return start;
}

void heap_reset(void) {
    if (heap.memory == NULL) {
        heap.memory = reserve(HEAP_BYTES);
        heap.block_of = reserve(GRANULES * sizeof *heap.block_of);
        heap.blocks = reserve(MAX_BLOCKS * sizeof *heap.blocks);
        poison(heap.memory, HEAP_BYTES);
    }
    size_t used = granules_used < GRANULES ? granules_used : GRANULES;
    memset(heap.block_of, 0, used * sizeof *heap.block_of);
    poison(heap.memory, used * HEAP_GRANULE);
    granules_used = 0;
    block_count = 0;
}

static heap_actor current_actor(void) {
    bool inside = run_thread < THREAD_COUNT;
    return (heap_actor){(uint16_t)run_thread, inside ? (uint16_t)run.working_on[run_thread] : 0};
}

void *heap_alloc(size_t size, const char *what) {
    if (size > HEAP_BYTES) {
        return NULL;
    }
    size_t granules = size == 0 ? 1 : (size + HEAP_GRANULE - 1) / HEAP_GRANULE;
    size_t first =
        __atomic_fetch_add(&granules_used, granules + 1, __ATOMIC_RELAXED); /* a red zone */
    if (first + granules >= GRANULES) {
        return NULL;
    }
    size_t index = __atomic_fetch_add(&block_count, 1, __ATOMIC_RELAXED);
    uint8_t *start = heap.memory + first * HEAP_GRANULE;
    heap.blocks[index] = (heap_block){.start = (uintptr_t)start,
                                      .size = (uint32_t)size,
                                      .what = what,
                                      .allocated_by = current_actor()};
    for (size_t i = 0; i < granules; i++) {
        heap.block_of[first + i] = (uint32_t)index + 1;
    }
    unpoison(start, size);
    return memset(start, 0, size);
}

void *heap_pointer(const heap_block *block) {
    return heap.memory + heap_offset(block->start);
}

bool heap_is_a(const heap_block *block, const char *what) {
    return block->what == what || strcmp(block->what, what) == 0;
}

heap_block *heap_find_live(uintptr_t address, const char *what) {
    heap_block *block = heap_find(address);
    return block != NULL && block->start == address && !block->freed && heap_is_a(block, what)
               ? block
               : NULL;
}

const char *heap_name(uint64_t address) {
    const heap_block *block = heap_find(address);
    if (block == NULL || block->start != address) {
        return "a wild pointer";
    }
    if (block->name != NULL) {
        return block->name;
    }
    unsigned ordinal = 0;
    for (const heap_block *other = heap.blocks; other <= block; other++) {
        ordinal += other->what != NULL && heap_is_a(other, block->what);
    }
    return heap_is_a(block, "holder") ? say("h%u", ordinal) : say("%s #%u", block->what, ordinal);
}

static void report_block(const heap_block *block, const char *kind, const char *rule,
                         const char *expected) {
    const char *life = say("%s%s%s, allocated %s", block->name != NULL ? block->what : "",
                           block->name != NULL ? " " : "", heap_name(block->start),
                           say_by(block->allocated_by.thread, block->allocated_by.record));
    if (block->freed) {
        life = say("%s, freed %s", life, say_by(block->freed_by.thread, block->freed_by.record));
    }
    report_finding(ORACLE_SAFETY, say_as_word(say("%s-%s", block->what, kind)),
                   ABOUT_HOLDER(heap_is_a(block, "holder") ? block->start : 0), rule, expected,
                   life);
}

void heap_free(const void *start) {
    heap_block *block = heap_find((uintptr_t)start);
    if (block == NULL || block->start != (uintptr_t)start) {
        report_finding(ORACLE_SAFETY, "wild-free", NO_SUBJECT,
                       "Memory that was never allocated is freed.", "the start of a block",
                       "a wild pointer");
        return;
    }
    if (block->freed) {
        report_block(block, "freed-twice", "Memory is freed twice.", "a live block");
    }
    if (block->host_loader != NULL) {
        report_block(block, "freed-by-mistake", "The host's metadata is freed.",
                     "a block from ic_alloc");
    }
    block->freed = true;
    block->freed_by = current_actor();
    /* Also what makes freeing a write, in ThreadSanitizer's eyes. */
    memset(heap_pointer(block), FREED_BYTE, block->size);
    poison(start, ((size_t)block->size + HEAP_GRANULE - 1) / HEAP_GRANULE * HEAP_GRANULE);
}

__attribute__((noinline)) void heap_report_use(const heap_block *block) {
    report_block(block, "used-after-free", "Freed memory is used.", "a live block");
}

void heap_check_leaks(void) {
    for (size_t i = 0; i < block_count; i++) {
        if (!heap.blocks[i].freed && heap.blocks[i].host_loader == NULL) {
            report_block(&heap.blocks[i], "leaked", "Memory outlives the VM: nothing owned it.",
                         "everything is freed");
        }
    }
}
