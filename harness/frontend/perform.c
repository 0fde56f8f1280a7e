#include "frontend/perform.h"

#include "engine/heap.h"
#include "engine/journal.h"
#include "frontend/report.h"
#include "frontend/world.h"
#include "model/model.h"
#include "search/survey.h"

#include <icfuzz/hooks.h>

#include <string.h>

/* An honest pass takes a step for each slot, and two more. */
enum {
    MOST_SWEEPER_STEPS = 64 * NMETHOD_SLOTS
};

typedef struct frame {
    uint8_t nmethod;
    uint8_t method;
} frame;

typedef struct java_thread {
    ic_shortage shortage;
    frame frames[STACK_DEPTH + 1];
    size_t depth;
    uint16_t pins[NMETHOD_SLOTS];
    last_call last_call;
    ic_status last_own_status;
} java_thread;

static struct {
    java_thread threads[THREAD_COUNT];
    /* What was last compiled into each slot: 1 + twice the method's id + whether it is OSR code, or
     * 0. One relaxed word, as real threads race on it and a stale answer only makes `enter` skip.
     */
    uint32_t compiled[NMETHOD_SLOTS];
    ic_op_kind next_phase;
} state;

void perform_reset(void) {
    memset(&state, 0, sizeof state);
    state.next_phase = IC_OP_GC_MARK_START;
}

static java_thread *self(void) {
    return &state.threads[run_thread];
}

ic_shortage perform_shortage(void) {
    return run_thread != IC_NONE ? self()->shortage : IC_SHORT_OF_NOTHING;
}

last_call perform_last_call(uint32_t thread) {
    return state.threads[thread].last_call;
}

ic_status perform_last_own_status(uint32_t thread) {
    return state.threads[thread].last_own_status;
}

static bool lacks(ic_op_kind kind) {
    return run.options.impl->operations[kind] == NULL;
}

/* Operands are looked up after this, since a safepoint may change the world until it returns. */
static void begin(void) {
    run_pass(POINT_OP_BEGIN);
    if (run.options.impl->begin != NULL) {
        run.options.impl->begin(run.vm, run_thread);
    }
}

static void end(void) {
    world_hold(run_thread, 0);
    if (run.options.impl->end != NULL) {
        run.options.impl->end(run.vm, run_thread);
    }
}

static void note_applied(void) {
    survey_applied[run.working_on[run_thread]] = true;
}

static ic_result operate(ic_op_kind kind, ic_op op) {
    if (lacks(kind)) {
        return (ic_result){.status = IC_SKIPPED};
    }
    op.thread = run_thread;
    op.shortage = self()->shortage;
    oracles_begin(kind, &op);
    ic_result result = run.options.impl->operations[kind](run.vm, &op);
    oracles_end(kind, &result);
    if (result.status == IC_DONE) {
        world_check_told(kind, &op);
    }
    if (result.status != IC_SKIPPED || kind == IC_OP_SWEEP) {
        note_applied();
    }
    return result;
}

static uint32_t loader_bit_of(unsigned method) {
    return 1U << universe_method_loader(method);
}

static void compile(uint32_t nmethod, unsigned slot, bool osr, unsigned embedded) {
    ic_op op = {.nmethod = nmethod,
                .method = world_method(slot),
                .osr = osr,
                .embedded = world_loader(embedded),
                .sites = world_sites(slot),
                .site_count = SITE_COUNT};
    world_hold(run_thread, loader_bit_of(slot) | op.embedded->bit);
    uint32_t word = 1 + 2 * op.method->id + osr;
    if (operate(IC_OP_COMPILE, op).status == IC_DONE) {
        __atomic_store_n(&state.compiled[nmethod], word, __ATOMIC_RELAXED);
    }
}

static bool enter(uint32_t nmethod) {
    /* With no compiler, each slot stands for one method that is always there. */
    uint32_t word = lacks(IC_OP_COMPILE)
                        ? 1 + 2 * world_method(nmethod % METHOD_COUNT)->id
                        : __atomic_load_n(&state.compiled[nmethod], __ATOMIC_RELAXED);
    if (word == 0 || world_version((word - 1) / 2)->dead) {
        return false;
    }
    const method_version *version = world_version((word - 1) / 2);
    world_hold(run_thread, loader_bit_of(version->slot));
    ic_op op = {.nmethod = nmethod, .method = version->method, .osr = (word - 1) % 2};
    if (!lacks(IC_OP_ENTER) && operate(IC_OP_ENTER, op).status != IC_DONE) {
        return false;
    }
    self()->frames[self()->depth++] = (frame){(uint8_t)nmethod, version->slot};
    return true;
}

