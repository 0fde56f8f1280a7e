#include "model/snapshot.h"

enum {
    EVERY_NMETHOD = (1 << NMETHOD_SLOTS) - 1
};

vm_snapshot snapshot;
static snapshot_changes doubted;

static const ic_views *views(void) {
    return run.options.impl->views;
}

static void forget_stubs(void) {
    for (size_t slot = 0; slot < INPUT_MAX_STUB_SLOTS; slot++) {
        snapshot.earlier_stubs += snapshot.stub_written[slot];
        snapshot.stub_written[slot] = false;
    }
}

void snapshot_reset(void) {
    for (size_t n = 0; n < NMETHOD_SLOTS; n++) {
        snapshot.nmethods[n].present = false;
    }
    forget_stubs();
    snapshot.earlier_stubs = 0;
    snapshot.holder_count = 0;
    doubted = (snapshot_changes){0};
}

site_snapshot snapshot_read_site(const ic_views *of, void *vm, uint32_t nmethod, uint32_t site) {
    ic_pair raw = of->site(vm, nmethod, site);
    if (raw.kind == IC_TO_IC_STUB && raw.index >= run.config.stub_slots) {
        raw.kind = IC_TO_UNKNOWN;
    }
    return (site_snapshot){raw, raw.kind == IC_TO_IC_STUB ? of->stub(vm, raw.index).pair : raw};
}

static void read_sites(uint32_t n) {
    for (uint32_t site = 0; site < SITE_COUNT; site++) {
        snapshot.nmethods[n].sites[site] = snapshot_read_site(views(), run.vm, n, site);
    }
}

static void read_header(uint32_t n) {
    nmethod_snapshot *nm = &snapshot.nmethods[n];
    bool was_present = nm->present;
    ic_nmethod_state state_before = nm->view.state;
    bool was_unloading = nm->view.unloading;
    nm->present = views()->nmethod(run.vm, n, &nm->view);
    if (!nm->present) {
        return;
    }
    if (!was_present) {
        nm->was_unloaded = false;
        read_sites(n);
    } else if (nm->view.state < state_before || nm->view.unloading < was_unloading) {
        doubted.fell |= 1U << n;
    }
    nm->was_unloaded |= nm->view.state == IC_UNLOADED;
}

static void follow_site(const ic_step *step, snapshot_delta *delta) {
    site_snapshot *site = &snapshot.nmethods[step->nmethod].sites[step->site];
    delta->wrote_site = true;
    delta->site_before = *site;
    *site = snapshot_read_site(views(), run.vm, step->nmethod, step->site);
    doubted.sites |= 1U << step->nmethod;
    if (is_in_transition(site)) {
        delta->reused_stub = snapshot.stub_written[site->raw.index];
        snapshot.stub_written[site->raw.index] = true;
        snapshot.stub_pairs[site->raw.index] = site->effective;
    }
    heap_block *holder = heap_find(holder_of(site->effective));
    if (holder != NULL && holder->host_loader == NULL) {
        holder->published = true;
    }
}

size_t snapshot_drop_freed_holders(void) {
    size_t kept = 0;
    for (size_t i = 0; i < snapshot.holder_count; i++) {
        if (!snapshot.holders[i]->freed) {
            snapshot.holders[kept++] = snapshot.holders[i];
        }
    }
    snapshot.holder_count = kept;
    return kept;
}

static void follow_new_holder(uint64_t holder) {
    heap_block *block = heap_find_live(holder, "holder");
    if (block != NULL && snapshot_drop_freed_holders() < 2 * (size_t)QUEUE_ROOM) {
        snapshot.holders[snapshot.holder_count++] = block;
    }
    doubted.holders = true;
}

snapshot_delta snapshot_follow(const ic_step *step) {
    snapshot_delta delta = {0};
    if (step->nmethod != IC_NONE) {
        const nmethod_snapshot *nm = &snapshot.nmethods[step->nmethod];
        delta.was_present = nm->present;
        delta.nmethod_before = nm->view;
        read_header(step->nmethod);
        doubted.headers |= 1U << step->nmethod;
    }
    switch (step->kind) {
    case IC_STEP_SET_SITE:
    case IC_STEP_FINALIZE_STUB:
    case IC_STEP_CLEAR_STATIC_STUB:
        if (step->nmethod != IC_NONE && snapshot.nmethods[step->nmethod].present) {
            follow_site(step, &delta);
        }
        break;
    case IC_STEP_RELEASE_HOLDERS:
        forget_stubs();
        doubted.holders = true;
        break;
    case IC_STEP_NEW_HOLDER:
        follow_new_holder(step->value);
        break;
    case IC_STEP_FLUSH:
        snapshot_doubt_everything();
        break;
    case IC_STEP_ARM:
    case IC_STEP_END_MARKING:
        for (uint32_t n = 0; n < NMETHOD_SLOTS; n++) {
            read_header(n);
        }
        doubted.headers = EVERY_NMETHOD;
        break;
    case IC_STEP_BEGIN_PASS:
        doubted.headers = EVERY_NMETHOD; /* for the stack marks */
        break;
    default:
        break;
    }
    return delta;
}

snapshot_changes snapshot_refresh(void) {
    for (uint32_t n = 0; n < NMETHOD_SLOTS; n++) {
        if (((doubted.headers | doubted.sites) >> n & 1) != 0) {
            read_header(n);
        }
        if (!snapshot.nmethods[n].present) {
            doubted.sites &= ~(1U << n);
        } else if ((doubted.sites >> n & 1) != 0) {
            read_sites(n);
        }
    }
    snapshot_changes changed = doubted;
    doubted = (snapshot_changes){0};
    return changed;
}

void snapshot_doubt_code(uint32_t blob_number) {
    if (blob_number < NMETHOD_SLOTS) {
        doubted.sites |= 1U << blob_number;
    }
}

void snapshot_doubt_everything(void) {
    doubted.headers = doubted.sites = EVERY_NMETHOD;
    doubted.holders = true;
}

bool snapshot_has_frame(uint32_t thread, uint32_t nmethod) {
    uint32_t frames[STACK_DEPTH + 1];
    size_t depth = views()->frames(run.vm, thread, frames, STACK_DEPTH + 1);
    for (size_t i = 0; i < depth; i++) {
        if (frames[i] == nmethod) {
            return true;
        }
    }
    return false;
}

site_state state_of(ic_pair effective) {
    switch (effective.kind) {
    case IC_TO_RESOLVER:
        return SITE_IS_CLEAN;
    case IC_TO_UEP:
        return SITE_IS_MONO_COMPILED;
    case IC_TO_C2I_UNVERIFIED:
        return SITE_IS_MONO_INTERP;
    case IC_TO_VTABLE_STUB:
        return SITE_IS_MEGA_VTABLE;
    case IC_TO_ITABLE_STUB:
        return SITE_IS_MEGA_ITABLE;
    case IC_TO_VEP:
        return SITE_IS_DIRECT_COMPILED;
    case IC_TO_STATIC_STUB:
        return SITE_IS_DIRECT_INTERP;
    default:
        return SITE_IS_WILD;
    }
}
