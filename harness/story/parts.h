/* What the files of this folder share. A moment is known by its index, which is also its time. */
#pragma once

#include "engine/code_space.h"
#include "frontend/report.h"
#include "model/events.h"
#include "story/story.h"

#include <elfutils/libdwfl.h>

enum {
    NO_MOMENT = -1,
    MOST_CONFLICTS = 4,
};

/* A journal entry that could be told. */
typedef struct moment {
    const journal_entry *entry;
    int when;        /* its own index; for an access that was never made, that of the stop */
    uint32_t passed; /* how many points its thread has passed since the run began */
    uint32_t folded; /* in the first repeated moment of an operation: how many it has */
    bool repeated;   /* a loop has made its like before */
    bool in_race;
    unsigned line; /* in the timeline, from 1, or 0 */
} moment;

/* One life of a block of the heap, or of a blob of code. */
typedef struct object {
    const journal_entry *birth;
    int born;
    const char *stem;          /* its name, which other lives may share */
    unsigned life;             /* from 1 */
    const struct object *blob; /* that a block describes, and is named for */
} object;

typedef struct conflict {
    int first;
    int second;
    const char *reversed; /* the signature in the other order, or null for a pass */
} conflict;

typedef enum row_kind {
    ROW_VERDICT,
    ROW_HEADING,
    ROW_TEXT,
    ROW_CITED,    /* a moment, before the timeline */
    ROW_TIMELINE, /* a moment in it, or with NO_MOMENT a remark */
} row_kind;

typedef struct row {
    row_kind kind;
    int moment;
    const char *place;
    const char *text; /* may have several lines */
} row;

struct story {
    story_run run;
    Dwfl *session;
    Dwfl_Module *program;
    moment *moments; /* `count` that happened, then `unmade` accesses that the finding cut off */
    int count;
    int unmade;
    int finding;         /* the gravest, or NO_MOMENT */
    GPtrArray *entries;  /* that are not in the journal */
    GPtrArray *objects;  /* by birth */
    GHashTable *lives;   /* how many objects have each stem */
    GHashTable *fetches; /* the last at each address */
    bool has_steps;

    conflict conflicts[MOST_CONFLICTS];
    unsigned conflict_count;
    GArray *rows;
    const char *command; /* or null */
    bool is_short;
};

/* Every string here is interned. */
G_GNUC_PRINTF(1, 2) const char *keep(const char *format, ...);
const char *replace_all(const char *text, const char *pattern, const char *replacement);

static inline const journal_entry *entry_at(const story *s, int index) {
    return s->moments[index].entry;
}

static inline const row *row_at(const story *s, unsigned index) {
    return &g_array_index(s->rows, row, index);
}

/* moments.c. A free or a retire writes its whole block, a lock is written by whoever takes, tries
 * or awaits it, and a finding that is about a byte alone reads it. */
bool is_lock(const journal_entry *e);
bool is_read(const journal_entry *e);
bool is_write(const journal_entry *e);
bool overlap(const journal_entry *a, const journal_entry *b);
bool is_patch(const journal_entry *e);  /* a store of at most 8 bytes to code */
bool is_change(const journal_entry *e); /* a note of the model's that is not a step */
/* Whether an EVENT_CLOSE is of a record that did not apply, or was short of memory. */
bool has_no_effect(const story *s, const journal_entry *e);
/* The read before that moment in the same operation, or NO_MOMENT. */
int read_before(const story *s, int index);
/* The step that a finding was made at, or NO_MOMENT. */
int step_judged(const story *s, int finding);

/* source.c: from debug information. Each gives null if nothing is known. */
/* Of the call that returns to `pc`: "file.c:12", and the function. A depth of 1 gives the place
 * that this was inlined in, and so on. icfuzz's own frames do not count. */
const char *source_line(const story *s, uint64_t pc, unsigned depth, const char **function);
/* "->sites[2].call", for those bytes of a block. */
const char *source_field(const story *s, const journal_entry *birth, uint64_t offset,
                         uint64_t size);

/* objects.c */
void object_add(story *s, int index);
/* The last to have been there by then, live or dead, or null. */
const object *object_at(const story *s, uint64_t address, int when);
const char *name_value(const story *s, uint64_t value, int when);
const char *name_cell(const story *s, const journal_entry *access, int when);
/* Where the text says n0, and that slot has several lives, says which. */
const char *name_lives(const story *s, const char *text, int when);

/* instruction.c: of a patch, before or after it; otherwise of the instruction at the pc. */
uint64_t instruction_operand(const story *s, int index, bool before); /* an address, or 0 */
const char *instruction_text(const story *s, int index);
/* Null if what is stored is not known to be part of an instruction. */
const char *instruction_patch(const story *s, int index, bool with_bytes);
/* Whether it is one piece of a patch, and the next moment is another. */
bool patch_continues(const story *s, int index);
int last_piece(const story *s, int index); /* where a patch is told; any other moment is its own */

/* phrase.c */
const char *phrase_record(const story *s, uint64_t number);
const char *phrase_number(const story *s, int index);
const char *phrase(const story *s, int index);
const char *phrase_place(const story *s, int index); /* "file.c:12", "n0+107" or "" */
/* With the function and its caller; of a stop in generated code, with what had been loaded. */
const char *phrase_in_full(const story *s, int index);

/* Each of these adds rows. The first returns whether it has found a race. */
bool tell_races(story *s, const story_request *asked);
void tell_chain(story *s, const char *heading);
void tell_timeline(story *s, story_detail detail, int lines);
void add_row(story *s, row_kind kind, const char *text);
void cite(story *s, int index);

const char *glossary(const story *s); /* a line for each term that the rows use */
int row_lines(const story *s, const row *r);
