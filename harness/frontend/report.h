/* Findings, and the phrases they are told in. */
#ifndef HARNESS_FRONTEND_REPORT_H
#define HARNESS_FRONTEND_REPORT_H

#include "frontend/context.h"

/* What a finding is about. A field that does not apply is IC_NONE, or 0 for the holder. */
typedef struct subject {
    uint32_t nmethod;
    uint32_t site;
    uint64_t holder;
} subject;

#define NO_SUBJECT ((subject){IC_NONE, IC_NONE, 0})
#define ABOUT_NMETHOD(nmethod) ((subject){nmethod, IC_NONE, 0})
#define ABOUT_SITE(nmethod, site) ((subject){nmethod, site, 0})
#define ABOUT_HOLDER(holder) ((subject){IC_NONE, IC_NONE, holder})

/* The signature is the level and `kind`, which must be free of ids and addresses. Returns only if
 * the level is not being checked, or the run presses on: never for ORACLE_SAFETY. */
__attribute__((cold)) void report_finding(oracle_level level, const char *kind, subject about,
                                          const char *rule, const char *expected,
                                          const char *observed);
/* Adds to a sanitizer's report. */
void report_sanitizer(const char *kind, const char *summary);
/* The system refused something that the harness cannot do without. Exits with status 3. */
_Noreturn void report_setup_failure(const char *what);

/* Each result lives in a ring of buffers, long enough to build one report or journal entry. */
__attribute__((format(printf, 1, 2))) const char *say(const char *format, ...);
/* Fit for a signature: anything but a letter or digit becomes a hyphen. */
const char *say_as_word(const char *phrase);
const char *say_thread(uint32_t thread);
const char *say_nmethod(uint32_t nmethod);
const char *say_site(uint32_t nmethod, uint32_t site);
const char *say_record(const record *r);
const char *say_expectation(const expectation *e);
/* "by m0 in record 3" */
const char *say_by(uint32_t thread, uint32_t record_number);

#endif
