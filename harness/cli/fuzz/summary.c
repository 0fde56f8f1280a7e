#include "cli/fuzz/summary.h"

#include "cli/fuzz/engine.h"
#include "cli/fuzz/findings.h"
#include "cli/json.h"
#include "cli/system/files.h"
#include "cli/system/progress.h"
#include "cli/system/status.h"

#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_WIDTH = 100,
    LABEL_WIDTH = 15,
    JSON_DIGITS = 9,
};

static size_t count_reached(const uint64_t *counts, size_t first, size_t end) {
    size_t reached = 0;
    for (size_t i = first; i < end; i++) {
        reached += counts[i] > 0;
    }
    return reached;
}

static size_t own_points(const uint64_t *counts) {
    return count_reached(counts, IC_FIRST_POINT, POINT_NUMBERS);
}

/* The stepper's points lie in the implementation's generated code. */
static bool any_inside(const uint64_t *counts) {
    return own_points(counts) + count_reached(counts, POINT_CODE_MOV, POINT_CODE_LOAD + 1) > 0;
}

static uint64_t rate(const campaign *c, uint64_t count) {
    return c->seconds > 0 ? (uint64_t)((double)count / c->seconds) : 0;
}

static bool counts_events(const campaign *c) {
    return c->plan.setups.items[0].oracle > ORACLE_SAFETY;
}

static size_t corpus_size(const campaign *c) {
    return c->resumed + c->pool.kept;
}

/* Of any one process. */
static uint64_t peak_mb(const campaign *c, const setup *only) {
    uint64_t peak = 0;
    for (size_t i = 0; i < c->job_count; i++) {
        if ((only == NULL || setup_equal(only, &c->jobs[i].setup)) && c->jobs[i].peak_kb > peak) {
            peak = c->jobs[i].peak_kb;
        }
    }
    return peak >> 10;
}

/* The lowest of the setup's jobs, or a negative. */
static double stability(const campaign *c, const setup *how) {
    double lowest = -1;
    for (size_t i = 0; i < c->job_count && c->plan.engine->stability != NULL; i++) {
        if (setup_equal(how, &c->jobs[i].setup)) {
            double own = c->plan.engine->stability(c, &c->jobs[i]);
            lowest = own >= 0 && (lowest < 0 || own < lowest) ? own : lowest;
        }
    }
    return lowest;
}

void summary_show_status(const campaign *c) {
    stats totals = campaign_stats(c, NULL);
    path reach = counts_events(c)
                     ? path_of("events %zu/%d", count_reached(totals.events, 0, MILESTONE_COUNT),
                               MILESTONE_COUNT)
                     : path_of("points %zu/%zu", own_points(totals.arrivals),
                               icfuzz_implementation.point_count);
    progress_show(stdout,
                  "%4.0f s  %" PRIu64 " inputs  %" PRIu64 "/s  corpus %zu  %s  %" PRIu64
                  " MB  findings %zu",
                  c->seconds, totals.inputs, rate(c, totals.inputs), corpus_size(c), reach.text,
                  peak_mb(c, NULL), c->finding_count);
}

void summary_check_tested(campaign *c) {
    if (c->finding_count > 0 || c->errors.count > 0) {
        return;
    }
    for (size_t i = 0; i < c->plan.setups.count; i++) {
        const setup *how = &c->plan.setups.items[i];
        stats totals = campaign_stats(c, how);
        const char *fault = NULL;
        if (totals.inputs == 0) {
            fault = "no input was executed";
        } else if (!any_inside(totals.arrivals)) {
            fault = "no point inside the implementation was reached, so it went untested; its "
                    "shared accesses must go through <icfuzz/hooks.h>";
        } else if (how->target == RUN_INTERLEAVED && totals.preemptions == 0) {
            fault = "no thread was preempted inside the implementation, so no race was tested";
        }
        if (fault != NULL) {
            words_add(&c->errors, "%s: %s", setup_name(how).text, fault);
        }
    }
}

