#include "jvm/decode.h"

enum {
    MOV_RBX_IMM64 = 0xBB48, /* as the bytes read */
    IMM64_OFFSET = 2,
    UNLOADED_BEFORE_ZOMBIE_FROM = 14, /* JDK-8224674 */
};

static uint64_t word_at(jvm_state *s, uint64_t address) {
    return hotspot_read(&s->machine->hotspot, address, sizeof address);
}

static void learn(jvm_state *s, uint64_t real, const void *host) {
    s->metadata[s->metadata_count++] = (metadata_pair){real, host};
}

void decode_learn_metadata(jvm_state *s, unsigned loaders, const agent_reply *reply) {
    hotspot *h = &s->machine->hotspot;
    const host_world *world = &s->run->world;
    for (unsigned type = 0; type < TYPE_COUNT; type++) {
        const ic_klass *interface = type == INTERFACE_I ? world->interface : world->subinterface;
        const ic_klass *host = type < KLASS_COUNT ? world->klasses[type] : interface;
        if ((host->loader->bit & loaders) != 0) {
            uint64_t constants =
                hotspot_pointer(h, word_at(s, reply->types[type]), FIELD_METHOD_CONSTANTS);
            learn(s,
                  hotspot_pointer(h, hotspot_pointer(h, constants, FIELD_CONSTANT_POOL),
                                  FIELD_POOL_HOLDER),
                  host);
        }
    }
    for (unsigned method = 0; method < METHOD_COUNT; method++) {
        if ((world->methods[method]->loader->bit & loaders) != 0) {
            s->methods[method] = word_at(s, reply->methods[method]);
            learn(s, s->methods[method], world->methods[method]);
        }
    }
}

static const void *host_of(const jvm_state *s, uint64_t real) {
    for (size_t i = s->metadata_count; i-- > 0;) {
        if (s->metadata[i].real == real) {
            return s->metadata[i].host;
        }
    }
    return NULL;
}

int decode_state(jvm_state *s, uint32_t nmethod) {
    hotspot *h = &s->machine->hotspot;
    const jvm_nmethod *nm = &s->nmethods[nmethod];
    code_blob blob = nm->start != 0 ? hotspot_blob(h, nm->start) : (code_blob){0};
    if (blob.kind != BLOB_NMETHOD || blob.start != nm->start ||
        hotspot_read(h, nm->start + h->fields[FIELD_NMETHOD_ID], sizeof(int32_t)) !=
            nm->compile_id) {
        return ABSENT;
    }
    int state = (int)hotspot_read(h, nm->start + h->fields[FIELD_NMETHOD_STATE], 1);
    if (state <= IC_NOT_ENTRANT) {
        return state == IC_IN_USE ? IC_IN_USE : IC_NOT_ENTRANT;
    }
    return h->release < UNLOADED_BEFORE_ZOMBIE_FROM ? IC_UNLOADED + IC_ZOMBIE - state : state;
}

bool decode_is_code(jvm_state *s, uint32_t nmethod) {
    const jvm_nmethod *nm = &s->nmethods[nmethod];
    return decode_state(s, nmethod) != ABSENT && s->run->world.methods[nm->slot] == nm->method &&
           hotspot_pointer(&s->machine->hotspot, s->methods[nm->slot], FIELD_METHOD_CODE) ==
               nm->start;
}

static site_reading into_nmethod(jvm_state *s, ic_destination_kind kind, uint64_t start) {
    for (uint32_t n = 0; n < NMETHOD_SLOTS; n++) {
        if (s->nmethods[n].start == start && decode_state(s, n) != ABSENT) {
            return (site_reading){.kind = kind, .index = n};
        }
    }
    return (site_reading){.kind = IC_TO_UNKNOWN};
}

/* From 23 on the value is the site's CompiledICData, whose layout is not exported. */
static site_reading decode_virtual(jvm_state *s, site_slot site, code_blob blob, uint64_t value) {
    hotspot *h = &s->machine->hotspot;
    value = h->release < NO_STUBS_FROM ? value : 0;
    site_reading held = {IC_TO_C2I_UNVERIFIED, 0,
                         host_of(s, hotspot_pointer(h, value, FIELD_HOLDER_KLASS)),
                         host_of(s, hotspot_pointer(h, value, FIELD_HOLDER_METADATA)), false};
    switch (blob.kind) {
    case BLOB_NMETHOD:
        held = into_nmethod(s, IC_TO_UEP, blob.start);
        held.klass = host_of(s, value);
        return held;
    case BLOB_ADAPTER:
        return held;
    case BLOB_DISPATCH_STUBS: /* a stub for the wrong index would run the wrong method */
        held.kind = IC_TO_ITABLE_STUB;
        held = universe_site_kind(site) == IC_SITE_INTERFACE
                   ? held
                   : (site_reading){.kind = IC_TO_VTABLE_STUB};
        held.index = universe_site_selector(site);
        return held;
    default:
        return (site_reading){.kind = blob.kind == BLOB_RESOLVER ? IC_TO_RESOLVER : IC_TO_UNKNOWN};
    }
}

