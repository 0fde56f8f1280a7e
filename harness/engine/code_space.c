#include "engine/code_space.h"

#include "engine/poison.h"
#include "engine/tsan.h"
#include "frontend/report.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    GRANULES = CODE_SPACE_BYTES / IC_CODE_GRANULE
};

static const uint8_t ud2[IC_CODE_GRANULE] = {0x0F, 0x0B, 0x0F, 0x0B, 0x0F, 0x0B, 0x0F, 0x0B,
                                             0x0F, 0x0B, 0x0F, 0x0B, 0x0F, 0x0B, 0x0F, 0x0B};

/* A dead granule remembers the blob that it was last part of. */
typedef struct granule {
    const char *what;
    uint32_t number;
    uint32_t fresh_from; /* the count of syncs that makes it safe to run new code here */
    uint16_t first;      /* granule of the blob */
    bool live;
} granule;

_Static_assert(GRANULES - 1 <= UINT16_MAX, "granule.first is too narrow");

static ic_code_space space;
static granule granules[GRANULES];
/* Every granule that this input has claimed, once. Relaxed: only the reset reads it. */
static uint16_t touched[GRANULES];
static size_t touched_count;
static uint32_t syncs;
static bool mapped;

static void fill(size_t first, size_t count) {
    uint8_t *to = ic_code_writable(&space, space.start + first * IC_CODE_GRANULE);
    for (size_t i = 0; i < count; i++) {
        memcpy(to + i * IC_CODE_GRANULE, ud2, sizeof ud2);
    }
}

