#include "model/expectations.h"

#include "engine/scheduler.h"
#include "engine/tsan.h"
#include "frontend/perform.h"
#include "frontend/report.h"
#include "model/milestones.h"
#include "model/names.h"

static size_t next;
static bool stop_ignored;

typedef struct verdict {
    bool holds;
    const char *observed;
} verdict;

void expectations_reset(void) {
    next = 0;
    stop_ignored = false;
}

static verdict judge_site(const uint8_t *operand) {
    if (!snapshot.nmethods[operand[0]].present) {
        return (verdict){false, "there is no such nmethod"};
    }
    site_snapshot site =
        snapshot_read_site(run.options.impl->views, run.vm, operand[0], operand[1]);
    transit how = is_in_transition(&site) ? TRANSIT_IN_TRANSITION : TRANSIT_IN_PLACE;
    return (verdict){state_of(site.effective) == operand[2] &&
                         (operand[3] == TRANSIT_EITHER || operand[3] == how),
                     say_site_state(&site)};
}

static verdict judge_nmethod(uint32_t n, nmethod_fact fact) {
    ic_nmethod_view view;
    if (!run.options.impl->views->nmethod(run.vm, n, &view)) {
        return (verdict){fact == FACT_ABSENT, "absent"};
    }
    const bool facts[] = {
        [FACT_NOT_INSTALLED] = view.state == IC_NOT_INSTALLED,
        [FACT_IN_USE] = view.state == IC_IN_USE,
        [FACT_NOT_ENTRANT] = view.state == IC_NOT_ENTRANT,
        [FACT_UNLOADED] = view.state == IC_UNLOADED,
        [FACT_ZOMBIE] = view.state == IC_ZOMBIE,
        [FACT_UNLOADING] = view.unloading,
        [FACT_ARMED] = view.armed,
        [FACT_DISARMED] = !view.armed,
        [FACT_PINNED] = view.pins != 0,
    };
    return (verdict){facts[fact], say_nmethod_view(&view)};
}

static verdict judge_call(const uint8_t *operand) {
    last_call call = perform_last_call(operand[0]);
    if (!call.made) {
        return (verdict){false, "its last call did not apply, or has not returned"};
    }
    return (verdict){call.method == operand[1] && call.compiled == (operand[2] == TIER_COMPILED),
                     say("%s %s", vocabulary_word(OPERAND_METHOD, call.method),
                         vocabulary_word(OPERAND_TIER, call.compiled))};
}

static verdict judge_count(size_t count, unsigned expected) {
    return (verdict){count == expected, say("%zu", count)};
}

static verdict judge(const expectation *e) {
    static uint64_t queue[QUEUE_ROOM];
    const uint8_t *operand = e->operands;
    const ic_views *views = run.options.impl->views;
    if (e->kind == EXPECT_THREAD) {
        thread_status status = sched_status(operand[0]);
        return (verdict){status == operand[1], vocabulary_word(OPERAND_THREAD_STATUS, status)};
    }
    if (e->kind == EXPECT_RAN) {
        return judge_call(operand);
    }
    if (views == NULL) {
        return (verdict){false, "this implementation has no views to tell it by"};
    }
    switch (e->kind) {
    case EXPECT_SITE:
        return judge_site(operand);
    case EXPECT_NMETHOD:
        return judge_nmethod(operand[0], operand[1]);
    case EXPECT_HOLDERS:
        return judge_count(snapshot_drop_freed_holders(), operand[0]);
    case EXPECT_QUEUED:
        return judge_count(views->release_queue(run.vm, queue, QUEUE_ROOM), operand[0]);
    case EXPECT_STUBS:
        return judge_count(views->vm(run.vm).stubs_used, operand[0]);
    default:
        return (verdict){milestones_reached(operand[0]) == (e->kind == EXPECT_REACHED),
                         milestones_reached(operand[0]) ? "reached" : "not reached"};
    }
}

void expectations_check(size_t records_done) {
    const input *in = run.in;
    stop_ignored |= run.options.target == RUN_SEQUENTIAL && records_done != 0 &&
                    in->records[records_done - 1].stop_point != POINT_NONE;
    for (; !stop_ignored && next < in->expectation_count &&
           in->expectations[next].after == records_done;
         next++) {
        const expectation *e = &in->expectations[next];
        tsan_look_away();
        run_observing = true;
        verdict outcome = judge(e);
        if (!outcome.holds) {
            report_finding(ORACLE_SAFETY, "expectation", NO_SUBJECT,
                           say("The scenario's expectation on line %u does not hold.", e->line),
                           say_expectation(e), outcome.observed);
        }
        run_observing = false;
        tsan_look_back();
    }
}
