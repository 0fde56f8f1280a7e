/* Compares the reference with the trace, and puts a difference into the trace's own words. */
#include "model/conform/replay.h"

const char *spell_id(const jvm_replay *replay, trace_family family, uint32_t id) {
    return id == IC_NONE ? "none"
                         : say("%c%lu", TRACE_FAMILY_LETTERS[family],
                               g_array_index(replay->trace->numbers[family], guint64, id));
}

const char *spell_state(ic_nmethod_state state, bool unloading) {
    const char *word = trace_state_names[state - IC_NOT_INSTALLED];
    return unloading ? say("%s+u", word) : word;
}

const char *spell_site(const jvm_replay *replay, const trace_site_state *state) {
    const char *target = trace_target_names[state->target];
    if (state->target == IC_TO_UEP || state->target == IC_TO_VEP) {
        target = say("%s:%s", target, spell_id(replay, TRACE_NMETHODS, state->index));
    } else if (state->target == IC_TO_VTABLE_STUB || state->target == IC_TO_ITABLE_STUB) {
        target = say("%s:%u", target, state->index);
    }
    return say("%s/%s%s", target,
               state->holds != TRACE_NO_ID ? spell_id(replay, state->holds, state->value)
                                           : say("%d", (int32_t)state->value),
               state->stub != IC_NONE ? say("@%s", spell_id(replay, TRACE_STUBS, state->stub))
                                      : "");
}

void replay_fail(jvm_replay *replay, const char *what, const char *expected, const char *observed) {
    replay->mismatch =
        g_strdup_printf("%u: mismatch: %s\n  event:    %s\n  expected: %s\n  observed: %s\n",
                        replay->event->line, what, replay->event->text, expected, observed);
    longjmp(replay->ended, 1);
}

void require(jvm_replay *replay, bool holds, const char *what, const char *expected,
             const char *observed) {
    if (!holds) {
        replay_fail(replay, what, expected, observed);
    }
}

void require_count(jvm_replay *replay, const char *what, uint32_t expected, uint32_t observed) {
    if (expected != observed) {
        replay_fail(replay, what, say("%u", expected), say("%u", observed));
    }
}

void require_id(jvm_replay *replay, const char *what, trace_family family, uint32_t expected,
                uint32_t observed) {
    if (expected != observed) {
        replay_fail(replay, what, spell_id(replay, family, expected),
                    spell_id(replay, family, observed));
    }
}

void require_known(jvm_replay *replay, bool known, trace_family family, uint32_t id) {
    if (!known) {
        replay_fail(replay, "an id", "one that exists at this point", spell_id(replay, family, id));
    }
}

void require_new(jvm_replay *replay, bool known, trace_family family, uint32_t id) {
    if (known) {
        replay_fail(replay, "an id", "one that has not been used", spell_id(replay, family, id));
    }
}

void require_state(jvm_replay *replay, const ref_nmethod *nmethod, trace_nmethod_state observed) {
    require(replay, nmethod->state == observed.state && nmethod->unloading == observed.unloading,
            "the nmethod's state", spell_state(nmethod->state, nmethod->unloading),
            spell_state(observed.state, observed.unloading));
}

uint32_t replay_klass_id(const jvm_replay *replay, const ic_klass *klass) {
    return (uint32_t)(((uintptr_t)klass - (uintptr_t)replay->klasses) / sizeof(replay_klass));
}

void require_site(jvm_replay *replay, const char *what, const ref_site *site,
                  const trace_site_state *observed) {
    /* The reference's site, as the recorder would have written it. */
    const ref_cache *cache = ref_effective(replay->vm, site);
    trace_site_state expected = {
        .target = cache->pair.kind,
        .index = cache->pair.index,
        .holds = TRACE_NO_ID,
        .value = cache->pair.value == IC_SENTINEL ? UINT32_MAX : 0,
        .stub = cache == &site->raw ? IC_NONE : replay->slot_stubs[site->raw.pair.index],
    };
    if (cache->holder) {
        expected.holds = TRACE_HOLDERS;
        expected.value = (uint32_t)cache->holder->name;
    } else if (cache->klass) {
        expected.holds = TRACE_KLASSES;
        expected.value = replay_klass_id(replay, cache->klass);
    }
    if (memcmp(&expected, observed, sizeof expected) != 0) {
        replay_fail(replay, what, spell_site(replay, &expected), spell_site(replay, observed));
    }
}
