/* Compares the reference with the trace, and puts a difference into the trace's own words. */
#include "model/conform/replay.h"

#include <stdarg.h>
#include <stdio.h>

replay_phrase replay_format(const char *format, ...) {
    replay_phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

replay_phrase replay_name(const jvm_replay *replay, trace_family family, uint32_t id) {
    if (id == IC_NONE) {
        return replay_format("none");
    }
    return replay_format("%c%u", TRACE_FAMILY_LETTERS[family],
                         replay->trace->ids[family].numbers[id]);
}

replay_phrase replay_state_text(ic_nmethod_state state, bool unloading) {
    return replay_format("%s%s", trace_state_names[state - IC_NOT_INSTALLED],
                         unloading ? "+u" : "");
}

static replay_phrase target_text(const jvm_replay *replay, const trace_site_state *state) {
    const char *name = trace_target_names[state->target];
    if (state->target == TRACE_TO_MONO || state->target == TRACE_TO_MONOV) {
        return replay_format("%s:%s", name, replay_name(replay, TRACE_NMETHODS, state->index).text);
    }
    if (state->target == TRACE_TO_VTABLE || state->target == TRACE_TO_ITABLE) {
        return replay_format("%s:%u", name, state->index);
    }
    return replay_format("%s", name);
}

static replay_phrase value_text(const jvm_replay *replay, const trace_site_state *state) {
    if (state->value == TRACE_SENTINEL || state->value == TRACE_ZERO) {
        return replay_format("%d", state->value == TRACE_ZERO ? 0 : -1);
    }
    return replay_name(replay, state->value == TRACE_A_KLASS ? TRACE_KLASSES : TRACE_HOLDERS,
                       state->id);
}

replay_phrase replay_site_text(const jvm_replay *replay, const trace_site_state *state) {
    bool in_transition = state->stub != IC_NONE;
    return replay_format("%s/%s%s%s", target_text(replay, state).text,
                         value_text(replay, state).text, in_transition ? "@" : "",
                         in_transition ? replay_name(replay, TRACE_STUBS, state->stub).text : "");
}

bool replay_fail(jvm_replay *replay, const char *what, const char *expected, const char *observed) {
    *replay->mismatch = (replay_mismatch){replay->event, what, replay_format("%s", expected),
                                          replay_format("%s", observed)};
    return false;
}

bool replay_same_count(jvm_replay *replay, const char *what, uint32_t expected, uint32_t observed) {
    return expected == observed || replay_fail(replay, what, replay_format("%u", expected).text,
                                               replay_format("%u", observed).text);
}

bool replay_same_id(jvm_replay *replay, const char *what, trace_family family, uint32_t expected,
                    uint32_t observed) {
    return expected == observed ||
           replay_fail(replay, what, replay_name(replay, family, expected).text,
                       replay_name(replay, family, observed).text);
}

bool replay_is_known(jvm_replay *replay, bool known, trace_family family, uint32_t id) {
    return known || replay_fail(replay, "an id", "one that exists at this point",
                                replay_name(replay, family, id).text);
}

bool replay_is_new(jvm_replay *replay, bool known, trace_family family, uint32_t id) {
    return !known || replay_fail(replay, "an id", "one that has not been used",
                                 replay_name(replay, family, id).text);
}

bool replay_same_state(jvm_replay *replay, const ref_nmethod *nmethod,
                       trace_nmethod_state observed) {
    return (nmethod->state == observed.state && nmethod->unloading == observed.unloading) ||
           replay_fail(replay, "the nmethod's state",
                       replay_state_text(nmethod->state, nmethod->unloading).text,
                       replay_state_text(observed.state, observed.unloading).text);
}

static trace_target target_kind(ic_destination_kind kind) {
    switch (kind) {
    case IC_TO_UEP:
        return TRACE_TO_MONO;
    case IC_TO_C2I_UNVERIFIED:
        return TRACE_TO_INTERP;
    case IC_TO_VTABLE_STUB:
        return TRACE_TO_VTABLE;
    case IC_TO_ITABLE_STUB:
        return TRACE_TO_ITABLE;
    default:
        return TRACE_TO_CLEAN;
    }
}

uint32_t replay_klass_id(const jvm_replay *replay, const ic_klass *klass) {
    return (uint32_t)(((uintptr_t)klass - (uintptr_t)replay->klasses) / sizeof(replay_klass));
}

/* The reference's site, as the recorder would have written it. */
static trace_site_state describe(const jvm_replay *replay, const ref_site *site) {
    const ref_cache *cache = ref_effective(replay->vm, site);
    trace_site_state state = {
        .target = target_kind(cache->pair.kind),
        .index = cache->pair.index,
        .value = cache->pair.value == IC_SENTINEL ? TRACE_SENTINEL : TRACE_ZERO,
        .stub = cache == &site->raw ? IC_NONE : replay->slot_stubs[site->raw.pair.index],
    };
    if (cache->holder) {
        state.value = TRACE_A_HOLDER;
        state.id = (uint32_t)cache->holder->name;
    } else if (cache->klass) {
        state.value = TRACE_A_KLASS;
        state.id = replay_klass_id(replay, cache->klass);
    }
    return state;
}

bool replay_same_site(jvm_replay *replay, const char *what, const ref_site *site,
                      const trace_site_state *observed) {
    trace_site_state expected = describe(replay, site);
    bool same = expected.target == observed->target && expected.index == observed->index &&
                expected.value == observed->value && expected.id == observed->id &&
                expected.stub == observed->stub;
    return same || replay_fail(replay, what, replay_site_text(replay, &expected).text,
                               replay_site_text(replay, observed).text);
}
