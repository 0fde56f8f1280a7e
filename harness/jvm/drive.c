#include "jvm/drive.h"

#include "engine/scheduler.h"
#include "jvm/decode.h"

#include <stdlib.h>

enum {
    BRANCH_BYTES = 5,
    PUSHF = 0x9C,
    TRACING_MICROSECONDS = 100,
    WAITING_MICROSECONDS = 300,
    IDLE_MICROSECONDS = 100 * 1000,
    /* A request is blocked once the JVM has been seen asleep this often: threads hand work to each
     * other with both asleep for a moment. On a busy machine one that waits by napping seldom looks
     * asleep, so there is a limit too. To call it blocked too soon only costs a check. */
    LOOKS_WHILE_ASLEEP = 8,
    MOST_LOOKS = 300,
    SHOWN_OUTPUT_BYTES = 48 << 10,
};

typedef struct drive {
    jvm_state *s;
    jvm_thread *thread;
    agent_request request;
    uint64_t call;
    point_id armed_for;
} drive;

/* The function, or the place of the failed assertion, from the head of an hs_err report. */
static const char *crash_site(const char *output) {
    const char *error = strstr(output, "#  Internal Error (");
    if (error != NULL) {
        const char *place = strchr(error, '(') + 1;
        size_t length = strcspn(place, ")");
        const char *file = memrchr(place, '/', length);
        return file != NULL ? say("%.*s", (int)strcspn(file + 1, ")"), file + 1)
                            : say("%.*s", (int)length, place);
    }
    const char *frame = strstr(output, "# Problematic frame:\n# ");
    if (frame == NULL) {
        return "no-report";
    }
    frame = strchr(frame, '\n') + strlen("\n# ");
    const char *function = frame + strcspn(frame, "]\n");
    bool is_named = strncmp(function, "]  ", strlen("]  ")) == 0;
    return is_named ? say("%.*s", (int)strcspn(function + strlen("]  "), "(+\n"),
                          function + strlen("]  "))
                    : say("frame-%c", *frame);
}

static _Noreturn void report_death(jvm_state *s) {
    char *output = process_output(&s->machine->process);
    const char *site = crash_site(output);
    const char *error = strstr(output, "#\n# A fatal error");
    fprintf(stderr, "%.*s\n", SHOWN_OUTPUT_BYTES, error != NULL ? error : output);
    free(output);
    engine_fail(current_thread, say_as_word(say("jvm-crash-%s", site)), 0,
                "The JVM crashes, or one of its assertions fails. Its own report is above.",
                "it goes on", site);
}

static uint64_t breakpoint_for(const drive *d, point_id stop) {
#define POINT_FUNCTION(number, name, function) [number] = (function),
    static const char *const functions[POINT_NUMBERS] = {JVM_POINTS(POINT_FUNCTION)};
    /* Other threads could read a stamp for as long as a compilation is held. */
    request_kind kind = d->request.kind;
    if (stop == POINT_NONE || stop == POINT_OP_BEGIN || stop == POINT_BLOCKED ||
        kind == REQUEST_BEGIN || kind == REQUEST_COMPILE || kind == REQUEST_ENTER ||
        kind == REQUEST_LEAVE) {
        return 0;
    }
    if (stop < IC_FIRST_POINT) {
        return d->call == 0 || site_is_direct(d->request.site) ? d->call
                                                               : d->call - MOV_IMM64_BYTES;
    }
    uint64_t offset =
        functions[stop] != NULL ? symbols_function(&d->s->jdk.symbols, functions[stop]) : 0;
    d->s->run->totals->departures[DEPARTURE_NO_SUCH_POINT] += offset == 0;
    return offset != 0 ? d->s->machine->process.library + offset : 0;
}

/* All but a call may be done by the JVM's own threads, which one tracer at a time can have. */
static size_t threads_to_trace(const drive *d, pid_t *threads) {
    const jvm_process *p = &d->s->machine->process;
    size_t count = d->request.kind != REQUEST_CALL ? process_threads(p, threads) : 0;
    for (uint32_t id = 0; id < THREAD_COUNT; id++) {
        count = d->s->threads[id].tracer.count > 1 ? 0 : count;
        for (size_t i = 0; i < count; i++) {
            threads[i] = threads[i] == p->thread_ids[id] ? threads[--count] : threads[i];
        }
    }
    threads[count] = p->thread_ids[current_thread->id];
    return count + 1;
}

/* Each record of the thread brings a new stop. */
static void follow_stop(drive *d) {
    tracer *t = &d->thread->tracer;
    if (d->armed_for == current_thread->stop) {
        return;
    }
    d->armed_for = current_thread->stop;
    uint64_t breakpoint = breakpoint_for(d, d->armed_for);
    if (breakpoint == 0) {
        tracer_detach(t);
    } else if (t->count != 0) {
        tracer_move(t, breakpoint);
    } else {
        pid_t threads[MOST_JVM_THREADS];
        tracer_attach(t, threads, threads_to_trace(d, threads), breakpoint);
    }
}

