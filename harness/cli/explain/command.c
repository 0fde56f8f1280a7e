/* `icfuzz explain` */
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/explain/phrases.h"
#include "cli/explain/story.h"
#include "cli/input_file.h"
#include "cli/system/files.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

typedef struct account {
    verdict result;
    story story;
} account;

/* 0 for a pass. Harm is the gravest. */
static int gravity(const story *s) {
    return s->gravest != NULL ? ORACLE_LEVELS - (int)s->gravest->found.level : 0;
}

/* A difference may show on every setup, and its harm only on the one that heeds stops. Of setups
 * that fail equally the first is told, as in `replay`; if all pass, the last. */
static account gravest_account(const input *in, const setups *choices) {
    workers crew = {0};
    account best = {0};
    for (size_t i = 0; i < choices->count && gravity(&best.story) < ORACLE_LEVELS; i++) {
        account next = {
            .result = trial_run(&crew, in, &choices->items[i],
                                TRIAL_JOURNAL | TRIAL_PRESS_ON | TRIAL_SYMBOLIZE),
        };
        story_read(&next.story, &next.result);
        if (gravity(&best.story) == 0 || gravity(&next.story) > gravity(&best.story)) {
            account former = best;
            best = next;
            next = former;
        }
        story_free(&next.story);
        verdict_clear(&next.result);
    }
    return best;
}

static const char *describe_setting(const input *in, const setup *how) {
    bool has_stops = false;
    for (size_t i = 0; i < in->count; i++) {
        has_stops |= in->records[i].stop_point != POINT_NONE;
    }
    return phrase("%s, %s%s; %s unloading, room for %u ICStub%s%s%s", icfuzz_implementation.name,
                  setup_name(how),
                  has_stops && how->target == RUN_SEQUENTIAL ? " (which ignores `until`)" : "",
                  in->header.concurrent_unloading ? "concurrent" : "stop-the-world",
                  in->header.stub_slots, plural(in->header.stub_slots),
                  in->header.osr_shortcut ? ", the OSR shortcut" : "",
                  in->header.reuse_code ? ", code memory reused at once" : "");
}

/* What the run printed, up to the harness's own report, which the story retells. */
static const char *foreign_report(const char *report) {
    const char *own = strstr(report, "\nicfuzz: ");
    own = own != NULL ? own : strstr(report, "The run ended without a report");
    return own != NULL ? phrase("%.*s", (int)(own - report), report) : report;
}

static void write_page(const char *name, const story *s) {
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *out = allocated(open_memstream(&text, &size));
    story_print_html(out, s);
    fclose(out);
    g_autoptr(GString) page = g_string_new("");
    append_printable(page, text, size, "\n\t");
    file_write(name, page);
}

int command_explain(int argc, char **argv) {
    setup_flags flags;
    bool binary = false;
    bool verbose = false;
    const char *html = NULL;
    const option options[] = {
        {"html", "OUT", "Also write the story as one page, with swim lanes", .text = &html},
        {"verbose", NULL, "Show routine steps too: locks, pins, polls and stack scans", 'v',
         .flag = &verbose},
        {0},
    };
    const usage use = {
        "FILE",
        "Tells the story of an input: what each thread did, and which rule was broken.\v"
        "The run goes on past a difference from the reference and past a broken invariant, to "
        "show what they lead to. Minimise a long input first.",
        options,
        .noun = "file",
        .binary = &binary,
        .flags = &flags};
    const char *file = arguments_parse(argc, argv, &use)[0];
    setup_refuse_threads(&flags,
                         "real threads have no one order of steps to tell: use --target "
                         "interleaved, or `icfuzz explore` to find a schedule that fails there");
    setups choices = setups_choose(&flags, worker_program);
    input in;
    input_form form = input_file_load(file, binary, &in);
    if (form == FORM_UNREADABLE) {
        return EXIT_USAGE;
    }
    if (html != NULL) {
        output_require(html, FILE_PAGE, file);
    }
    account told = gravest_account(&in, &choices);
    story *s = &told.story;
    if (s->gravest == NULL && input_file_tested_nothing(file, form, &in)) {
        exit(EXIT_USAGE);
    }
    s->file = printable(file);
    s->setting = describe_setting(&in, &told.result.setup);
    s->command = interned("%s\n", setup_command("replay", file, binary, &told.result.setup));
    s->report = foreign_report(told.result.report != NULL ? told.result.report : "");
    story_focus(s, verbose);
    story_brief(s);
    story_gloss(s);
    if (html != NULL) {
        write_page(html, s);
    }
    story_print_text(stdout, s);
    int status = s->gravest != NULL ? EXIT_FINDING : EXIT_CLEAN;
    story_free(s);
    verdict_clear(&told.result);
    return status;
}
