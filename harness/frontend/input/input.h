/* A fuzz input, decoded. docs/input-format.md describes both of its forms. */
#ifndef HARNESS_FRONTEND_INPUT_INPUT_H
#define HARNESS_FRONTEND_INPUT_INPUT_H

#include "frontend/input/vocabulary.h"

enum {
    INPUT_HEADER_BYTES = 8,
    INPUT_RECORD_BYTES = 8,
    INPUT_MAX_RECORDS = 1024, /* caps the work in one input; later records are not read */
    INPUT_MAX_BYTES = INPUT_HEADER_BYTES + INPUT_MAX_RECORDS * INPUT_RECORD_BYTES,
    INPUT_MAX_EXPECTATIONS = 1024,
    INPUT_MAX_STUB_SLOTS = 8,
};

typedef struct input_header {
    uint8_t stub_slots; /* 1 to INPUT_MAX_STUB_SLOTS */
    bool concurrent_unloading;
    bool osr_shortcut;
    bool reuse_code;
} input_header;

/* Only the text form has these. */
typedef struct expectation {
    uint16_t after; /* how many records have run when it is checked */
    uint8_t kind;   /* an expectation_kind */
    uint8_t operands[MAX_OPERANDS];
    uint32_t line;
} expectation;

typedef struct input {
    input_header header;
    size_t count;
    size_t expectation_count;
    record records[INPUT_MAX_RECORDS];
    expectation expectations[INPUT_MAX_EXPECTATIONS];
} input;

/* Brings every field into range, and clears those that mean nothing, so that two records that
 * mean the same are equal. Decoding and parsing give only such records. */
record record_normalize(record raw, const ic_impl *impl);

/* Cannot fail: every byte string is an input. */
void input_decode(input *in, const uint8_t *bytes, size_t size, const ic_impl *impl);
/* Writes as many records as fit, without the expectations, and returns the size. */
size_t input_encode(const input *in, uint8_t *bytes, size_t room);

#endif