const ic_code_space *code_space_get(void) {
    if (space.start != NULL) {
        return &space;
    }
    int file = memfd_create("icfuzz-code", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, CODE_SPACE_BYTES) != 0) {
        report_setup_failure("a file for code memory");
    }
    uint8_t *writable = mmap(NULL, CODE_SPACE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    uint8_t *executable = mmap(NULL, CODE_SPACE_BYTES, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    if (writable == MAP_FAILED || executable == MAP_FAILED) {
        report_setup_failure("executable memory");
    }
    close(file);
    space = (ic_code_space){executable, CODE_SPACE_BYTES,
                            (ptrdiff_t)((uintptr_t)writable - (uintptr_t)executable)};
    fill(0, GRANULES);
    poison(writable, CODE_SPACE_BYTES);
    return &space;
}

void code_space_reset(void) {
    for (size_t i = 0; i < touched_count; i++) {
        size_t index = touched[i];
        if (granules[index].live) {
            fill(index, 1);
            poison(ic_code_writable(&space, space.start + index * IC_CODE_GRANULE),
                   IC_CODE_GRANULE);
        }
        granules[index] = (granule){0};
    }
    touched_count = 0;
    syncs = 0;
    mapped = false;
}

void code_space_set_mapped(bool now) {
    mapped = now;
}

void code_space_check_leak(void) {
    if (mapped) {
        report_finding(ORACLE_SAFETY, "code-space-leaked", NO_SUBJECT,
                       "Code memory outlives the VM.", "ic_code_unmap", "it is still mapped");
    }
}

size_t code_space_offset(const uint8_t *address) {
    size_t offset = (uintptr_t)address - (uintptr_t)space.start;
    return offset < space.size ? offset : SIZE_MAX;
}

static size_t first_granule_of_blob(const uint8_t *blob, size_t size) {
    size_t offset = code_space_offset(blob);
    if (offset == SIZE_MAX || size > space.size - offset ||
        (offset | size) % IC_CODE_GRANULE != 0) {
        report_finding(ORACLE_SAFETY, "bad-blob", NO_SUBJECT,
                       "A blob is not whole granules of the code space.", "an aligned blob",
                       say("%zu bytes at %s", size, code_space_describe((uintptr_t)blob)));
    }
    return offset / IC_CODE_GRANULE;
}

void code_space_claim(const uint8_t *blob, size_t size, const char *what, uint32_t number) {
    size_t first = first_granule_of_blob(blob, size);
    for (size_t i = first; i < first + size / IC_CODE_GRANULE; i++) {
        if (granules[i].live) {
            report_finding(ORACLE_SAFETY, "live-code-reused", NO_SUBJECT,
                           "Code memory is handed out while it is in use.", "dead memory",
                           code_space_describe((uintptr_t)space.start + i * IC_CODE_GRANULE));
        }
        if (granules[i].what == NULL) {
            touched[__atomic_fetch_add(&touched_count, 1, __ATOMIC_RELAXED)] = (uint16_t)i;
        }
        granules[i] = (granule){what, number, granules[i].fresh_from, (uint16_t)first, true};
    }
    unpoison(ic_code_writable(&space, blob), size);
}

void code_space_retire(const uint8_t *blob, size_t size) {
    size_t first = first_granule_of_blob(blob, size);
    code_space_check(blob, size, "retired");
    for (size_t i = first; i < first + size / IC_CODE_GRANULE; i++) {
        granules[i].live = false;
        granules[i].fresh_from = syncs + 1;
    }
    uint8_t *writable = ic_code_writable(&space, blob);
    fill(first, size / IC_CODE_GRANULE);
    tsan_write(writable, size);
    poison(writable, size);
}

void code_space_sync(void) {
    syncs++;
}

AT_EVERY_POINT void code_space_check_synced(const uint8_t *instruction) {
    if (granules[code_space_offset(instruction) / IC_CODE_GRANULE].fresh_from > syncs) {
        report_finding(ORACLE_SAFETY, "code-reused-without-sync", NO_SUBJECT,
                       "New code is run where a core may still hold instructions of the old.",
                       "an ic_code_sync since the old code was retired",
                       say("none before %s", code_space_describe((uintptr_t)instruction)));
    }
}

static bool is_whole_dead_blob(size_t first, size_t size, const char *what) {
    const granule *head = &granules[first];
    size_t last = first + size / IC_CODE_GRANULE - 1;
    return !head->live && head->first == first && last < GRANULES &&
           granules[last].what == head->what && granules[last].first == first &&
           strcmp(head->what, what) == 0;
}

const uint8_t *code_space_passed_over(const uint8_t *blob, size_t size, const char *what) {
    if (granules[first_granule_of_blob(blob, size)].what != NULL) {
        return NULL;
    }
    for (size_t i = 0; i < touched_count; i++) {
        if (is_whole_dead_blob(touched[i], size, what)) {
            return space.start + (size_t)touched[i] * IC_CODE_GRANULE;
        }
    }
    return NULL;
}

size_t code_space_live_bytes(const uint8_t *address, size_t most) {
    size_t offset = code_space_offset(address);
    if (offset == SIZE_MAX) {
        return 0;
    }
    size_t end = offset;
    while (end < offset + most && end < space.size && granules[end / IC_CODE_GRANULE].live) {
        end = (end / IC_CODE_GRANULE + 1) * IC_CODE_GRANULE;
    }
    return end - offset < most ? end - offset : most;
}

__attribute__((noinline)) static void check_each_granule(const uint8_t *address, size_t size,
                                                         const char *use) {
    size_t live = code_space_live_bytes(address, size);
    if (live == size) {
        return;
    }
    size_t offset = code_space_offset(address + live);
    bool was_code = offset != SIZE_MAX && granules[offset / IC_CODE_GRANULE].what != NULL;
    report_finding(ORACLE_SAFETY, say("%s-%s", was_code ? "dead-code" : "wild-address", use),
                   NO_SUBJECT,
                   say("%s is %s.", was_code ? "Dead code" : "Memory that holds no code", use),
                   "live code", code_space_describe((uintptr_t)address + live));
}

/* A field or an instruction lies in two granules at most, so its ends tell. */
AT_EVERY_POINT void code_space_check(const uint8_t *address, size_t size, const char *use) {
    size_t first = (uintptr_t)address - (uintptr_t)space.start;
    if (size - 1 >= IC_CODE_GRANULE || first > CODE_SPACE_BYTES - size ||
        !granules[first / IC_CODE_GRANULE].live ||
        !granules[(first + size - 1) / IC_CODE_GRANULE].live) {
        check_each_granule(address, size, use);
    }
}

const char *code_space_what(const uint8_t *address) {
    bool live = code_space_live_bytes(address, 1) != 0;
    return live ? granules[code_space_offset(address) / IC_CODE_GRANULE].what : NULL;
}

uint32_t code_space_number(const uint8_t *address) {
    return granules[code_space_offset(address) / IC_CODE_GRANULE].number;
}

uint8_t code_space_peek(const uint8_t *address) {
    return code_space_live_bytes(address, 1) != 0 ? *ic_code_writable(&space, address) : 0;
}

bool code_space_is_blank(const uint8_t *address, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (code_space_peek(address + i) != ud2[(uintptr_t)(address + i) % sizeof ud2]) {
            return false;
        }
    }
    return true;
}

const char *code_space_describe(uintptr_t address) {
    size_t offset = address - (uintptr_t)space.start;
    if (offset >= space.size) {
        return "an address outside code memory";
    }
    const granule *at = &granules[offset / IC_CODE_GRANULE];
    if (at->what == NULL) {
        return say("unused code memory at offset %zu", offset);
    }
    size_t inside = offset - (size_t)at->first * IC_CODE_GRANULE;
    const char *number = at->number != IC_NONE ? say(" %u", at->number) : "";
    return say("%s%s%s+%zu", at->live ? "" : "dead ", at->what, number, inside);
}
