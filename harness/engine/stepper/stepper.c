#include "engine/stepper/stepper.h"

#include "engine/code_space.h"
#include "engine/heap.h"
#include "engine/poison.h"
#include "engine/scheduler.h"
#include "engine/stepper/execute.h"
#include "frontend/report.h"
#include "search/feedback/feedback.h"

#ifdef ICFUZZ_TSAN
#include <sanitizer/tsan_interface_atomic.h>
#endif

enum {
    STACK_WORDS = 32
};

static const uint64_t return_to_caller = UINT64_C(0x7ca11e4000000000);

typedef struct machine {
    x86_cpu cpu; /* first, so that the bus can find the rest */
    bool stored;
    uint64_t stack[STACK_WORDS];
} machine;

static const uint8_t *as_pointer(uint64_t address) {
    return (const uint8_t *)address; // NOLINT(performance-no-int-to-ptr): registers hold addresses
}

/* On x86-64 every aligned load acquires, and every aligned store releases. The partners are
 * ic_code_store32 and ic_code_store64, and the implementation's own atomics. A plain write that
 * races with either is still reported. */
static void show_generated_load(const uint8_t *at, unsigned size, bool acquire) {
#ifdef ICFUZZ_TSAN
    __tsan_memory_order order = acquire ? __tsan_memory_order_acquire : __tsan_memory_order_relaxed;
    if (size == sizeof(uint64_t) && (uintptr_t)at % size == 0) {
        __tsan_atomic64_load((const void *)at, order);
    } else if (size == sizeof(uint32_t) && (uintptr_t)at % size == 0) {
        __tsan_atomic32_load((const void *)at, order);
    } else {
        for (unsigned i = 0; i < size; i++) {
            __tsan_atomic8_load((const void *)(at + i),
                                size == 1 ? order : __tsan_memory_order_relaxed);
        }
    }
#endif
    asan_check_load(at, size);
    (void)acquire;
}

static void show_generated_fetch(const uint8_t *bytes, const x86_instruction *instruction) {
    const uint8_t *end = bytes + instruction->length;
    const uint8_t *field = end - instruction->immediate_bytes;
    for (const uint8_t *word = bytes - (uintptr_t)bytes % 8; word < end; word += 8) {
        show_generated_load(word, 8, false);
    }
    if (instruction->immediate_bytes >= 4 && (uintptr_t)field % instruction->immediate_bytes == 0) {
        show_generated_load(field, instruction->immediate_bytes, true);
    }
}

/* A loop and not memcpy, which ThreadSanitizer would take for a plain access. */
static uint64_t read_bytes(const uint8_t *at, unsigned size) {
    uint64_t value = 0;
    if (size == sizeof value) {
        __builtin_memcpy_inline(&value, at, sizeof value);
        return value;
    }
    for (unsigned i = 0; i < size; i++) {
        value |= (uint64_t)at[i] << 8 * i;
    }
    return value;
}

static bool on_stack(const machine *m, uint64_t address, unsigned size) {
    return address - (uintptr_t)m->stack <= sizeof m->stack - size;
}

static void check_data(const machine *m, uint64_t address, unsigned size, const char *use) {
    if (!heap_check_use(address, size)) {
        report_finding(ORACLE_SAFETY, say("wild-%s", use), NO_SUBJECT,
                       say("Generated code makes a %s through a wild pointer.", use),
                       "an address in a live block",
                       say("%s, just before %s",
                           address < UINT16_MAX ? "null" : "some other address",
                           code_space_describe(m->cpu.rip)));
    }
}

static uint64_t load(x86_cpu *cpu, uint64_t address, unsigned size) {
    const machine *m = (const machine *)cpu;
    const uint8_t *at = as_pointer(address);
    if (on_stack(m, address, size)) {
        return read_bytes(at, size);
    }
    run_pass(POINT_CODE_LOAD);
    feedback_access(POINT_CODE_LOAD, at, IC_ACCESS_READ);
    if (code_space_offset(at) != SIZE_MAX) {
        code_space_check(at, size, "read");
        at = ic_code_writable(code_space_get(), at);
    } else {
        check_data(m, address, size, "load");
    }
    show_generated_load(at, size, true);
    return read_bytes(at, size);
}

