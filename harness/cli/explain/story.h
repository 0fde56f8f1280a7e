/* A run as `explain` tells it: the journal in HotSpot's words, with what matters picked out. */
#ifndef HARNESS_CLI_EXPLAIN_STORY_H
#define HARNESS_CLI_EXPLAIN_STORY_H

#include "cli/explain/words.h"
#include "cli/trial/trial.h"

#include <icfuzz/jdk17.h>

typedef enum moment_kind {
    MOMENT_RECORD, /* a line of the input starts */
    MOMENT_STEP,
    MOMENT_CHANGE, /* of a site, a stub, a holder, an nmethod or some code */
    MOMENT_HALT,   /* a thread is parked, or blocks, or goes on */
    MOMENT_FINDING,
} moment_kind;

typedef enum lane_state {
    LANE_IDLE,
    LANE_RUNNING,
    LANE_HALTED,
} lane_state;

enum {
    LANE_NONE = THREAD_COUNT /* for what no thread does */
};

typedef struct finding {
    const char *signature;
    oracle_level level;
    const char *rule;
    const char *expected;
    const char *observed;
    const char *about; /* the names of what is at fault; may be empty */
} finding;

typedef struct moment {
    moment_kind kind;
    unsigned lane;
    const char *text;
    ic_step_kind step;  /* IC_STEP_KINDS unless it tells one */
    const char *inside; /* "make_zombie(n0)", or null */
    words notes;
    words code;     /* disassembly */
    finding found;  /* of MOMENT_FINDING */
    size_t opening; /* the first moment of the oldest operation that is open now */
    lane_state lanes[THREAD_COUNT];
    bool folded;
    bool at_fault; /* it concerns one of the story's subjects */
    bool is_cause; /* it belongs in the summary */
} moment;

typedef struct story {
    const char *file;
    const char *setting; /* the implementation, the setup and the input's header */
    const char *command; /* that replays it */
    const char *report;  /* a sanitizer's, or whatever else the run printed; may be empty */
    moment *moments;     /* numbered from 1 for the reader */
    size_t count;
    unsigned lanes[THREAD_COUNT]; /* the threads that take part */
    size_t lane_count;
    const moment *gravest; /* null if the input passes */
    words brief;           /* a few sentences on its cause */
    words subjects;        /* the holders, stubs, sites and nmethods at fault */
    words terms;           /* the names that the story uses, */
    words meanings;        /* and what each stands for */
} story;

/* Fills in the moments, the lanes and the gravest finding. The story points into the verdict. */
void story_read(story *s, verdict *result);
/* Finds the subjects and the causes, and unfolds the routine steps that matter, or all of them. */
void story_focus(story *s, bool verbose);
void story_brief(story *s);
void story_gloss(story *s);
void story_free(story *s);

/* Whether the moment belongs in the life of that subject. */
bool story_is_in_life(const moment *m, const char *subject);
size_t story_number(const story *s, const moment *m);
/* "gc, in concurrent unlink" */
const char *story_actor(const moment *m);
/* One sentence on how the run went. */
const char *story_outcome(const story *s);

void story_print_text(FILE *out, const story *s);
void story_print_html(FILE *out, const story *s);

#endif
