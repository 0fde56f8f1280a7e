/* What each decoded instruction does to the registers and, through a bus, to memory. */
#pragma once

#include "engine/stepper/decode.h"

typedef struct x86_cpu {
    uint64_t registers[X86_REGISTERS];
    uint64_t rip;
    bool carry;
    bool zero;
    bool sign;
    bool overflow;
    bool parity;
    uint64_t (*load)(struct x86_cpu *cpu, uint64_t address, unsigned size);
    void (*store)(struct x86_cpu *cpu, uint64_t address, unsigned size, uint64_t value);
} x86_cpu;

/* The instruction is the one at cpu->rip, and is not ud2. */
void x86_execute(x86_cpu *cpu, const x86_instruction *instruction);
