/* Findings, and the phrases they are told in. */
#pragma once

#include "frontend/context.h"

/* What a finding is about. A field that does not apply is IC_NONE, or 0 for the holder. */
typedef struct subject {
    uint32_t nmethod;
    uint32_t site;
    uint64_t holder; /* or the method that a call wrongly ran */
} subject;

#define NO_SUBJECT ((subject){IC_NONE, IC_NONE, 0})
#define ABOUT_NMETHOD(nmethod) ((subject){nmethod, IC_NONE, 0})
#define ABOUT_SITE(nmethod, site) ((subject){nmethod, site, 0})
#define ABOUT_HOLDER(holder) ((subject){IC_NONE, IC_NONE, holder})

/* For an event's `before`, where 0 must mean none. The holder goes in its `address`. */
static inline uint64_t subject_bits(subject about) {
    return (uint64_t)(about.nmethod + 1) << 32 | (about.site + 1);
}

/* The signature is the level and `kind`, which must be free of ids and addresses. Returns only if
 * the level is not being checked, or the run presses on: never for ORACLE_SAFETY. */
__attribute__((cold)) void report_finding(run_context *run, oracle_level level, const char *kind,
                                          subject about, const char *rule, const char *expected,
                                          const char *observed);
/* Adds to a sanitizer's report, and returns for the sanitizer to end the process. */
void report_sanitizer(run_context *run, const char *kind, const char *summary, uintptr_t address);
/* The last listener to findings. It prints one with a line `signature: WORD`, and aborts. */
void report_conclude(void *context, const event *happened);

const char *say_thread(uint32_t thread);
const char *say_nmethod(uint32_t nmethod);
const char *say_site(uint32_t nmethod, uint32_t site);
