/* Tells a run from its journal: the cause of its finding first, then what happened. The cause is
 * found from events and by experiment, with no knowledge of any protocol. */
#pragma once

#include "engine/journal.h"
#include "frontend/run.h"

#include <glib.h>

typedef enum story_detail {
    STORY_SHORT,    /* if the input fails, its timeline is cut to fit a screen */
    STORY_STEPS,    /* every step and patch */
    STORY_ACCESSES, /* every access too */
} story_detail;

typedef struct story_request {
    story_detail detail;
    const char *setting; /* the file, the implementation, the setup and the input's header */
    const char *command; /* that replays it */
    const char *report;  /* all that the run printed */
    /* Runs an input at that level, without pressing on, and sets the signature: null for a pass, or
     * else one that lasts. `journal` may be null; it must have the addresses of the story's own,
     * and the caller frees it. Returns false if the run took so long that no more should be. */
    bool (*experiment)(void *context, const input *in, oracle_level level, const char **signature,
                       run_journal **journal);
    void *context;
} story_request;

typedef struct story story;

/* The story points into its arguments. `program` made the journal, and has debug information.
 * `signature` is that of the finding that ended the run, or null. */
story *story_read(const input *in, const char *program, const run_journal *journal,
                  const char *signature);
void story_free(story *s);
/* 0 for a pass, and ORACLE_LEVELS for harm. */
unsigned story_gravity(const story *s);
/* Every record, step, stop and change of state. */
void story_print_trace(const story *s);
/* Once, before it is given as either of the two. */
void story_compose(story *s, const story_request *asked);
void story_print_text(const story *s);
GString *story_page(const story *s);
