#include "frontend/world.h"

#include "engine/heap.h"
#include "frontend/input/input.h"
#include "frontend/report.h"

/* Each record makes one new version, or those of two loaders. */
enum {
    MAX_VERSIONS = METHOD_COUNT * (INPUT_MAX_RECORDS + 1),
    MAX_METADATA = 2 * INPUT_MAX_RECORDS, /* not yet freed: the old versions, and two worlds */
};

static struct {
    ic_loader *loaders[LOADER_COUNT];
    ic_klass *klasses[KLASS_COUNT];
    ic_object *receivers[KLASS_COUNT];
    ic_method *methods[METHOD_COUNT];
    ic_klass *interface;
    ic_klass *subinterface;
    uint32_t version_count;
    size_t metadata_count;
    uint32_t dropped;
    uint32_t held[THREAD_COUNT];
    bool purge_due;
    void (*link)(ic_method *method);
    bool marking_ended; /* since world_check_told last looked */
} world;

static method_version versions[MAX_VERSIONS];
static const heap_block *metadata[MAX_METADATA];
static ic_site_decl site_decls[METHOD_COUNT][SITE_COUNT];

/* A loader's own struct belongs to itself. */
static void *new_metadata(size_t size, const char *what, const char *name,
                          const ic_loader *loader) {
    void *start = heap_alloc(size, what);
    if (start == NULL) {
        report_finding(ORACLE_SAFETY, "heap-exhausted", NO_SUBJECT,
                       "The implementation has used up the heap.", "room for the host's metadata",
                       "none");
    }
    heap_block *block = heap_find((uintptr_t)start);
    block->name = name;
    block->host_loader = loader != NULL ? loader : start;
    metadata[world.metadata_count++] = block;
    return start;
}

static void free_metadata(const void *start) {
    heap_find((uintptr_t)start)->host_loader = NULL;
    heap_free(start);
}

static void define_method(unsigned slot) {
    const ic_loader *loader = world.loaders[universe_method_loader(slot)];
    ic_method *method =
        new_metadata(sizeof *method, "method", vocabulary_word(OPERAND_METHOD, slot), loader);
    method->loader = loader;
    method->id = world.version_count++;
    versions[method->id] = (method_version){.method = method, .slot = (uint8_t)slot};
    world.methods[slot] = method;
    world.link(method);
}

static void fill_tables(unsigned slot) {
    ic_klass *klass = world.klasses[slot];
    for (unsigned selector = 0; selector < SELECTORS; selector++) {
        klass->vtable[selector] = world.methods[universe_vtable_entry(slot, selector)];
    }
    klass->itable[0].interface = world.interface;
    klass->itable[0].methods[SELECTOR_I] = klass->vtable[SELECTOR_I];
    klass->itable[0].methods[SELECTOR_V] = klass->vtable[SELECTOR_V];
    if (universe_accepts(SITE_SUBINTERFACE, slot)) {
        klass->itable[1].interface = world.subinterface;
    }
}

static ic_klass *new_klass(const char *name, const ic_loader *loader) {
    ic_klass *klass = new_metadata(sizeof *klass, "class", name, loader);
    klass->loader = loader;
    return klass;
}

static void define_loader(unsigned slot) {
    static const char *const names[LOADER_COUNT] = {"L0", "L1", "L2"};
    ic_loader *loader = new_metadata(sizeof *loader, "loader", names[slot], NULL);
    loader->object = new_metadata(sizeof *loader->object, "object", names[slot], loader);
    loader->bit = 1U << slot;
    world.loaders[slot] = loader;
    if (slot == 0) {
        world.interface = new_klass("I", loader);
    } else if (slot == SUBINTERFACE_LOADER) {
        world.subinterface = new_klass("J", loader);
    }
    for (unsigned method = 0; method < METHOD_COUNT; method++) {
        if (universe_method_loader(method) == slot) {
            define_method(method);
        }
    }
    for (unsigned klass = 0; klass < KLASS_COUNT; klass++) {
        if (universe_klass_loader(klass) == slot) {
            const char *name = vocabulary_word(OPERAND_KLASS, klass);
            world.klasses[klass] = new_klass(name, loader);
            world.receivers[klass] = new_metadata(sizeof(ic_object), "receiver", name, loader);
            world.receivers[klass]->klass = world.klasses[klass];
            fill_tables(klass);
        }
    }
}

void world_create(void (*link)(ic_method *method)) {
    world = (__typeof__(world)){.link = link};
    for (unsigned caller = 0; caller < METHOD_COUNT; caller++) {
        for (unsigned site = 0; site < SITE_COUNT; site++) {
            site_decls[caller][site] =
                (ic_site_decl){universe_site_kind(site), caller * SITE_COUNT + site};
        }
    }
    for (unsigned slot = 0; slot < LOADER_COUNT; slot++) {
        define_loader(slot);
    }
}

