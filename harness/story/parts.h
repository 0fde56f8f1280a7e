/* What the files of this folder share. A moment is known by its index, which is also its time. */
#ifndef HARNESS_STORY_PARTS_H
#define HARNESS_STORY_PARTS_H

#include "model/events.h"
#include "story/source.h"
#include "story/story.h"

enum {
    NO_MOMENT = -1,
    MOST_CONFLICTS = 4,
};

/* A journal entry that could be told. */
typedef struct moment {
    const journal_entry *entry;
    uint32_t passed; /* how many points its thread has passed since the run began */
    uint32_t rounds; /* if it ends the first round of a loop: how many more there are, */
    uint32_t period; /* and the moments in each */
    int when;        /* its own index; for an access that was never made, that of the stop */
    bool repeated;   /* it is in a later round */
    bool in_race;
} moment;

/* One life of a block of the heap, or of a blob of code. */
typedef struct object {
    const journal_entry *birth;
    int born;
    int died;                  /* or NO_MOMENT */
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
    source *source;
    GPtrArray *kept; /* strings, freed with the story */
    moment *moments; /* with room after `count` for an access that was never made, per conflict */
    int count;
    int unmade;
    int finding; /* the gravest, or NO_MOMENT */
    GPtrArray *objects;
    GHashTable *lives;        /* how many objects have each stem */
    GHashTable *instructions; /* the latest fetch at each address */
    bool has_steps;

    conflict conflicts[MOST_CONFLICTS];
    unsigned conflict_count;
    GArray *rows;
    const char *command; /* or null */
    bool has_glossary;   /* in its text; a page always has one */
};

G_GNUC_PRINTF(2, 3) const char *keep(story *s, const char *format, ...);
const char *keep_taken(story *s, char *text);

static inline const journal_entry *entry_at(const story *s, int index) {
    return s->moments[index].entry;
}

/* moments.c. A free or a retire writes its whole block, a lock is written by whoever takes, tries
 * or awaits it, and a finding reads the byte at fault. */
bool is_lock(const journal_entry *e);
bool is_read(const journal_entry *e);
bool is_write(const journal_entry *e);
bool overlap(const journal_entry *a, const journal_entry *b);
/* A note of the model's that is not a step. */
bool is_change(const journal_entry *e);
/* The same thread's moment before that one, or NO_MOMENT. */
int moment_before(const story *s, int index);

/* objects.c */
void objects_note(story *s, int index);
/* The last to have been there by then, live or dead, or null. */
const object *object_at(const story *s, uint64_t address, int when);
const char *name_address(story *s, uint64_t address, int when);
/* The bytes that an entry accesses, as a field if that is known. */
const char *name_cell(story *s, const journal_entry *e, int when);
const char *name_value(story *s, uint64_t value, unsigned size, int when);
/* Where the text says n0, and that slot has several lives, says which. */
const char *name_lives(story *s, const char *text, int when);

/* instruction.c. The address or constant in the instruction that is fetched or, before or after the
 * store, patched; 0 if it has none. */
uint64_t instruction_operand(const story *s, const journal_entry *e, bool before);
/* The one at the entry's pc. */
const char *instruction_text(story *s, const moment *m);
/* Null if what is stored is not known to be part of an instruction. */
const char *instruction_patch(story *s, const moment *m, bool with_bytes);

/* phrase.c */
const char *phrase_record(story *s, uint32_t number);
const char *phrase(story *s, int index);
/* "file.c:12", a place in generated code, or "". */
const char *phrase_place(story *s, int index);
/* With the function and its caller; of a stop in generated code, with what had been loaded. */
const char *phrase_in_full(story *s, int index);
const char *phrase_loop(story *s, int index);

/* Each of these adds rows. The first returns whether it has found a race. */
bool tell_races(story *s, const story_request *asked);
void tell_chain(story *s, const char *heading);
void tell_timeline(story *s, story_detail detail, int lines);
void add_row(story *s, row_kind kind, const char *text);
void cite(story *s, int index);

/* glossary.c: a line for each term that the rows use. */
const char *glossary(story *s);
/* text.c */
int row_lines(const story *s, const row *r);

#endif