static void leave(void) {
    operate(IC_OP_LEAVE, (ic_op){.nmethod = self()->frames[self()->depth - 1].nmethod});
    self()->depth--;
}

/* A result is right if it was right at some instant of the call. Versions newer than the one that
 * was current at the start were all made during it. */
static void check_callee(const ic_op *op, unsigned slot, uint32_t oldest, const ic_result *result) {
    const method_version *ran = world_find_method(result->method);
    if (ran != NULL && ran->slot == slot && ran->method->id >= oldest) {
        return;
    }
    const char *kind = "wrong-method";
    const char *observed = heap_name((uintptr_t)result->method);
    if (ran != NULL && ran->slot == slot) {
        kind = ran->dead ? "dead-method" : "old-method";
        observed = say("%s %s", observed,
                       ran->dead ? "of a dead loader" : "as it was before a redefinition");
    }
    report_finding(ORACLE_SAFETY, kind, ABOUT_SITE(op->nmethod, op->site),
                   "A call runs a method that a fresh lookup would not select.",
                   vocabulary_word(OPERAND_METHOD, slot), observed);
}

static void call_from(frame caller, site_slot site, unsigned klass) {
    unsigned slot = universe_callee(caller.method, site, klass);
    uint32_t receiver_bit = site_is_direct(site) ? 0 : 1U << universe_klass_loader(klass);
    world_hold(run_thread, loader_bit_of(caller.method) | loader_bit_of(slot) | receiver_bit);
    ic_op op = {.nmethod = caller.nmethod,
                .site = site,
                .receiver = world_receiver(site_is_direct(site) ? 0 : klass),
                .sites = world_sites(caller.method),
                .site_count = SITE_COUNT};
    uint32_t oldest = world_method(slot)->id;
    ic_result result = operate(IC_OP_CALL, op);
    check_callee(&op, slot, oldest, &result);
    self()->last_call = (last_call){true, (uint8_t)slot, result.nmethod != IC_NONE};
}

static void call(uint32_t nmethod, site_slot site, unsigned klass) {
    java_thread *t = self();
    t->last_call.made = false;
    if (!universe_accepts(site, klass)) {
        return;
    }
    for (size_t i = 0; i < t->depth; i++) {
        if (t->frames[i].nmethod == nmethod) {
            call_from(t->frames[i], site, klass);
            return;
        }
    }
    if (enter(nmethod)) {
        call_from(t->frames[t->depth - 1], site, klass);
        leave();
    }
}

static void unpin(uint32_t nmethod) {
    if (self()->pins[nmethod] != 0) {
        self()->pins[nmethod]--;
        operate(IC_OP_UNPIN, (ic_op){.nmethod = nmethod});
    }
}

/* Returns whether the pass goes on. */
static bool sweeper_step(unsigned cold) {
    begin();
    ic_result result = operate(IC_OP_SWEEP, (ic_op){.nmethod = cold != 0 ? cold - 1 : IC_NONE});
    end();
    return result.status == IC_DONE;
}

static void sweep(unsigned passes, unsigned cold) {
    for (unsigned pass = 0; pass < passes; pass++) {
        for (unsigned steps = 0; sweeper_step(cold); steps++) {
            if (steps == MOST_SWEEPER_STEPS) {
                report_finding(ORACLE_SAFETY, "endless-sweep", NO_SUBJECT,
                               "A pass of the sweeper does not end.",
                               "about one step for each slot",
                               say("over %d steps", MOST_SWEEPER_STEPS));
            }
        }
    }
}

static void gc_operation(ic_op_kind kind) {
    begin();
    operate(kind, (ic_op){0});
    if (kind == IC_OP_GC_PAUSE || kind == IC_OP_GC_PURGE) {
        world_free_dead_metadata();
    }
    end();
}

