/* The few sentences that open a story: where it first went wrong, the race, and the result. */
#include "cli/explain/story.h"

#include "cli/explain/phrases.h"
#include "frontend/report.h"

#include <string.h>

static void tell_finding(story *s, const moment *m, const char *lead) {
    const char *by = m->lane != LANE_NONE ? phrase(" (%s)", story_actor(m)) : "";
    const char *about = m->found.about + strspn(m->found.about, " ");
    bool worth_naming = *about != '\0' && m->found.level != ORACLE_ALL;
    about = worth_naming
                ? phrase(", on %s", name_in_full(phrase("%.*s", (int)strcspn(about, " "), about)))
                : "";
    words_add(&s->brief, "%s at [%zu]%s%s. Expected: %s. Observed: %s.", lead, story_number(s, m),
              by, about, m->found.expected, m->found.observed);
}

/* What another thread does while this one stays halted: its first change to a subject, or else the
 * gravest finding. Null if there is neither. */
static const moment *intrusion(const story *s, const moment *halt) {
    for (const moment *m = halt; m <= s->gravest && m->lanes[halt->lane] == LANE_HALTED; m++) {
        bool changes_subject = m->kind == MOMENT_CHANGE && m->at_fault && !m->folded &&
                               strstr(m->text, " is made: ") == NULL;
        if (m->lane != halt->lane && m->lane != LANE_NONE && (changes_subject || m == s->gravest)) {
            return m;
        }
    }
    return NULL;
}

static void tell_race(story *s, const moment *halt) {
    const moment *m = intrusion(s, halt);
    if (m == NULL) {
        return;
    }
    const char *deed = m->kind == MOMENT_CHANGE
                           ? phrase("makes this change at [%zu]: %s", story_number(s, m), m->text)
                           : "runs into the failure";
    words_add(&s->brief, "At [%zu] %s %s. Meanwhile %s%s %s.", story_number(s, halt),
              say_thread(halt->lane), halt->text, story_actor(m), m->inside != NULL ? "," : "",
              deed);
}

void story_brief(story *s) {
    if (s->gravest == NULL) {
        return;
    }
    for (const moment *m = s->moments; m < s->gravest; m++) {
        if (m->kind == MOMENT_FINDING) {
            tell_finding(s, m,
                         m->found.level == ORACLE_ALL
                             ? "The implementation first departs from the reference"
                             : phrase("%.*s", (int)strcspn(m->found.rule, "."), m->found.rule));
        } else if (m->is_cause && m->kind == MOMENT_HALT && mentions(m->text, "parked")) {
            tell_race(s, m);
        }
    }
    tell_finding(s, s->gravest, "The failure shows");
}
