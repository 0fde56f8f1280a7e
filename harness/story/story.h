/* Tells a run from its journal: the cause of its finding first, then what happened. The cause is
 * found from events and by experiment, with no knowledge of any protocol. */
#pragma once

#include "engine/journal.h"
#include "frontend/run.h"

#include <glib.h>

typedef struct story_run {
    const input *in;
    const ic_impl *impl;
    const char *program; /* that ran it, for its debug information */
    const run_journal *journal;
    const char *signature; /* of the finding that ended the run, or null */
} story_run;

/* Runs an input at that level, without pressing on, and sets the signature: null for a pass, or
 * else one that lasts. `journal` may be null; it must have the addresses of the story's own, and
 * the caller frees it. Returns false if the run took so long that no more should be tried. */
typedef bool story_experiment(void *context, const input *in, oracle_level level,
                              const char **signature, run_journal **journal);

typedef enum story_detail {
    STORY_SHORT,    /* if the input fails, its timeline is cut to fit STORY_LINES */
    STORY_STEPS,    /* every step and patch */
    STORY_ACCESSES, /* every access too */
} story_detail;

enum {
    STORY_LINES = 60
};

typedef struct story_request {
    story_detail detail;
    const char *file;
    const char *setting; /* the implementation, the setup and the input's header */
    const char *command; /* that replays it */
    const char *report;  /* a sanitizer's, or whatever else the run printed; may be empty */
    story_experiment *experiment;
    void *context;
} story_request;

typedef struct story story;

/* The story points into what the run points to. */
story *story_read(story_run run);
void story_free(story *s);
/* 0 for a pass, and ORACLE_LEVELS for harm. */
unsigned story_gravity(const story *s);
/* Every record, step, stop and change of state. */
void story_print_trace(FILE *out, const story *s);

/* Once, before it is printed as either of the two. */
void story_compose(story *s, const story_request *asked);
void story_print_text(FILE *out, const story *s);
void story_write_page(GString *page, const story *s);
