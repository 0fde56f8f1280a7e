/* The structure-aware mutator, free of any engine. Its output is always a binary input. */
#pragma once

#include "search/mutations.h"

/* Each works in place on `size` bytes, and returns the new size, at most `room`. */
size_t mutate_bytes(uint8_t *bytes, size_t size, size_t room, const mutate_options *options);
size_t mutate_splice(uint8_t *bytes, size_t size, size_t room, const uint8_t *other,
                     size_t other_size, const mutate_options *options);