static void store(x86_cpu *cpu, uint64_t address, unsigned size, uint64_t value) {
    machine *m = (machine *)cpu;
    uint8_t *at = (uint8_t *)as_pointer(address);
    if (!on_stack(m, address, size)) {
        run_access(POINT_CODE_LOAD, at, size, IC_ACCESS_WRITE);
        check_data(m, address, size, "store");
        m->stored = true;
#ifdef ICFUZZ_TSAN
        __tsan_atomic8_store((void *)at, (__tsan_atomic8)value, __tsan_memory_order_release);
#endif
    }
    for (unsigned i = 0; i < size; i++) {
        at[i] = (uint8_t)(value >> 8 * i);
    }
}

static bool decode_at(const uint8_t *address, x86_instruction *instruction) {
    size_t live = code_space_live_bytes(address, X86_LONGEST);
    return live != 0 &&
           x86_decode(ic_code_writable(code_space_get(), address), live, instruction) &&
           instruction->mnemonic != X86_UD2;
}

static ic_point point_before(const x86_instruction *instruction) {
    switch (instruction->mnemonic) {
    case X86_MOV:
        return POINT_CODE_MOV;
    case X86_CALL:
        return POINT_CODE_CALL;
    case X86_JUMP:
    case X86_JCC:
        return POINT_CODE_JUMP;
    case X86_RET:
        return POINT_CODE_RETURN;
    default:
        return POINT_CODE_OTHER;
    }
}

static void report_bad_instruction(const uint8_t *address) {
    code_space_check(address, 1, "run");
    const char *bytes = "the bytes";
    for (size_t i = 0; i < code_space_live_bytes(address, X86_LONGEST); i++) {
        bytes = say("%s %02x", bytes, code_space_peek(address + i));
    }
    bool trap = code_space_peek(address) == 0x0F && code_space_peek(address + 1) == 0x0B;
    report_finding(ORACLE_SAFETY, trap ? "trap-run" : "unknown-instruction", NO_SUBJECT,
                   trap ? "Generated code runs into a ud2."
                        : "Generated code reaches an instruction that the stepper does not know: "
                          "a wild jump, or a form that it lacks.",
                   "a known instruction",
                   say("%s at %s", bytes, code_space_describe((uintptr_t)address)));
}

static void step(machine *m) {
    const uint8_t *address = as_pointer(m->cpu.rip);
    x86_instruction instruction;
    /* The point is named for the instruction there now, which may be another after a switch. */
    bool known = decode_at(address, &instruction);
    ic_point point = known ? point_before(&instruction) : POINT_CODE_OTHER;
    uint64_t switches = sched_switches();
    run_pass(point);
    if (sched_switches() != switches) {
        known = decode_at(address, &instruction);
    }
    if (!known) {
        report_bad_instruction(address);
        return;
    }
    code_space_check_synced(address);
    feedback_access(point, address + instruction.length - 1, IC_ACCESS_READ);
    show_generated_fetch(ic_code_writable(code_space_get(), address), &instruction);
    x86_execute(&m->cpu, &instruction);
}

ic_code_exit stepper_run(const uint8_t *entry, uint64_t rdi, uint64_t rbx) {
    machine m = {.cpu = {.rip = (uintptr_t)entry, .load = load, .store = store}};
    m.stack[STACK_WORDS - 1] = return_to_caller;
    m.cpu.registers[X86_RSP] = (uintptr_t)&m.stack[STACK_WORDS - 1];
    m.cpu.registers[X86_RDI] = rdi;
    m.cpu.registers[X86_RBX] = rbx;
    uint64_t switches = sched_switches();
    while (m.cpu.rip != return_to_caller) {
        step(&m);
    }
    ic_code_exit stepped = {m.cpu.registers[X86_RAX], m.cpu.registers[X86_RDX]};
    if (sched_switches() != switches || m.stored) {
        return stepped;
    }
    ic_code_exit native = ic_code_run_natively(entry, rdi, rbx);
    if (native.rax != stepped.rax || native.rdx != stepped.rdx) {
        report_finding(ORACLE_SAFETY, "processor-disagrees", NO_SUBJECT,
                       "The processor and the stepper end differently on the same bytes. Does the "
                       "code use a register that it has not set?",
                       say("rax %#lx, rdx %#lx", stepped.rax, stepped.rdx),
                       say("rax %#lx, rdx %#lx", native.rax, native.rdx));
    }
    return native;
}
