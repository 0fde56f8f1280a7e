/* The memory behind ic_code_map, and which parts of it are live. */
#ifndef HARNESS_ENGINE_CODE_SPACE_H
#define HARNESS_ENGINE_CODE_SPACE_H

#include <icfuzz/code.h>

enum {
    CODE_SPACE_BYTES = 1 << 20
};

/* Mapping costs more than many inputs do, so the process keeps one space, and resets what an input
 * touched. */
const ic_code_space *code_space_get(void);
void code_space_reset(void);
void code_space_set_mapped(bool now);
void code_space_check_leak(void);

void code_space_claim(const uint8_t *blob, size_t size, const char *what, uint32_t number);
void code_space_retire(const uint8_t *blob, size_t size);
/* If the blob is about to take memory never used, a dead one of its kind that had room, or null. */
const uint8_t *code_space_passed_over(const uint8_t *blob, size_t size, const char *what);

/* Fibers share a core, which sees its own stores, so a missing ic_code_sync has to be counted. */
void code_space_sync(void);
void code_space_check_synced(const uint8_t *instruction);

/* SIZE_MAX outside the space. */
size_t code_space_offset(const uint8_t *address);
/* How many bytes from there on are live, up to `most`. */
size_t code_space_live_bytes(const uint8_t *address, size_t most);
/* Reports a range that is not all live. `use` is "run", "read", "written"... */
void code_space_check(const uint8_t *address, size_t size, const char *use);
/* What the blob there was claimed as, or null unless it is live; and with which number. */
const char *code_space_what(const uint8_t *address);
uint32_t code_space_number(const uint8_t *address);

/* For reports. A byte that is not live reads as 0. */
uint8_t code_space_peek(const uint8_t *address);
bool code_space_is_blank(const uint8_t *address, size_t size);
const char *code_space_describe(uintptr_t address);

#endif
