#include "engine/stepper/execute.h"

static uint64_t mask_of(unsigned size) {
    return UINT64_MAX >> (64 - 8 * size);
}

static uint64_t sign_of(unsigned size) {
    return UINT64_C(1) << (8 * size - 1);
}

static uint64_t sign_extend(uint64_t value, unsigned size) {
    return (value ^ sign_of(size)) - sign_of(size);
}

static uint64_t address_of(const x86_cpu *cpu, const x86_operand *operand) {
    uint64_t address = (uint64_t)operand->value;
    if (operand->reg != X86_NO_REGISTER) {
        address += operand->reg == X86_RIP ? cpu->rip : cpu->registers[operand->reg];
    }
    if (operand->index != X86_NO_REGISTER) {
        address += cpu->registers[operand->index] * operand->scale;
    }
    return address;
}

static uint64_t get(x86_cpu *cpu, const x86_operand *operand) {
    switch (operand->kind) {
    case X86_REGISTER:
        return cpu->registers[operand->reg] & mask_of(operand->size);
    case X86_MEMORY:
        return cpu->load(cpu, address_of(cpu, operand), operand->size);
    case X86_RELATIVE:
        return cpu->rip + (uint64_t)operand->value;
    default:
        return (uint64_t)operand->value;
    }
}

static void put(x86_cpu *cpu, const x86_operand *operand, uint64_t value) {
    uint64_t mask = mask_of(operand->size);
    if (operand->kind == X86_MEMORY) {
        cpu->store(cpu, address_of(cpu, operand), operand->size, value & mask);
        return;
    }
    /* A 32-bit result clears the upper half; a narrower one leaves the rest alone. */
    uint64_t kept = operand->size < 4 ? cpu->registers[operand->reg] & ~mask : 0;
    cpu->registers[operand->reg] = kept | (value & mask);
}

static uint64_t set_result_flags(x86_cpu *cpu, uint64_t result, unsigned size) {
    result &= mask_of(size);
    cpu->zero = result == 0;
    cpu->sign = (result & sign_of(size)) != 0;
    cpu->parity = __builtin_parity(result & UINT8_MAX) == 0;
    return result;
}

static uint64_t add(x86_cpu *cpu, uint64_t a, uint64_t b, bool carry, unsigned size) {
    uint64_t sum = set_result_flags(cpu, a + b + carry, size);
    cpu->carry = (((a & b) | ((a | b) & ~sum)) & sign_of(size)) != 0;
    cpu->overflow = ((a ^ sum) & (b ^ sum) & sign_of(size)) != 0;
    return sum;
}

static uint64_t subtract(x86_cpu *cpu, uint64_t a, uint64_t b, bool borrow, unsigned size) {
    uint64_t difference = add(cpu, a, ~b, !borrow, size);
    cpu->carry = !cpu->carry;
    return difference;
}

static uint64_t logical(x86_cpu *cpu, uint64_t result, unsigned size) {
    cpu->carry = false;
    cpu->overflow = false;
    return set_result_flags(cpu, result, size);
}

static uint64_t shift(x86_cpu *cpu, x86_mnemonic how, uint64_t a, uint64_t by, unsigned size) {
    unsigned bits = 8 * size;
    unsigned count = (unsigned)by % bits;
    if (count == 0) {
        return a;
    }
    bool negative = (a & sign_of(size)) != 0;
    uint64_t result = how == X86_SHL ? a << count : a >> count;
    if (how == X86_SAR && negative) {
        result |= UINT64_MAX << (bits - count);
    }
    result = set_result_flags(cpu, result, size);
    cpu->carry = (a >> (how == X86_SHL ? bits - count : count - 1) & 1) != 0;
    cpu->overflow = how == X86_SHL ? cpu->sign != cpu->carry : how == X86_SHR && negative;
    return result;
}

static uint64_t compute(x86_cpu *cpu, x86_mnemonic mnemonic, uint64_t a, uint64_t b,
                        unsigned size) {
    bool carry = cpu->carry;
    switch (mnemonic) {
    case X86_ADD:
    case X86_ADC:
        return add(cpu, a, b, mnemonic == X86_ADC && carry, size);
    case X86_SUB:
    case X86_SBB:
    case X86_CMP:
        return subtract(cpu, a, b, mnemonic == X86_SBB && carry, size);
    case X86_AND:
    case X86_TEST:
        return logical(cpu, a & b, size);
    case X86_OR:
        return logical(cpu, a | b, size);
    case X86_XOR:
        return logical(cpu, a ^ b, size);
    case X86_INC:
    case X86_DEC: {
        uint64_t result = add(cpu, a, mnemonic == X86_INC ? 1 : UINT64_MAX, false, size);
        cpu->carry = carry;
        return result;
    }
    default:
        return shift(cpu, mnemonic, a, b, size);
    }
}

/* Conditions come in pairs, and the low bit negates. */
static bool holds(const x86_cpu *cpu, unsigned condition) {
    bool less = cpu->sign != cpu->overflow;
    unsigned tests = (unsigned)(cpu->overflow | cpu->carry << 1 | cpu->zero << 2 |
                                (cpu->carry || cpu->zero) << 3 | cpu->sign << 4 | cpu->parity << 5 |
                                less << 6 | (less || cpu->zero) << 7);
    return (tests >> (condition >> 1) & 1) != (condition & 1);
}

static void push(x86_cpu *cpu, uint64_t value) {
    cpu->registers[X86_RSP] -= sizeof value;
    cpu->store(cpu, cpu->registers[X86_RSP], sizeof value, value);
}

static uint64_t pop(x86_cpu *cpu) {
    uint64_t value = cpu->load(cpu, cpu->registers[X86_RSP], sizeof value);
    cpu->registers[X86_RSP] += sizeof value;
    return value;
}

void x86_execute(x86_cpu *cpu, const x86_instruction *instruction) {
    const x86_operand *to = &instruction->to;
    const x86_operand *from = &instruction->from;
    x86_mnemonic mnemonic = instruction->mnemonic;
    cpu->rip += instruction->length;
    uint64_t source = mnemonic == X86_LEA ? address_of(cpu, from) : get(cpu, from);
    switch (mnemonic) {
    case X86_MOV:
    case X86_LEA:
        put(cpu, to, source);
        break;
    case X86_MOVSX:
        put(cpu, to, sign_extend(source, from->size));
        break;
    case X86_CMOV:
        put(cpu, to, holds(cpu, instruction->condition) ? source : get(cpu, to));
        break;
    case X86_PUSH:
        push(cpu, source);
        break;
    case X86_POP:
        put(cpu, to, pop(cpu));
        break;
    case X86_CALL:
        push(cpu, cpu->rip);
        cpu->rip = source;
        break;
    case X86_JUMP:
    case X86_JCC:
        if (mnemonic == X86_JUMP || holds(cpu, instruction->condition)) {
            cpu->rip = source;
        }
        break;
    case X86_RET:
        cpu->rip = pop(cpu);
        break;
    case X86_NOP:
        break;
    default: {
        uint64_t result = compute(cpu, mnemonic, get(cpu, to), source, to->size);
        if (mnemonic != X86_CMP && mnemonic != X86_TEST) {
            put(cpu, to, result);
        }
    }
    }
}
