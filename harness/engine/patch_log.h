/* Journal entries for stores into live code. A hook runs before its store, so the entry waits until
 * something else happens; the pieces of a torn store that nobody interrupted make one entry. */
#ifndef HARNESS_ENGINE_PATCH_LOG_H
#define HARNESS_ENGINE_PATCH_LOG_H

#include <stddef.h>
#include <stdint.h>

void patch_log_before_store(const uint8_t *address, size_t size);
void patch_log_flush(void);

#endif