static void collect(unsigned drop, gc_phase last) {
    world_drop(drop << 1); /* L0 cannot be dropped */
    if (!run.config.concurrent_unloading) {
        gc_operation(IC_OP_GC_PAUSE);
        return;
    }
    ic_op_kind phase;
    do {
        phase = state.next_phase;
        state.next_phase = phase == IC_OP_GC_PURGE ? IC_OP_GC_MARK_START : phase + 1;
        gc_operation(phase);
    } while (phase != IC_OP_GC_PURGE && phase - IC_OP_GC_MARK_START + PHASE_MARK_START != last);
}

static void own_operation(const record *r) {
    ic_op op = {.thread = run_thread, .shortage = r->shortage};
    for (size_t i = 0; i < IC_OWN_OPERANDS; i++) {
        op.operands[i] = r->operands[i];
    }
    self()->last_own_status =
        run.options.impl->own_ops[r->op - OP_FIRST_OWN].run(run.vm, &op).status;
    note_applied();
}

static void java_operation(const record *r) {
    const uint8_t *operand = r->operands;
    switch (r->op) {
    case OP_CALL:
        call(operand[0], operand[1], operand[2]);
        break;
    case OP_COMPILE:
        compile(operand[0], operand[1], operand[2], operand[3]);
        break;
    case OP_ENTER:
        if (self()->depth < STACK_DEPTH) {
            enter(operand[0]);
        }
        break;
    case OP_LEAVE:
        if (self()->depth != 0) {
            leave();
        }
        break;
    case OP_INVALIDATE:
        operate(IC_OP_INVALIDATE, (ic_op){.nmethod = operand[0]});
        break;
    case OP_PIN:
        if (operate(IC_OP_PIN, (ic_op){.nmethod = operand[0]}).status == IC_DONE) {
            self()->pins[operand[0]]++;
        }
        break;
    case OP_UNPIN:
        unpin(operand[0]);
        break;
    case OP_SAFEPOINT:
        operate(IC_OP_SAFEPOINT, (ic_op){0});
        break;
    case OP_CLEAN_ALL:
        operate(IC_OP_CLEAN_ALL, (ic_op){0});
        break;
    case OP_REDEFINE:
        world_hold(run_thread, loader_bit_of(operand[0]));
        operate(IC_OP_REDEFINE, (ic_op){.method = world_method(operand[0])});
        break;
    case OP_NEW_ADAPTER:
        operate(IC_OP_NEW_ADAPTER, (ic_op){0});
        break;
    default:
        own_operation(r);
    }
}

static const char *outcome_of(const record *r) {
    last_call made = self()->last_call;
    if (r->op != OP_CALL) {
        return "is done";
    }
    return !made.made ? "is done: the call did not apply"
                      : say("is done: %s ran %s", vocabulary_word(OPERAND_METHOD, made.method),
                            made.compiled ? "compiled" : "in the interpreter");
}

void perform_record(uint32_t thread, const record *r) {
    if (journal_is_on()) {
        journal_write(thread, "begin", "starts %s\top=%u", say_record(r), run.working_on[thread]);
    }
    self()->shortage = r->shortage;
    oracles_open();
    if (r->op == OP_SWEEP) {
        sweep(r->operands[0] + 1U, r->operands[1]);
    } else if (r->op == OP_VISIT) {
        sweeper_step(r->operands[0]);
    } else if (r->op == OP_COLLECT) {
        collect(r->operands[0], r->operands[1]);
    } else {
        begin();
        java_operation(r);
        end();
    }
    self()->shortage = IC_SHORT_OF_NOTHING;
    oracles_close();
    if (journal_is_on()) {
        journal_write(thread, "end", "%s", outcome_of(r));
    }
}

void perform_wind_down(uint32_t thread) {
    java_thread *t = self();
    bool busy = t->depth != 0 || thread == THREAD_M0;
    for (size_t nmethod = 0; nmethod < NMETHOD_SLOTS; nmethod++) {
        busy |= t->pins[nmethod] != 0;
    }
    if (!busy) {
        return;
    }
    oracles_open();
    begin();
    while (t->depth != 0) {
        leave();
    }
    for (uint32_t nmethod = 0; nmethod < NMETHOD_SLOTS; nmethod++) {
        while (t->pins[nmethod] != 0) {
            unpin(nmethod);
        }
    }
    if (thread == THREAD_M0) {
        operate(IC_OP_SAFEPOINT, (ic_op){0});
    }
    end();
    oracles_close();
}
