/* The files that a job leaves, and the totals read from them. */
#include "cli/fuzz/campaign.h"
#include "cli/system/files.h"
#include "cli/system/process.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LOG_TAIL_BYTES = 256 << 10 /* room for a report with the longest input */
};

path job_log(const campaign *c, const job *j) {
    return path_of("%s/logs/%s.log", c->plan.out, j->name);
}

char *job_log_tail(const campaign *c, const job *j) {
    int log = open(job_log(c, j).text, O_RDONLY | O_CLOEXEC);
    if (log < 0) {
        return allocated(strdup(""));
    }
    char *tail = file_tail(log, LOG_TAIL_BYTES);
    close(log);
    return tail;
}

path job_scratch(const job *j, const char *name) {
    return path_of("%s/%s.%s", scratch_folder(), j->name, name);
}

stats job_stats(const job *j) {
    stats totals = {0};
    contents file;
    if (file_read(job_scratch(j, "stats").text, sizeof totals, &file)) {
        memcpy(&totals, file.data, file.size);
        free(file.data);
    }
    return totals;
}

static void add_counts(uint64_t *sums, const uint64_t *counts, size_t length) {
    for (size_t i = 0; i < length; i++) {
        sums[i] += counts[i];
    }
}

stats campaign_stats(const campaign *c, const setup *only) {
    stats sum = {0};
    for (size_t i = 0; i < c->job_count; i++) {
        if (only != NULL && !setup_equal(only, &c->jobs[i].setup)) {
            continue;
        }
        stats one = job_stats(&c->jobs[i]);
        sum.inputs += one.inputs;
        sum.records += one.records;
        sum.steps += one.steps;
        sum.site_transitions += one.site_transitions;
        sum.preemptions += one.preemptions;
        add_counts(sum.events, one.events, MILESTONE_COUNT);
        add_counts(sum.arrivals, one.arrivals, POINT_NUMBERS);
        add_counts(sum.parked_at, one.parked_at, POINT_NUMBERS);
    }
    return sum;
}