static ic_callee select_callee(void *context, uint32_t link, const ic_klass *receiver) {
    (void)context;
    site_slot site = link % SITE_COUNT;
    if (site_is_direct(site)) {
        unsigned slot = universe_callee(link / SITE_COUNT % METHOD_COUNT, site, 0);
        return (ic_callee){.method = world.methods[slot], .statically_bound = true};
    }
    unsigned selector = universe_site_selector(site);
    ic_callee callee = {.method = receiver->vtable[selector],
                        .statically_bound = selector == SELECTOR_F,
                        .index = selector};
    if (universe_site_kind(site) == IC_SITE_INTERFACE) {
        callee.declaring = world.interface;
        callee.referenced = site == SITE_SUBINTERFACE ? world.subinterface : world.interface;
    }
    return callee;
}

static void redefine(void *context, ic_method *method) {
    (void)context;
    if (method->is_old) {
        return;
    }
    method->is_old = true;
    define_method(versions[method->id].slot);
    for (unsigned klass = 0; klass < KLASS_COUNT; klass++) {
        fill_tables(klass);
    }
}

static bool end_marking(void *context, uint32_t kept) {
    (void)context;
    uint32_t dying = world.dropped & ~kept;
    for (unsigned thread = 0; thread < THREAD_COUNT; thread++) {
        dying &= ~world.held[thread];
    }
    world.dropped = 0;
    world.marking_ended = true;
    for (unsigned slot = 0; slot < LOADER_COUNT; slot++) {
        ic_loader *loader = world.loaders[slot];
        if ((dying & loader->bit) == 0) {
            continue;
        }
        loader->dead = true;
        free_metadata(loader->object);
        for (uint32_t id = 0; id < world.version_count; id++) {
            versions[id].dead |= universe_method_loader(versions[id].slot) == slot;
        }
        define_loader(slot);
    }
    world.purge_due |= dying != 0;
    return dying != 0;
}

void world_check_told(ic_op_kind kind, const ic_op *op) {
    const char *omitted = kind == IC_OP_REDEFINE && !op->method->is_old ? "redefine" : NULL;
    if (kind == IC_OP_GC_PAUSE || kind == IC_OP_GC_MARK_END) {
        omitted = world.marking_ended ? NULL : "end_marking";
        world.marking_ended = false;
    }
    if (omitted != NULL) {
        report_finding(ORACLE_SAFETY, say("%s-not-called", omitted), NO_SUBJECT,
                       "An operation is done without telling the host, so it tests nothing.",
                       say("a call of the host's %s", omitted), "none");
    }
}

static void redefined_already(void *context, ic_method *method) {
    (void)context;
    (void)method;
}

static bool marking_ended_already(void *context, uint32_t kept) {
    (void)context;
    (void)kept;
    return world.purge_due;
}

const ic_host world_host = {NULL, select_callee, redefine, end_marking};
const ic_host world_follower_host = {NULL, select_callee, redefined_already, marking_ended_already};

static bool is_current(const void *loader) {
    for (unsigned slot = 0; slot < LOADER_COUNT; slot++) {
        if (world.loaders[slot] == loader) {
            return true;
        }
    }
    return false;
}

void world_free_dead_metadata(void) {
    if (!world.purge_due) {
        return;
    }
    world.purge_due = false;
    for (uint32_t id = 0; id < world.version_count; id++) {
        if (versions[id].dead) {
            versions[id].freed = true;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < world.metadata_count; i++) {
        const heap_block *block = metadata[i];
        if (is_current(block->host_loader)) {
            metadata[kept++] = block;
        } else if (!block->freed) {
            free_metadata(heap_pointer(block));
        }
    }
    world.metadata_count = kept;
}

bool world_is_dead(uint64_t address) {
    const heap_block *block = heap_find(address);
    return block != NULL && block->name != NULL && !is_current(block->host_loader);
}

const method_version *world_find_method(const ic_method *method) {
    return heap_find_live((uintptr_t)method, "method") != NULL ? &versions[method->id] : NULL;
}

ic_method *world_method(unsigned slot) {
    return world.methods[slot];
}

const ic_object *world_receiver(unsigned klass) {
    return world.receivers[klass];
}

const ic_loader *world_loader(unsigned slot) {
    return world.loaders[slot];
}

const ic_site_decl *world_sites(unsigned caller) {
    return site_decls[caller];
}

uint32_t world_version_count(void) {
    return world.version_count;
}

const method_version *world_version(uint32_t id) {
    return &versions[id];
}

void world_drop(uint32_t loaders) {
    world.dropped |= loaders;
}

void world_hold(uint32_t thread, uint32_t loaders) {
    world.held[thread] = loaders;
}
