/* What runs have shown of where threads go and what they touch, so that the mutator can put stops
 * where they will be reached. It shapes only which inputs are tried, never a verdict. A mutator
 * that lives outside the target's process sees an empty survey, and falls back on counted stops. */
#ifndef HARNESS_SEARCH_SURVEY_H
#define HARNESS_SEARCH_SURVEY_H

#include "frontend/input/input.h"
#include "search/rng.h"

enum {
    SURVEY_ROOM = 8192
};

typedef struct survey_entry {
    uint16_t record; /* its index */
    uint8_t point;
    bool writes;
    uint32_t word; /* that was accessed there, or 0 */
} survey_entry;

typedef struct survey_trace {
    size_t length;
    /* The arrivals at which the near miss that the mutator took happens, or SURVEY_ROOM. */
    uint32_t suspect;
    uint32_t suspect_rival;
    survey_entry arrivals[SURVEY_ROOM];
} survey_trace;

/* Of the run in progress, or the last one. */
extern survey_trace survey;
extern bool survey_applied[INPUT_MAX_RECORDS + 1]; /* by record number: whether it did anything */

void survey_start(const input *in);

/* `record_number` counts from 1, and is 0 for no record. */
static inline void survey_arrival(uint32_t record_number, uint8_t point) {
    if (record_number != 0 && survey.length < SURVEY_ROOM) {
        survey.arrivals[survey.length++] =
            (survey_entry){(uint16_t)(record_number - 1), point, false, 0};
    }
}

/* Its index, or SURVEY_ROOM if another record's came after it. */
static inline uint32_t survey_last_arrival(uint32_t record_number) {
    bool is_last =
        survey.length != 0 && survey.arrivals[survey.length - 1].record + 1U == record_number;
    return is_last ? (uint32_t)survey.length - 1 : SURVEY_ROOM;
}

/* The access after the last arrival. It is lost if the thread was parked in between. */
static inline void survey_access(uint32_t record_number, uint32_t word, bool writes) {
    uint32_t last = survey_last_arrival(record_number);
    if (last != SURVEY_ROOM) {
        survey.arrivals[last].word = word;
        survey.arrivals[last].writes = writes;
    }
}

void survey_finish(const input *in);

/* Whether the survey is of this input. */
bool survey_is_of(const input *in);
/* Gives the record a stop that its kind of operation has been seen to reach. */
void survey_guess_stop(record *r, const ic_impl *impl, rng *dice);

#endif
