#include "search/explore/end_state.h"

#include "engine/tsan.h"
#include "frontend/perform.h"
#include "frontend/report.h"
#include "frontend/world.h"
#include "model/names.h"

#include <string.h>

typedef struct operation_result {
    last_call call;
    ic_status own;
} operation_result;

static const input *operations;
static operation_result results[THREAD_COUNT][END_STATE_MAX_OPERATIONS];
static size_t done[THREAD_COUNT];
static char text[END_STATE_BYTES];
static size_t length;
static bool described;

/* This runs once for each schedule, where printf would take a good share of the time. */
#define ADD(...) add_words((const char *const[]){__VA_ARGS__, NULL})

static void add_words(const char *const *words) {
    for (; *words != NULL; words++) {
        size_t size = strnlen(*words, sizeof text - 1 - length);
        memcpy(text + length, *words, size);
        length += size;
    }
}

static void add_number(size_t number) {
    if (number >= 10) {
        add_number(number / 10);
    }
    ADD((char[]){(char)('0' + number % 10), '\0'});
}

static void add_value(const void *metadata) {
    ADD(world_is_dead((uintptr_t)metadata) ? "dead " : "",
        metadata != NULL ? heap_name((uintptr_t)metadata) : "null");
}

static void add_results(void) {
    static const char *const statuses[] = {"done", "skipped", "out of memory"};
    size_t seen[THREAD_COUNT] = {0};
    for (size_t i = 0; i < operations->count; i++) {
        const record *r = &operations->records[i];
        const operation_result *result = &results[r->thread][seen[r->thread]++];
        if (r->op != OP_CALL && r->op < OP_FIRST_OWN) {
            continue;
        }
        ADD("operation ");
        add_number(i + 1);
        if (r->op != OP_CALL) {
            ADD(": ", result->own <= IC_NO_MEMORY ? statuses[result->own] : "no known status",
                "\n");
        } else if (result->call.made) {
            ADD(": ", vocabulary_word(OPERAND_METHOD, result->call.method),
                result->call.compiled ? " ran compiled\n" : " ran in the interpreter\n");
        } else {
            ADD(": the call did not apply\n");
        }
    }
}

static void add_site(const ic_views *views, uint32_t n, uint32_t index) {
    site_snapshot site = snapshot_read_site(views, run.vm, n, index);
    if (site.raw.kind == IC_TO_RESOLVER) {
        return;
    }
    ADD(vocabulary_word(OPERAND_NMETHOD, n), ".", vocabulary_word(OPERAND_SITE, index), ": ");
    uint64_t holder = holder_of(site.effective);
    if (holder == 0) {
        ADD(say_pair(site.effective));
    } else if (heap_find_live(holder, "holder") != NULL) {
        ADD(vocabulary_word(OPERAND_SITE_STATE, state_of(site.effective)), " ",
            say_holder(views->holder(run.vm, holder)));
    } else {
        ADD("a holder entry, with no live holder");
    }
    ADD(is_in_transition(&site) ? ", in transition\n" : "\n");
}

static void add_nmethod(const ic_views *views, uint32_t n, const ic_nmethod_view *view) {
    bool is_code =
        world_find_method(view->method) != NULL && views->method(run.vm, view->method).code == n;
    ADD(vocabulary_word(OPERAND_NMETHOD, n), ": ", name_of_state(view->state),
        is_code ? ", the code of " : ", method ");
    add_value(view->method);
    ADD(", stack mark ");
    add_number(view->stack_mark);
    if (view->pins != 0) {
        ADD(", pins ");
        add_number(view->pins);
    }
    ADD(view->unloading ? ", unloading" : "", view->armed ? ", armed" : "",
        view->entry_patched ? ", entry patched" : "", view->registered ? "" : ", unregistered",
        view->osr_listed ? ", in the OSR list\n" : "\n");
    for (uint32_t index = 0; index < SITE_COUNT; index++) {
        add_site(views, n, index);
    }
}

static void add_frames(const ic_views *views, uint32_t thread) {
    uint32_t frames[STACK_DEPTH + 1];
    size_t depth = views->frames(run.vm, thread, frames, STACK_DEPTH + 1);
    for (size_t i = 0; i < depth; i++) {
        ADD(i == 0 ? say("frames of %s: ", say_thread(thread)) : " ", say_nmethod(frames[i]),
            i + 1 == depth ? "\n" : "");
    }
}

static void add_views(const ic_views *views) {
    for (uint32_t n = 0; n < NMETHOD_SLOTS; n++) {
        ic_nmethod_view view;
        if (views->nmethod(run.vm, n, &view)) {
            add_nmethod(views, n, &view);
        }
    }
    for (uint32_t thread = 0; thread < MUTATOR_COUNT; thread++) {
        add_frames(views, thread);
    }
    static uint64_t queue[QUEUE_ROOM];
    ic_vm_view vm = views->vm(run.vm);
    ADD("stub slots used: ");
    add_number(vm.stubs_used);
    ADD(", holders queued: ");
    add_number(views->release_queue(run.vm, queue, QUEUE_ROOM));
    ADD("\nsweeper passes begun: ");
    add_number(vm.pass);
    ADD("\n");
}

void end_state_start(const input *given) {
    operations = given;
    memset(done, 0, sizeof done);
    described = false;
}

void end_state_perform(uint32_t thread, const record *r) {
    perform_record(thread, r);
    results[thread][done[thread]++] =
        (operation_result){perform_last_call(thread), perform_last_own_status(thread)};
}

void end_state_wind_down(uint32_t thread) {
    if (!described) {
        described = true;
        length = 0;
        tsan_look_away();
        run_observing = true;
        add_results();
        if (run.options.impl->views != NULL) {
            add_views(run.options.impl->views);
        }
        run_observing = false;
        tsan_look_back();
        text[length] = '\0';
    }
    perform_wind_down(thread);
}

const char *end_state_text(void) {
    return text;
}
