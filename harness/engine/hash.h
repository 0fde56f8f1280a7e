/* FNV-1a, a word or a byte at a time. Signatures' hashes are public, so it must stay as it is. */
#pragma once

#include <stdint.h>

static inline uint64_t hash_add(uint64_t hash, uint64_t value) {
    return (hash ^ value) * UINT64_C(0x100000001b3);
}

static inline uint64_t hash_text(const char *text) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text != '\0'; text++) {
        hash = hash_add(hash, (uint8_t)*text);
    }
    return hash;
}
