/* The small changes that the minimiser tries, and its measure of what is simpler. */
#pragma once

#include "frontend/input/input.h"

#include <glib.h>

typedef enum edit_kind {
    EDIT_STUB_SLOTS,
    EDIT_HEADER_FLAG,  /* flips the flag `field` */
    EDIT_RENAME,       /* wherever an operand of type `field` is `from`, it becomes `to` */
    EDIT_EXCHANGE,     /* the same, and `to` becomes `from` */
    EDIT_OPERAND,      /* operand `field` of the record */
    EDIT_THREAD,       /* of the record */
    EDIT_OPERATION,    /* of the record */
    EDIT_NO_SHORTAGE,  /* in the record */
    EDIT_STOP_POINT,   /* of the record, at the first arrival */
    EDIT_STOP_SKIP,    /* of the record */
    EDIT_HAND_ON_STOP, /* to the record `to`, with `field` more arrivals let pass */
    EDIT_MOVE,         /* the record, to the position `to` */
    EDIT_KINDS
} edit_kind;

typedef struct edit {
    edit_kind kind;
    unsigned at; /* the record, for a kind that has one */
    unsigned field;
    unsigned from;
    unsigned to;
} edit;

/* Every `edit` of the input. */
GArray *edits_of(const input *in, const ic_impl *impl);
void edit_apply(input *in, const edit *e, const ic_impl *impl);

/* A strict order with no endless descent: fewer records, then fewer counted stops, stops and
 * threads, then lower numbers. */
bool is_simpler(const input *a, const input *b);
