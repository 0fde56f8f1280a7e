/* Coverage of states and interleavings, for libFuzzer. Edge coverage cannot tell one schedule from
 * another, since most take the same edges. Not used on real threads. */
#ifndef HARNESS_SEARCH_FEEDBACK_FEEDBACK_H
#define HARNESS_SEARCH_FEEDBACK_FEEDBACK_H

#include <icfuzz/hooks.h>
#include <icfuzz/jdk17.h>

void feedback_reset(void);
/* The thread starts a record's operation; ends it; stops halfway; or goes on. */
void feedback_opens(uint32_t thread);
void feedback_closes(uint32_t thread);
void feedback_halts(uint32_t thread);
void feedback_runs(uint32_t thread);

/* Counts the step together with its operation, the step before, and its nmethod's age. A step that
 * meets an nmethod in an unusual state is how most races begin to show. It also counts what the
 * thread does first after a conflict, and where the calls of a dying nmethod lead. */
void feedback_step(const ic_step *step);
/* Counts the point in this kind of operation, and paired with the one at which another thread wrote
 * the same word, if it did so once or more often during this thread's operation. Taking a lock
 * counts as writing it. */
void feedback_access(ic_point point, const void *address, ic_access_kind kind);
/* Between them, these count each kind of patched call that is left aiming at a blob when the blob
 * is retired, or at its memory when that is claimed for `what`. That is legal if the call never
 * runs. */
void feedback_code_store(const uint8_t *address, size_t size);
void feedback_code_changes_hands(const uint8_t *blob, size_t size, const char *what);
/* These count locks that two records nest in opposite orders. A try-lock is taken but not wanted.
 */
void feedback_lock_wanted(ic_point point, const ic_lock *lock);
void feedback_lock_taken(const ic_lock *lock);
void feedback_lock_released(const ic_lock *lock);
/* Counts a combination of facts about the protocol's state. */
void feedback_situation(uint32_t a, uint32_t b, uint32_t c);

/* After a run, makes libFuzzer see whether each edge was taken and not how often. With the counts,
 * the corpus is several times the size, and mostly longer copies of the same few inputs. */
void feedback_flatten_edges(void);

#endif