site_reading decode_site(jvm_state *s, uint32_t nmethod, uint32_t site) {
    hotspot *h = &s->machine->hotspot;
    uint64_t call = s->nmethods[nmethod].calls[site];
    if (call == 0) {
        return (site_reading){.kind = IC_TO_RESOLVER};
    }
    uint64_t destination = machine_destination(s->machine, call);
    code_blob blob = hotspot_blob(h, destination);
    if (!site_is_direct(site)) {
        /* A stub is the site's two instructions again, with a jump for the call. */
        bool in_transition = blob.kind == BLOB_STUB_BUFFER;
        uint64_t mov = in_transition ? destination : call - MOV_IMM64_BYTES;
        blob = hotspot_blob(h, machine_destination(s->machine, mov + MOV_IMM64_BYTES));
        site_reading reading = decode_virtual(s, site, blob, word_at(s, mov + IMM64_OFFSET));
        reading.in_transition = in_transition;
        return reading;
    }
    if (blob.start == s->nmethods[nmethod].start &&
        hotspot_read(h, destination, IMM64_OFFSET) == MOV_RBX_IMM64) {
        return (site_reading){.kind = IC_TO_STATIC_STUB,
                              .metadata = host_of(s, word_at(s, destination + IMM64_OFFSET))};
    }
    return blob.kind == BLOB_RESOLVER ? (site_reading){.kind = IC_TO_RESOLVER}
                                      : into_nmethod(s, IC_TO_VEP, blob.start);
}

static ic_vm_view view_vm(void *vm) {
    (void)vm;
    return (ic_vm_view){.sweeper_root = IC_NONE};
}

static bool view_nmethod(void *vm, uint32_t nmethod, ic_nmethod_view *view) {
    jvm_state *s = vm;
    int state = decode_state(s, nmethod);
    bool alive = state < IC_UNLOADED;
    *view = (ic_nmethod_view){.method = alive ? s->nmethods[nmethod].method : NULL,
                              .state = state,
                              .entry_patched = state == IC_NOT_ENTRANT,
                              .registered = alive};
    return state != ABSENT;
}

static ic_stub_view view_stub(void *vm, uint32_t slot) {
    const jvm_state *s = vm;
    site_reading site = s->last_read;
    bool has_holder = site.kind == IC_TO_C2I_UNVERIFIED || site.kind == IC_TO_ITABLE_STUB;
    const void *value = site.klass != NULL ? site.klass : site.metadata;
    (void)slot;
    return (ic_stub_view){
        IC_NONE, IC_NONE, {site.kind, site.index, (uintptr_t)(has_holder ? s->holder : value)}};
}

static ic_pair view_site(void *vm, uint32_t nmethod, uint32_t site) {
    jvm_state *s = vm;
    s->last_read = decode_site(s, nmethod, site);
    return s->last_read.in_transition ? (ic_pair){.kind = IC_TO_IC_STUB} : view_stub(s, 0).pair;
}

static ic_holder_view view_holder(void *vm, uint64_t holder) {
    site_reading site = ((const jvm_state *)vm)->last_read;
    (void)holder;
    return (ic_holder_view){site.metadata, site.klass, site.kind == IC_TO_ITABLE_STUB};
}

static ic_method_view view_method(void *vm, const ic_method *method) {
    jvm_state *s = vm;
    for (uint32_t n = 0; n < NMETHOD_SLOTS; n++) {
        if (s->nmethods[n].method == method && decode_is_code(s, n)) {
            return (ic_method_view){n, n};
        }
    }
    return (ic_method_view){IC_NONE, IC_NONE};
}

/* Its head is not exported. */
// NOLINTNEXTLINE(readability-non-const-parameter): the contract fixes the type
static size_t view_release_queue(void *vm, uint64_t *holders, size_t room) {
    (void)vm;
    (void)holders;
    (void)room;
    return 0;
}

static size_t view_frames(void *vm, uint32_t thread, uint32_t *nmethods, size_t room) {
    const jvm_thread *t = &((const jvm_state *)vm)->threads[thread];
    size_t count = t->depth < room ? t->depth : room;
    memcpy(nmethods, t->frames, count * sizeof *nmethods);
    return count;
}

const ic_views jvm_views = {view_vm,     view_nmethod, view_site,          view_stub,
                            view_holder, view_method,  view_release_queue, view_frames};