static point_id point_before(hotspot *h, uint64_t instruction) {
    instruction += hotspot_read(h, instruction, 1) >> 4 == 4; /* a REX prefix */
    uint64_t first = hotspot_read(h, instruction, 1);
    uint64_t second = hotspot_read(h, instruction + 1, 1);
    uint64_t group = first == 0xFF ? second >> 3 & 7 : 0;
    if (first == 0xE8 || group == 2) {
        return POINT_CODE_CALL;
    }
    if (first == 0xE9 || first == 0xEB || first >> 4 == 7 || group == 4 ||
        (first == 0x0F && second >> 4 == 8)) {
        return POINT_CODE_JUMP;
    }
    if (first == 0x8B && second >> 6 != 3) {
        return POINT_CODE_LOAD;
    }
    if (first == 0x89 || first == 0x8B || first >> 3 == 0xB8 >> 3) {
        return POINT_CODE_MOV;
    }
    return first == 0xC3 ? POINT_CODE_RETURN : POINT_CODE_OTHER;
}

/* A call is stepped from its site until it returns, or leaves for the runtime or the interpreter.
 * It saves the flags on its way there, and must not save the one that makes it step. */
static bool is_on_calls_path(const drive *d, uint64_t address) {
    hotspot *h = &d->s->machine->hotspot;
    blob_kind kind = hotspot_blob(h, address).kind;
    return hotspot_read(h, address, 1) != PUSHF && address != d->call + BRANCH_BYTES &&
           kind != BLOB_NONE && kind != BLOB_RESOLVER && kind != BLOB_OTHER;
}

static void on_hold(drive *d, uint64_t address) {
    tracer *t = &d->thread->tracer;
    hotspot *h = &d->s->machine->hotspot;
    uint64_t switches = d->s->run->engine->switches;
    h->epoch++;
    bool generated = d->armed_for < IC_FIRST_POINT && is_on_calls_path(d, address);
    if (t->held != d->s->machine->process.thread_ids[current_thread->id]) {
        run_depart(d->s->run, current_thread->id, DEPARTURE_HELD_INSIDE);
    }
    if (generated || address == t->breakpoint) {
        arrive(current_thread, generated ? point_before(h, address) : d->armed_for);
    }
    d->thread->overlaps |= d->s->run->engine->switches != switches;
    follow_stop(d);
    if (t->held != 0) {
        (generated && d->armed_for < IC_FIRST_POINT ? tracer_step : tracer_continue)(t);
    }
}

static bool may_be_held_up(const jvm_state *s) {
    bool any = false;
    for (const jvm_thread *t = s->threads; t < s->threads + THREAD_COUNT; t++) {
        any |= t->tracer.count != 0 && t != &s->threads[current_thread->id];
    }
    return any;
}

/* From here on the request runs at the same time as others, so no change can be put down to one. */
static void block(drive *d) {
    d->thread->is_loose = true;
    for (uint32_t id = 0; id < THREAD_COUNT; id++) {
        if (d->s->threads[id].is_open) {
            d->s->threads[id].overlaps = true;
            run_depart(d->s->run, id, DEPARTURE_BLOCKED);
        }
    }
    d->s->machine->hotspot.epoch++;
    ic_spin(POINT_BLOCKED);
    follow_stop(d);
}

agent_reply drive_request(jvm_state *s, agent_request request, uint64_t call) {
    const jvm_process *p = &s->machine->process;
    drive d = {s, &s->threads[current_thread->id], request, call, POINT_NONE};
    tracer *t = &d.thread->tracer;
    agent_reply reply;
    follow_stop(&d);
    process_ask(p, current_thread->id, request);
    for (unsigned looks = 0, asleep = 0;;) {
        uint64_t address = tracer_poll(t);
        if (address != 0) {
            on_hold(&d, address);
            looks = asleep = 0;
            continue;
        }
        long patience = may_be_held_up(s) ? WAITING_MICROSECONDS : IDLE_MICROSECONDS;
        hearing heard = process_listen(p, current_thread->id,
                                       t->count != 0 ? TRACING_MICROSECONDS : patience, &reply);
        if (heard == HEARD_DEATH) {
            report_death(s);
        } else if (heard == HEARD_REPLY) {
            break;
        }
        if (may_be_held_up(s) &&
            (++looks == MOST_LOOKS || (process_is_asleep(p) && ++asleep == LOOKS_WHILE_ASLEEP))) {
            block(&d);
            looks = asleep = 0;
        }
    }
    tracer_detach(t);
    d.thread->is_loose = false;
    s->machine->hotspot.epoch++;
    if (reply.problem[0] != '\0') {
        engine_fail(
            current_thread,
            say_as_word(say("exception-%.*s", (int)strcspn(reply.problem, ":"), reply.problem)), 0,
            "An operation throws an exception.", "none", reply.problem);
    }
    return reply;
}