int summary_exit_status(const campaign *c) {
    if (c->errors.count > 0) {
        return EXIT_BROKEN;
    }
    return c->finding_count > 0 ? EXIT_FINDING : EXIT_CLEAN;
}

static json_t *json_seconds(double seconds) {
    return json_real(round(seconds * 1e3) / 1e3);
}

static json_t *events_json(const stats *totals) {
    json_t *reached = json_object();
    json_t *missed = json_array();
    for (unsigned i = 0; i < MILESTONE_COUNT; i++) {
        const char *word = vocabulary_word(OPERAND_MILESTONE, i);
        if (totals->events[i] > 0) {
            json_object_set_new(reached, word, json_count(totals->events[i]));
        } else {
            json_array_append_new(missed, json_string(word));
        }
    }
    return json_pack("{so so}", "reached", reached, "not_reached", missed);
}

static json_t *points_json(const stats *totals) {
    const ic_impl *impl = &icfuzz_implementation;
    json_t *missed = json_array();
    for (size_t i = 0; i < impl->point_count; i++) {
        if (totals->arrivals[impl->points[i].number] == 0) {
            json_array_append_new(missed, json_text(impl->points[i].name));
        }
    }
    return json_pack("{so so so so}", "declared", json_count(impl->point_count), "reached",
                     json_count(own_points(totals->arrivals)), "preempted_at",
                     json_count(own_points(totals->parked_at)), "not_reached", missed);
}

static void add_totals(json_t *object, const campaign *c, const setup *only) {
    stats totals = campaign_stats(c, only);
    json_object_set_new(object, "inputs", json_count(totals.inputs));
    json_object_set_new(object, "inputs_per_second", json_count(rate(c, totals.inputs)));
    json_object_set_new(object, "records", json_count(totals.records));
    json_object_set_new(object, "steps", json_count(totals.steps));
    json_object_set_new(object, "site_transitions", json_count(totals.site_transitions));
    json_object_set_new(object, "preemptions", json_count(totals.preemptions));
    json_object_set_new(object, "peak_memory_mb", json_count(peak_mb(c, only)));
    json_object_set_new(object, "events", counts_events(c) ? events_json(&totals) : json_null());
    json_object_set_new(object, "points", points_json(&totals));
}

