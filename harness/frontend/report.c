#include "frontend/report.h"

#include "engine/heap.h"
#include "engine/journal.h"
#include "engine/tsan.h"
#include "frontend/input/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    HASH_LETTERS = 8,
    EXIT_RUN_FAILED = 3,
};

static const char *const signature_prefixes[ORACLE_LEVELS] = {"safety", "invariant", "state"};

static void journal_finding(const char *signature, oracle_level level, subject about,
                            const char *rule, const char *expected, const char *observed) {
    if (!journal_is_on()) {
        return;
    }
    journal_write(
        run_thread, "finding", "%s\tsignature=%s\tlevel=%s\texpected=%s\tobserved=%s%s%s%s", rule,
        signature, oracle_level_names[level], expected, observed,
        about.nmethod != IC_NONE ? say("\tnmethod=n%u", about.nmethod) : "",
        about.site != IC_NONE ? say("\tsite=%s", say_site(about.nmethod, about.site)) : "",
        about.holder != 0 ? say("\tholder=%s", heap_name(about.holder)) : "");
}

static void print_place(void) {
    uint32_t number = run_thread < THREAD_COUNT ? run.working_on[run_thread] : run.record;
    if (number == RECORD_END) {
        fputs("record:    after the last, as the threads finish and the VM is torn down\n", stderr);
        return;
    }
    /* Not by say_record, which allocates: a sanitizer may be holding its allocator's locks. */
    fprintf(stderr, "record:    %u: ", number);
    text_print_record(stderr, &run.in->records[number - 1], run.options.impl);
    fputc('\n', stderr);
}

static void print_input(void) {
    fputs("input:\n\n", stderr);
    text_print(stderr, run.in, run.options.impl);
    fputc('\n', stderr);
    if (run.options.target == RUN_THREADS) {
        fputs("This ran on real threads, so it may not fail again. "
              "Try it with --target interleaved too.\n",
              stderr);
    }
    if (!run.options.caller_prints_replay) {
        fprintf(stderr, "replay:    icfuzz replay --target %s --oracle %s FILE\n",
                run_target_names[run.options.target], oracle_level_names[run.level]);
    }
}

/* ClusterFuzz merges crash states that look alike unless they hold "FuzzerHash=", and rewrites
 * runs of digits, hence the letters. libFuzzer's minimiser goes by the DEDUP_TOKEN. */
static void print_for_engines(const char *signature) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (const char *c = signature; *c != '\0'; c++) {
        hash = (hash ^ (uint8_t)*c) * UINT64_C(0x100000001b3);
    }
    char letters[HASH_LETTERS + 1] = {0};
    for (size_t i = 0; i < HASH_LETTERS; i++, hash /= 26) {
        letters[i] = (char)('a' + hash % 26);
    }
    fprintf(stderr, "ASSERTION FAILED: FuzzerHash=%s %s\nDEDUP_TOKEN: %s\n", letters, signature,
            signature);
}

void report_finding(oracle_level level, const char *kind, subject about, const char *rule,
                    const char *expected, const char *observed) {
    if (level > run.level) {
        return;
    }
    tsan_look_away();
    const char *signature = say("%s:%s", signature_prefixes[level], kind);
    journal_finding(signature, level, about, rule, expected, observed);
    if (run.options.press_on && level != ORACLE_SAFETY) {
        run.level = level - 1;
        tsan_look_back();
        return;
    }
    static bool reporting;
    while (__atomic_exchange_n(&reporting, true, __ATOMIC_RELAXED)) {
        pause(); /* of two real threads that fail at once, one reports */
    }
    fprintf(stderr, "\nicfuzz: %s\nsignature: %s\n", rule, signature);
    print_place();
    if (about.nmethod != IC_NONE) {
        fprintf(stderr, "at:        %s\n", say_site(about.nmethod, about.site));
    }
    fprintf(stderr, "expected:  %s\nobserved:  %s\n", expected, observed);
    print_input();
    print_for_engines(signature);
    run.in = NULL; /* so that the sanitizer's report of the abort gets no second signature */
    abort();
}

void report_sanitizer(const char *kind, const char *summary) {
    const char *signature = say("sanitizer:%s", kind);
    journal_finding(signature, ORACLE_SAFETY, NO_SUBJECT, "A sanitizer objects.",
                    "no sanitizer report", summary);
    fprintf(stderr, "\nicfuzz: A sanitizer objects; its report is above.\nsignature: %s\n",
            signature);
    print_place();
    print_input();
}

void report_setup_failure(const char *what) {
    fprintf(stderr, "icfuzz: cannot get %s: %s\n", what, strerror(errno));
    _exit(EXIT_RUN_FAILED);
}
