/* The invariants about sites, stubs and holders. */
#include "model/invariants.h"

#include "engine/heap.h"
#include "frontend/world.h"
#include "model/names.h"
#include "model/progress.h"

static const ic_views *views(void) {
    return run.options.impl->views;
}

static void check_site(uint32_t n, uint32_t index) {
    const site_snapshot *site = &snapshot.nmethods[n].sites[index];
    ic_pair pair = site->effective;
    if (pair.kind == IC_TO_C2I_UNVERIFIED || pair.kind == IC_TO_ITABLE_STUB) {
        bool live = heap_find_live(pair.value, "holder") != NULL;
        if (!live ||
            views()->holder(run.vm, pair.value).for_itable != (pair.kind == IC_TO_ITABLE_STUB)) {
            invariant_broken(3, "bad-holder", ABOUT_SITE(n, index), "a live holder of that kind",
                             say("%s, and that is %s", say_site_state(site),
                                 live ? "of the other kind" : "no live holder"));
        }
    }
    if (!site_is_direct(index) && site->raw.kind == IC_TO_RESOLVER &&
        site->raw.value != IC_SENTINEL) {
        invariant_broken(4, "clean-without-sentinel", ABOUT_SITE(n, index), "the sentinel",
                         say_value(site->raw.value));
    }
    if (is_in_transition(site)) {
        ic_stub_view stub = views()->stub(run.vm, site->raw.index);
        if (stub.nmethod != n || stub.site != index) {
            invariant_broken(
                5, "stub-not-owned", ABOUT_SITE(n, index),
                say("the site owns stub %s, which it calls", name_of_stub(site->raw.index)),
                say("its owner is %s", say_site(stub.nmethod, stub.site)));
        }
    }
}

static bool holds_dead_metadata(ic_pair pair) {
    uint64_t holder = holder_of(pair);
    if (holder == 0 || heap_find_live(holder, "holder") == NULL) {
        return pair.kind == IC_TO_UEP && world_is_dead(pair.value);
    }
    ic_holder_view view = views()->holder(run.vm, holder);
    return world_is_dead((uintptr_t)view.metadata) || world_is_dead((uintptr_t)view.klass);
}

static bool is_survivor(const nmethod_snapshot *nm) {
    return is_alive(nm) && !nm->view.unloading;
}

static void check_surviving_site(uint32_t n, uint32_t index, const site_snapshot *site) {
    uint32_t target = target_of(site->effective);
    if (target != IC_NONE && snapshot.nmethods[target].view.unloading) {
        invariant_broken(15, "link-to-unloading-code", ABOUT_SITE(n, index),
                         "no link to unloading code",
                         say("%s, and n%u is unloading", say_site_state(site), target));
    } else if (holds_dead_metadata(site->effective)) {
        invariant_broken(15, "dead-metadata", ABOUT_SITE(n, index), "only live metadata",
                         say("%s, with a dead class or method", say_site_state(site)));
    } else if (site_is_direct(index) && world_is_dead(site->raw.value)) {
        invariant_broken(23, "dead-method-in-static-stub", ABOUT_SITE(n, index),
                         "a live method, or null", say_value(site->raw.value));
    }
}

void check_survivors(void) {
    for (uint32_t n = 0; n < NMETHOD_SLOTS; n++) {
        if (!is_survivor(&snapshot.nmethods[n]) || !progress_sites_are_still(n)) {
            continue;
        }
        for (uint32_t index = 0; index < SITE_COUNT; index++) {
            site_snapshot site = snapshot_read_site(views(), run.vm, n, index);
            check_surviving_site(n, index, &site);
        }
    }
}

/* Code never stops being stale, so it can be judged after the cleaner has judged it. */
static bool is_stale(uint32_t target) {
    const nmethod_snapshot *nm = &snapshot.nmethods[target];
    return !nm->present || nm->view.state > IC_IN_USE || nm->view.unloading ||
           world_find_method(nm->view.method) == NULL ||
           views()->method(run.vm, nm->view.method).code != target;
}

static void check_cleaning(uint32_t n, uint32_t index, const site_snapshot *before) {
    const thread_progress *t = &progress.threads[run_thread];
    bool cleaning = t->op == IC_OP_SWEEP || t->op == IC_OP_GC_UNLINK || t->op == IC_OP_GC_PAUSE;
    if (!cleaning || t->retiring != IC_NONE || !is_survivor(&snapshot.nmethods[n])) {
        return;
    }
    uint32_t target =
        before->effective.kind == IC_TO_STATIC_STUB ? n : target_of(before->effective);
    if ((target == IC_NONE || !is_stale(target)) && !holds_dead_metadata(before->effective)) {
        invariant_broken(19, "live-site-cleaned", ABOUT_SITE(n, index),
                         say("it stays %s", say_site_state(before)), "it is cleaned");
    }
}

