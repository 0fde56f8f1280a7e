/* The binary forms, for input.c to choose between. */
#ifndef HARNESS_FRONTEND_INPUT_FORMATS_H
#define HARNESS_FRONTEND_INPUT_FORMATS_H

#include "frontend/input/input.h"

void format1_decode(input *in, const uint8_t *bytes, size_t size, const ic_impl *impl);
size_t format1_encode(const input *in, uint8_t *bytes, size_t room);

/* Whether the bytes start as format 2 and any later one do. */
bool format2_is_claimed(const uint8_t *bytes, size_t size);
/* Into an empty input. */
bool format2_decode(input *in, const uint8_t *bytes, size_t size, const ic_impl *impl,
                    input_error *error);
size_t format2_encode(const input *in, uint8_t *bytes, size_t room);

#endif
