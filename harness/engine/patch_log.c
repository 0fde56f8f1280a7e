#include "engine/patch_log.h"

#include "engine/code_space.h"
#include "engine/heap.h"
#include "engine/journal.h"
#include "engine/tsan.h"
#include "frontend/report.h"
#include "model/names.h"

#include <string.h>

enum {
    CALL_REL32 = 0xE8,
    JUMP_REL32 = 0xE9,
    BRANCH_BYTES = 5,
    REX_W = 0x48,
    MOV_IMM64 = 0xB8,
    MOV_BYTES = 10,
    WORD_BYTES = 8,
};

typedef struct instruction {
    const uint8_t *start;
    size_t length;
    uint8_t bytes[MOV_BYTES];
} instruction;

static instruction pending;

static instruction capture(const uint8_t *start, size_t length) {
    instruction copy = {.start = start, .length = length};
    for (size_t i = 0; i < length; i++) {
        copy.bytes[i] = code_space_peek(start + i);
    }
    return copy;
}

static bool is_mov(const instruction *code) {
    return code->length == MOV_BYTES;
}

static bool is_branch(const instruction *code) {
    return code->length >= BRANCH_BYTES &&
           (code->bytes[0] == CALL_REL32 || code->bytes[0] == JUMP_REL32);
}

/* Blobs mix code and data, so decoding from their start would go astray. The fields that anyone
 * patches are the immediate of a 64-bit mov and the displacement of a branch: look back for those.
 */
static instruction enclosing(const uint8_t *address, size_t size) {
    for (const uint8_t *at = address - 2; at + MOV_BYTES >= address + size; at--) {
        if (code_space_peek(at) == REX_W && (code_space_peek(at + 1) & ~7) == MOV_IMM64) {
            return capture(at, MOV_BYTES);
        }
    }
    for (const uint8_t *at = address - 1; at + BRANCH_BYTES >= address + size; at--) {
        if (code_space_peek(at) == CALL_REL32 || code_space_peek(at) == JUMP_REL32) {
            return capture(at, BRANCH_BYTES);
        }
    }
    return capture(address, size);
}

void patch_log_before_store(const uint8_t *address, size_t size) {
    if (pending.start != NULL && address >= pending.start &&
        address + size <= pending.start + pending.length) {
        return;
    }
    patch_log_flush();
    if (size <= WORD_BYTES && !code_space_is_blank(address, size)) {
        tsan_look_away();
        pending = enclosing(address, size);
        tsan_look_back();
    }
}

static const char *hex(const instruction *code) {
    const char *text = "";
    for (size_t i = 0; i < code->length; i++) {
        text = say("%s%02x", text, code->bytes[i]);
    }
    return text;
}

static const char *target_key(const char *key, const instruction *code) {
    if (is_mov(code)) {
        uint64_t value = 0;
        memcpy(&value, code->bytes + MOV_BYTES - sizeof value, sizeof value);
        bool known = value == 0 || value == IC_SENTINEL || heap_find(value) != NULL;
        return say("\t%s=%s", key, known ? say_value(value) : "no object: half written, or wild");
    }
    if (!is_branch(code)) {
        return "";
    }
    int32_t displacement = 0;
    memcpy(&displacement, code->bytes + 1, sizeof displacement);
    uintptr_t target = (uintptr_t)code->start + BRANCH_BYTES + (uintptr_t)(intptr_t)displacement;
    return say("\t%s=%s", key, code_space_describe(target));
}

void patch_log_flush(void) {
    instruction before = pending;
    pending = (instruction){0};
    if (before.length == 0) {
        return;
    }
    tsan_look_away();
    instruction after = capture(before.start, before.length);
    if (memcmp(before.bytes, after.bytes, before.length) != 0) {
        const char *place = code_space_describe((uintptr_t)before.start);
        journal_write(run_thread, "code",
                      "patches %s\tblob=%s\taddress=%zu\tbefore=%s\tafter=%s%s%s", place, place,
                      code_space_offset(before.start), hex(&before), hex(&after),
                      target_key("target_before", &before), target_key("target_after", &after));
    }
    tsan_look_back();
}