void check_site_written(const ic_step *step, const snapshot_delta *delta) {
    const nmethod_snapshot *nm = &snapshot.nmethods[step->nmethod];
    const site_snapshot *site = &nm->sites[step->site];
    check_site(step->nmethod, step->site);
    if (delta->reused_stub) {
        invariant_broken(6, "stub-reused", ABOUT_SITE(step->nmethod, step->site), "a fresh stub",
                         say("%s, a slot already used", say_site_state(site)));
    }
    if (step->kind == IC_STEP_SET_SITE) {
        check_cleaning(step->nmethod, step->site, &delta->site_before);
        if (progress.unlinked && is_survivor(nm)) {
            check_surviving_site(step->nmethod, step->site, site);
        }
    }
}

void check_sites_released(uint32_t nmethod) {
    for (uint32_t index = 0; !site_is_direct(index); index++) {
        site_snapshot site = snapshot_read_site(views(), run.vm, nmethod, index);
        if (site.raw.kind != IC_TO_RESOLVER) {
            invariant_broken(
                11, is_in_transition(&site) ? "dead-nmethod-owns-stub" : "dead-nmethod-not-clean",
                (subject){nmethod, index, holder_of(site.effective)}, "clean, with no stub",
                say_site_state(&site));
        }
    }
}

static void check_stubs(void) {
    uint32_t used = views()->vm(run.vm).stubs_used;
    for (uint32_t slot = 0; slot < used && slot < run.config.stub_slots; slot++) {
        if (!snapshot.stub_written[slot]) {
            continue;
        }
        ic_stub_view stub = views()->stub(run.vm, slot);
        ic_pair written = snapshot.stub_pairs[slot];
        /* The code that a cleared stub leads to may be gone, and its address mean something else.
         */
        bool comparable = stub.nmethod != IC_NONE || written.kind != IC_TO_UEP;
        if (stub.pair.value != written.value || (comparable && !pairs_equal(stub.pair, written))) {
            invariant_broken(6, "stub-changed", ABOUT_SITE(stub.nmethod, stub.site),
                             say("stub %s stays %s", name_of_stub(slot), say_pair(written)),
                             say_pair(stub.pair));
        }
        if (stub.nmethod == IC_NONE) {
            continue;
        }
        bool known = stub.nmethod < NMETHOD_SLOTS && stub.site < SITE_COUNT &&
                     snapshot.nmethods[stub.nmethod].present;
        const site_snapshot *site =
            known ? &snapshot.nmethods[stub.nmethod].sites[stub.site] : NULL;
        if (site == NULL || !is_in_transition(site) || site->raw.index != slot) {
            invariant_broken(5, "stub-not-called",
                             known ? ABOUT_SITE(stub.nmethod, stub.site) : NO_SUBJECT,
                             say("the owner of stub %s calls it", name_of_stub(slot)),
                             site != NULL ? say_site_state(site) : "the owner is gone");
        }
    }
}

static void count_owner(uint64_t holder) {
    heap_block *block = heap_find_live(holder, "holder");
    if (block != NULL) {
        block->owners++;
    } else {
        invariant_broken(9, "owned-but-not-a-holder", NO_SUBJECT, "a live holder",
                         say("%s is owned as one", say_value(holder)));
    }
}

/* No call info has a holder now, and a stub is owned exactly if its site is in transition. */
static void check_holder_owners(void) {
    static uint64_t queue[QUEUE_ROOM];
    size_t queued = views()->release_queue(run.vm, queue, QUEUE_ROOM);
    for (size_t i = 0; i < queued; i++) {
        count_owner(queue[i]);
    }
    for (uint32_t n = 0; n < NMETHOD_SLOTS; n++) {
        for (uint32_t index = 0; snapshot.nmethods[n].present && !site_is_direct(index); index++) {
            uint64_t holder = holder_of(snapshot.nmethods[n].sites[index].effective);
            if (holder != 0) {
                count_owner(holder);
            }
        }
    }
    for (size_t i = snapshot_drop_freed_holders(); i-- > 0;) {
        heap_block *block = snapshot.holders[i];
        if (block->owners != 1) {
            invariant_broken(
                9, block->owners == 0 ? "holder-lost" : "holder-shared", ABOUT_HOLDER(block->start),
                say("%s has one owner", heap_name(block->start)),
                block->owners == 0 ? "it is allocated, but in no site, no stub and not in the queue"
                                   : "it has more than one");
        }
        block->owners = 0;
    }
}

void invariants_of_whole_state(snapshot_changes changed) {
    if (changed.fell != 0) {
        uint32_t n = (uint32_t)__builtin_ctz(changed.fell);
        invariant_broken(12, "state-fell", ABOUT_NMETHOD(n), "no step back",
                         say_nmethod_view(&snapshot.nmethods[n].view));
    }
    for (uint32_t n = 0; n < NMETHOD_SLOTS; n++) {
        for (uint32_t index = 0; (changed.sites >> n & 1) != 0 && index < SITE_COUNT; index++) {
            if (!may_dangle(n, index)) {
                check_site(n, index);
            }
        }
    }
    if (changed.sites != 0 || changed.holders) {
        check_stubs();
        check_holder_owners();
    }
}

void invariants_of_free(const void *block) {
    if (heap_find((uintptr_t)block)->published && !progress.at_safepoint) {
        invariant_broken(10, "holder-freed-early", ABOUT_HOLDER((uintptr_t)block),
                         "it is queued, and freed at the next safepoint",
                         say("%s is freed while other threads run", heap_name((uintptr_t)block)));
    }
}