static json_t *setups_json(const campaign *c) {
    json_t *list = json_array();
    for (size_t i = 0; i < c->plan.setups.count; i++) {
        const setup *how = &c->plan.setups.items[i];
        json_t *item = setup_json(how);
        add_totals(item, c, how);
        double stable = stability(c, how);
        if (stable >= 0) {
            json_object_set_new(item, "stability", json_real(stable));
        }
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *findings_json(const campaign *c) {
    json_t *list = json_array();
    for (size_t i = 0; i < c->finding_count; i++) {
        const finding *f = &c->findings[i];
        json_t *item = setup_json(&f->setup);
        json_object_set_new(item, "signature", json_text(f->signature.text));
        json_object_set_new(item, "seconds", json_seconds(f->seconds));
        json_object_set_new(item, "inputs", json_count(f->inputs));
        json_object_set_new(item, "count", json_count(f->count));
        json_object_set_new(item, "files", json_texts(&f->files));
        json_object_set_new(item, "minimized",
                            f->minimized ? json_text(f->reproducer.text) : json_null());
        json_object_set_new(item, "records", json_count(f->smallest.count));
        json_object_set_new(item, "report", json_text(finding_report(c, f).text));
        json_array_append_new(list, item);
    }
    return list;
}

void summary_save(const campaign *c) {
    json_t *all = json_pack("{ss so ss so so sb si so}", "version", ICFUZZ_VERSION,
                            "implementation", json_text(icfuzz_implementation.name), "engine",
                            c->plan.engine->name, "seed", json_count(c->plan.seed), "seconds",
                            json_seconds(c->seconds), "interrupted", c->interrupted, "exit_status",
                            summary_exit_status(c), "errors", json_texts(&c->errors));
    json_object_set_new(all, "findings", findings_json(c));
    json_object_set_new(all, "corpus",
                        json_pack("{so so so so}", "folder", json_text(c->plan.corpus.text),
                                  "seeds", json_count(c->seeds), "resumed", json_count(c->resumed),
                                  "size", json_count(corpus_size(c))));
    add_totals(all, c, NULL);
    json_object_set_new(all, "setups", setups_json(c));
    char *text = allocated(json_dumps(all, JSON_INDENT(2) | JSON_REAL_PRECISION(JSON_DIGITS)));
    size_t length = strlen(text);
    text[length] = '\n';
    file_write(path_of("%s/summary.json", c->plan.out).text, text, length + 1);
    free(text);
    json_decref(all);
}

static void print_events(const char *label, const stats *totals, bool reached) {
    size_t column = (size_t)printf("  %-*s", LABEL_WIDTH - 3, label);
    for (unsigned i = 0; i < MILESTONE_COUNT; i++) {
        const char *word = vocabulary_word(OPERAND_MILESTONE, i);
        if ((totals->events[i] > 0) != reached) {
            continue;
        }
        if (column + 1 + strlen(word) > LINE_WIDTH) {
            column = (size_t)printf("\n%*s", LABEL_WIDTH - 1, "");
        }
        column += (size_t)printf(" %s", word);
    }
    puts(column < LABEL_WIDTH ? " none" : "");
}

static void print_setup(const campaign *c, const setup *how) {
    stats totals = campaign_stats(c, how);
    printf("  %-22s %10" PRIu64 " inputs %7" PRIu64 "/s  peak %" PRIu64 " MB", setup_name(how).text,
           totals.inputs, rate(c, totals.inputs), peak_mb(c, how));
    double stable = stability(c, how);
    if (stable >= 0) {
        printf("  stability %.2f%%", stable);
    }
    putchar('\n');
}

static void print_finding(const campaign *c, const finding *f) {
    printf("\n%s, on %s\n  found after %.1f s and %" PRIu64 " inputs; seen %zu time%s\n",
           f->signature.text, setup_name(&f->setup).text, f->seconds, f->inputs, f->count,
           plural(f->count));
    printf("  %-10s %s (%zu record%s)\n  report:    %s\n  replay:    ",
           f->minimized ? "minimised:" : "input:", f->reproducer.text, f->smallest.count,
           plural(f->smallest.count), finding_report(c, f).text);
    setup_print_command(stdout, "replay", f->reproducer.text, &f->setup);
    if (f->setup.target == RUN_THREADS) {
        printf("  %s\n", threads_caveat);
    } else {
        fputs("  explain:   ", stdout);
        setup_print_command(stdout, "explain", f->reproducer.text, &f->setup);
    }
}

void summary_print(const campaign *c) {
    stats totals = campaign_stats(c, NULL);
    printf("\n%" PRIu64 " inputs in %.1f s (%" PRIu64 "/s)%s\n", totals.inputs, c->seconds,
           rate(c, totals.inputs), c->interrupted ? ", interrupted" : "");
    for (size_t i = 0; i < c->plan.setups.count; i++) {
        print_setup(c, &c->plan.setups.items[i]);
    }
    if (counts_events(c)) {
        print_events("reached:", &totals, true);
        print_events("not reached:", &totals, false);
    }
    printf("  points:      %zu of %zu reached in %s; %" PRIu64 " preemptions, at %zu of them\n",
           own_points(totals.arrivals), icfuzz_implementation.point_count,
           icfuzz_implementation.name, totals.preemptions, own_points(totals.parked_at));
    printf("  corpus:      %zu inputs in %s, %zu of them new\n", corpus_size(c),
           c->plan.corpus.text, c->pool.kept);
    printf("  summary:     %s/summary.json\n", c->plan.out);
    if (summary_exit_status(c) == EXIT_CLEAN) {
        puts("nothing found");
    }
    for (size_t i = 0; i < c->finding_count; i++) {
        print_finding(c, &c->findings[i]);
    }
    for (size_t i = 0; i < c->errors.count; i++) {
        warnx("%s", c->errors.items[i]);
    }
}
