#include "frontend/context.h"

#include "engine/code_space.h"
#include "engine/heap.h"
#include "engine/scheduler.h"
#include "frontend/perform.h"
#include "frontend/report.h"
#include "frontend/stats.h"
#include "frontend/world.h"
#include "model/expectations.h"
#include "model/lockstep.h"
#include "model/model.h"
#include "search/feedback/feedback.h"
#include "search/near_misses.h"

const char *const run_target_names[RUN_TARGETS] = {"sequential", "interleaved", "threads"};
const char *const oracle_level_names[ORACLE_LEVELS] = {"safety", "invariants", "all"};

run_context run;
_Thread_local uint32_t run_thread = IC_NONE;
_Thread_local bool run_observing;

static void link_method(ic_method *method) {
    if (run.options.impl->link_method != NULL) {
        run.options.impl->link_method(run.vm, method);
    }
    lockstep_link_method(method);
}

/* An implementation with one way of unloading gets that one. */
static bool unloads_concurrently(const input_header *header, const ic_impl *impl) {
    bool has_pause = impl->operations[IC_OP_GC_PAUSE] != NULL;
    bool has_phases = impl->operations[IC_OP_GC_MARK_END] != NULL;
    return has_pause == has_phases ? header->concurrent_unloading : has_phases;
}

static void set_up(const input *in, const run_options *options) {
    bool viewable = options->impl->views != NULL && options->target != RUN_THREADS;
    run = (run_context){
        .in = in,
        .options = *options,
        .level = viewable ? options->oracle : ORACLE_SAFETY,
        .config = {.threads = THREAD_COUNT,
                   .java_threads = THREAD_GC,
                   .nmethods = NMETHOD_SLOTS,
                   .frames = STACK_DEPTH + 1,
                   .stub_slots = in->header.stub_slots,
                   .code_bytes = CODE_SPACE_BYTES,
                   .concurrent_unloading = unloads_concurrently(&in->header, options->impl),
                   .osr_shortcut = in->header.osr_shortcut,
                   .reuse_code = in->header.reuse_code},
    };
    run.watching = viewable && (run.level != ORACLE_SAFETY || options->journal != NULL ||
                                in->expectation_count != 0);
    heap_reset();
    code_space_reset();
    perform_reset();
    feedback_reset();
    expectations_reset();
    survey_start(in);
    run.vm = options->impl->create(&run.config, &world_host);
    if (run.vm == NULL) {
        report_finding(ORACLE_SAFETY, "no-vm", NO_SUBJECT,
                       "The implementation fails to start with memory to spare.", "a VM", "null");
    }
    oracles_start();
    world_create(link_method);
}

run_outcome run_input(const input *in, const run_options *options) {
    static const workload work = {perform_record, perform_wind_down, expectations_check};
    stats_totals->inputs++;
    stats_totals->records += in->count;
    set_up(in, options);
    (options->target == RUN_THREADS ? &real_thread_scheduler : &fiber_scheduler)
        ->run_records(options->work != NULL ? options->work : &work);
    oracles_finish();
    options->impl->destroy(run.vm);
    heap_check_leaks();
    code_space_check_leak();
    survey_finish(in);
    near_misses_finish(in);
    run.in = NULL;
    return (run_outcome){run.trace_hash};
}
