/* Has the reference say what an operation may come to. */
#include "model/outcomes/outcomes.h"

#include <string.h>

bool outcomes_restore(outcomes_state *o, settling how) {
    const ref_header *headers[NMETHOD_SLOTS];
    bool wanted = how == AS_IT_IS;
    for (uint32_t n = 0; n < NMETHOD_SLOTS; n++) {
        headers[n] = &o->seen->nmethods[n].header;
        bool may_settle = how != AS_IT_IS && header_is_alive(headers[n]);
        for (const open_operation *p = o->operations;
             may_settle && p < o->operations + THREAD_COUNT; p++) {
            if (p->open && p->halted && !p->unjudged && in_set(p->unsettled, n)) {
                headers[n] = how == AS_IT_WAS ? &p->headers_before[n]
                                              : &p->predictions[0].state.nmethods[n].header;
                wanted = true;
            }
        }
    }
    if (wanted) {
        picture_restore(o->seen, o->run, o->reference, headers, o->origins);
    }
    return wanted;
}

/* Which nmethod a visit takes is the implementation's choice. If it ran in one turn, it took the
 * one that changed. Otherwise it may have taken any, and the cold one goes last here so that each
 * is left as a visit to it alone would leave it. */
static void visit(outcomes_state *o, const open_operation *p) {
    ref_thread *sweeper = &o->reference->threads[p->op.thread];
    sweeper->op = &p->op;
    uint32_t first = p->op.nmethod + 1; /* 0 if none is cold */
    for (uint32_t i = 0; i < NMETHOD_SLOTS; i++) {
        uint32_t n = (first + i) % NMETHOD_SLOTS;
        ref_nmethod *nmethod = &o->reference->nmethods[n];
        if (!nmethod->present || in_set(o->visited, n)) {
            continue;
        }
        if (in_set(o->unvisited, n) && ref_visit_is_idle(sweeper, nmethod)) {
            o->unvisited &= ~(1U << n);
        }
        if (p->halted || p->mine[n] != 0) {
            ref_visit(sweeper, nmethod);
        }
    }
}

static ic_result run_reference(outcomes_state *o, const open_operation *p, const ic_op *op) {
    ref_vm *vm = o->reference;
    if (vm->stubs_used > o->config.stub_slots / 2) {
        ic_reference.operations[IC_OP_SAFEPOINT](vm, op);
    }
    /* Which dispatch stubs exist shows only in a shortage, where either outcome is right. */
    memset(vm->has_vtable_stub, 0, sizeof vm->has_vtable_stub);
    memset(vm->has_itable_stub, 0, sizeof vm->has_itable_stub);
    vm->kept_loaders = o->kept;
    vm->pass_open = false;
    if (is_visit(o, p)) {
        visit(o, p);
        return (ic_result){.status = IC_DONE};
    }
    /* The caller may be code that is settled as not yet there, and a `leave` may be run again. */
    if ((p->kind == IC_OP_CALL && !vm->nmethods[op->nmethod].present) ||
        (p->kind == IC_OP_LEAVE && vm->threads[op->thread].depth == 0)) {
        return (ic_result){.status = IC_DONE};
    }
    return ic_reference.operations[p->kind](vm, op);
}

/* Keeps the prediction that has just been written after the others, and returns whether it is new.
 */
static bool keep_last(open_operation *p) {
    const prediction *last = &p->predictions[p->prediction_count];
    for (const prediction *other = p->predictions; other < last; other++) {
        bool same =
            results_equal(p->kind, other->result, last->result) && other->kept == last->kept;
        for (uint32_t n = 0; same && n < NMETHOD_SLOTS; n++) {
            same = picture_differences(&other->state.nmethods[n], &last->state.nmethods[n]) == 0;
        }
        if (same) {
            return false;
        }
    }
    p->unjudged |= p->prediction_count == MOST_PREDICTIONS;
    p->prediction_count += !p->unjudged;
    return true;
}

static void predict_in(outcomes_state *o, open_operation *p, ic_shortage shortage) {
    ic_op op = p->op;
    op.shortage = shortage;
    const prediction *first = p->predictions;
    prediction *next = &p->predictions[p->prediction_count];
    next->result = run_reference(o, p, &op);
    next->kept = o->run->world.follower_kept;
    picture_take(&next->state, o->run, o->reference);
    /* A call is in a race if its place in the order matters. */
    if (keep_last(p) && p->kind == IC_OP_CALL && shortage == p->op.shortage) {
        uint32_t parts = picture_differences(&first->state.nmethods[op.nmethod],
                                             &next->state.nmethods[op.nmethod]);
        p->raced |= in_set(parts, op.site) || !results_equal(p->kind, first->result, next->result);
    }
}

void outcomes_predict(outcomes_state *o, open_operation *p) {
    if (!p->unjudged) {
        predict_in(o, p, p->op.shortage);
    }
}

/* An operation that meets another's work half done may come before it or after it. What needs which
 * memory is the implementation's business. And CodeCache_lock is only tried for a dispatch stub, so
 * to a call any overlap may be a shortage of code (T7). */
bool outcomes_predict_others(outcomes_state *o, open_operation *p) {
    bool any = false;
    for (settling how = AS_IT_IS; how <= AS_IT_WILL_BE; how++) {
        for (ic_shortage shortage = 0; shortage <= IC_SHORT_OF_CODE; shortage++) {
            bool contended = p->overlaps && p->kind == IC_OP_CALL && shortage == IC_SHORT_OF_CODE;
            bool other = shortage == p->op.shortage
                             ? how != AS_IT_IS
                             : p->op.shortage != IC_SHORT_OF_NOTHING || contended;
            if (other && !p->unjudged && outcomes_restore(o, how)) {
                predict_in(o, p, shortage);
                any = true;
            }
        }
    }
    if (is_visit(o, p) && p->halted) { /* for the nmethods that it does not take */
        p->predictions[p->prediction_count] = (prediction){.state = *o->seen};
        keep_last(p);
    }
    return any;
}
