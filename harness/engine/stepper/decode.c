#include "engine/stepper/decode.h"

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    OPERAND_SIZE_PREFIX = 0x66,
    CS_PREFIX = 0x2E, /* pads long nops */
    TWO_BYTE_OPCODE = 0x0F,
};

typedef struct decoder {
    const uint8_t *bytes;
    size_t size;
    size_t used;
    bool bad;
    uint8_t rex;
    uint8_t width; /* of the operands, unless the opcode says they are bytes */
    x86_instruction *out;
} decoder;

static uint8_t next_byte(decoder *d) {
    if (d->used == d->size) {
        d->bad = true;
        return 0;
    }
    return d->bytes[d->used++];
}

static int64_t next_signed(decoder *d, unsigned size) {
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++) {
        value |= (uint64_t)next_byte(d) << 8 * i;
    }
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    return (int64_t)((value ^ sign) - sign);
}

static uint8_t extended(const decoder *d, unsigned low_bits, unsigned rex_bit) {
    return (uint8_t)((low_bits & 7) | ((d->rex & rex_bit) != 0 ? 8 : 0));
}

static x86_operand in_register(decoder *d, uint8_t reg, uint8_t size) {
    d->bad |= size == 1 && d->rex == 0 && reg >= X86_RSP; /* ah, ch, dh and bh */
    return (x86_operand){.kind = X86_REGISTER, .size = size, .reg = reg};
}

static x86_operand immediate(decoder *d, uint8_t encoded_size) {
    d->out->immediate_bytes = encoded_size;
    return (x86_operand){.kind = X86_IMMEDIATE, .size = 8, .value = next_signed(d, encoded_size)};
}

static x86_operand immediate_for(decoder *d, uint8_t operand_size) {
    return immediate(d, operand_size < 4 ? operand_size : 4);
}

/* Reads a ModRM byte and what follows it. Returns its middle field, without REX.R. */
static unsigned modrm(decoder *d, uint8_t size, x86_operand *operand) {
    enum {
        NO_DISPLACEMENT,
        DISPLACEMENT_8,
        DISPLACEMENT_32,
        DIRECT,
        HAS_SIB = 4,
        NO_BASE = 5
    };
    uint8_t byte = next_byte(d);
    unsigned mode = byte >> 6;
    unsigned base = byte & 7;
    if (mode == DIRECT) {
        *operand = in_register(d, extended(d, base, REX_B), size);
        return byte >> 3 & 7;
    }
    *operand =
        (x86_operand){.kind = X86_MEMORY, .size = size, .index = X86_NO_REGISTER, .scale = 1};
    uint8_t instead_of_base = X86_RIP;
    if (base == HAS_SIB) {
        uint8_t sib = next_byte(d);
        uint8_t index = extended(d, sib >> 3, REX_X);
        operand->index = index == X86_RSP ? X86_NO_REGISTER : index;
        operand->scale = (uint8_t)(1 << (sib >> 6));
        base = sib & 7;
        instead_of_base = X86_NO_REGISTER;
    }
    bool baseless = mode == NO_DISPLACEMENT && base == NO_BASE;
    operand->reg = baseless ? instead_of_base : extended(d, base, REX_B);
    if (baseless || mode != NO_DISPLACEMENT) {
        operand->value = next_signed(d, mode == DISPLACEMENT_8 ? 1 : 4);
    }
    return byte >> 3 & 7;
}

static void into_register(decoder *d, x86_mnemonic mnemonic, uint8_t size, uint8_t from_size) {
    d->out->mnemonic = (uint8_t)mnemonic;
    unsigned reg = modrm(d, from_size, &d->out->from);
    d->out->to = in_register(d, extended(d, reg, REX_R), size);
}

static void from_register(decoder *d, x86_mnemonic mnemonic, uint8_t size) {
    d->out->mnemonic = (uint8_t)mnemonic;
    unsigned reg = modrm(d, size, &d->out->to);
    d->out->from = in_register(d, extended(d, reg, REX_R), size);
}

static void with_accumulator(decoder *d, x86_mnemonic mnemonic, uint8_t size) {
    d->out->mnemonic = (uint8_t)mnemonic;
    d->out->to = in_register(d, X86_RAX, size);
    d->out->from = immediate_for(d, size);
}

/* An opcode's low bits: bit 0 says whether the operands are wider than bytes, bit 1 which way they
 * go, and bit 2 that they are the accumulator and an immediate. */
static void two_operands(decoder *d, x86_mnemonic mnemonic, unsigned form) {
    uint8_t size = (form & 1) != 0 ? d->width : 1;
    if ((form & 4) != 0) {
        with_accumulator(d, mnemonic, size);
    } else if ((form & 2) != 0) {
        into_register(d, mnemonic, size, size);
    } else {
        from_register(d, mnemonic, size);
    }
}

static void branch(decoder *d, x86_mnemonic mnemonic, uint8_t size) {
    d->bad |= d->width == 2;
    d->out->mnemonic = (uint8_t)mnemonic;
    d->out->from = immediate(d, size);
    d->out->from.kind = X86_RELATIVE;
}

static void two_byte_opcode(decoder *d) {
    uint8_t opcode = next_byte(d);
    uint8_t narrow = (opcode & 1) != 0 ? 2 : 1;
    d->out->condition = opcode & 0xF;
    if ((opcode & 0xF0) == 0x80) {
        branch(d, X86_JCC, 4);
    } else if ((opcode & 0xF0) == 0x40) {
        into_register(d, X86_CMOV, d->width, d->width);
    } else if (opcode == 0xB6 || opcode == 0xB7) {
        into_register(d, X86_MOV, d->width, narrow);
    } else if (opcode == 0xBE || opcode == 0xBF) {
        into_register(d, X86_MOVSX, d->width, narrow);
    } else if (opcode == 0x1F) {
        x86_operand ignored;
        d->out->mnemonic = X86_NOP;
        d->bad |= modrm(d, d->width, &ignored) != 0;
    } else {
        d->out->mnemonic = X86_UD2;
        d->bad |= opcode != 0x0B;
    }
}

static void shift(decoder *d, bool by_one) {
    enum {
        SHL = 4,
        SHR = 5,
        SAR = 7
    };
    unsigned which = modrm(d, d->width, &d->out->to);
    d->bad |= (which != SHL && which != SHR && which != SAR) || d->width == 2;
    d->out->mnemonic = which == SAR ? X86_SAR : (uint8_t)(X86_SHL + which - SHL);
    d->out->from =
        by_one ? (x86_operand){.kind = X86_IMMEDIATE, .size = 8, .value = 1} : immediate(d, 1);
}

static void opcode_ff(decoder *d) {
    enum {
        INC = 0,
        DEC = 1,
        CALL = 2,
        JUMP = 4,
        PUSH = 6
    };
    x86_operand operand;
    unsigned which = modrm(d, d->width, &operand);
    if (which == INC || which == DEC) {
        d->out->mnemonic = which == INC ? X86_INC : X86_DEC;
        d->out->to = operand;
        return;
    }
    d->bad |= (which != CALL && which != JUMP && which != PUSH) || d->width == 2;
    d->out->mnemonic = which == CALL ? X86_CALL : X86_JUMP;
    if (which == PUSH) {
        d->out->mnemonic = X86_PUSH;
    }
    d->out->from = operand;
    d->out->from.size = 8;
}

static void single_opcode(decoder *d, uint8_t opcode) {
    x86_instruction *out = d->out;
    uint8_t size = (opcode & 1) != 0 ? d->width : 1;
    switch (opcode) {
    case TWO_BYTE_OPCODE:
        two_byte_opcode(d);
        break;
    case 0x63:
        into_register(d, X86_MOVSX, d->width, 4);
        d->bad |= d->width != 8;
        break;
    case 0x80:
    case 0x81:
    case 0x83:
        out->mnemonic = (uint8_t)modrm(d, size, &out->to);
        out->from = immediate_for(d, opcode == 0x83 ? 1 : size);
        break;
    case 0x84:
    case 0x85:
        from_register(d, X86_TEST, size);
        break;
    case 0x88:
    case 0x89:
    case 0x8A:
    case 0x8B:
        two_operands(d, X86_MOV, opcode & 3);
        break;
    case 0x8D:
        into_register(d, X86_LEA, d->width, d->width);
        d->bad |= out->from.kind != X86_MEMORY;
        break;
    case 0x90:
        out->mnemonic = X86_NOP;
        d->bad |= (d->rex & REX_B) != 0; /* xchg r8, rax */
        break;
    case 0xA8:
    case 0xA9:
        with_accumulator(d, X86_TEST, size);
        break;
    case 0xC1:
    case 0xD1:
        shift(d, opcode == 0xD1);
        break;
    case 0xC3:
        out->mnemonic = X86_RET;
        d->bad |= d->width == 2;
        break;
    case 0xC6:
    case 0xC7:
    case 0xF6:
    case 0xF7:
        out->mnemonic = opcode >= 0xF6 ? X86_TEST : X86_MOV;
        d->bad |= modrm(d, size, &out->to) != 0;
        out->from = immediate_for(d, size);
        break;
    case 0xE8:
        branch(d, X86_CALL, 4);
        break;
    case 0xE9:
    case 0xEB:
        branch(d, X86_JUMP, opcode == 0xE9 ? 4 : 1);
        break;
    case 0xFF:
        opcode_ff(d);
        break;
    default:
        d->bad = true;
    }
}

bool x86_decode(const uint8_t *bytes, size_t size, x86_instruction *out) {
    decoder d = {.bytes = bytes, .size = size, .width = 4, .out = out};
    *out = (x86_instruction){0};
    uint8_t opcode = next_byte(&d);
    for (; opcode == OPERAND_SIZE_PREFIX || opcode == CS_PREFIX; opcode = next_byte(&d)) {
        d.width = opcode == OPERAND_SIZE_PREFIX ? 2 : d.width;
    }
    if ((opcode & 0xF0) == 0x40) {
        d.rex = opcode;
        d.width = (d.rex & REX_W) != 0 ? 8 : d.width;
        opcode = next_byte(&d);
    }
    if (opcode < 0x40 && (opcode & 7) < 6) {
        two_operands(&d, opcode >> 3, opcode & 7);
    } else if ((opcode & 0xF0) == 0x50) {
        bool pop = (opcode & 8) != 0;
        out->mnemonic = pop ? X86_POP : X86_PUSH;
        *(pop ? &out->to : &out->from) = in_register(&d, extended(&d, opcode, REX_B), 8);
        d.bad |= d.width == 2;
    } else if ((opcode & 0xF0) == 0x70) {
        out->condition = opcode & 0xF;
        branch(&d, X86_JCC, 1);
    } else if ((opcode & 0xF8) == 0xB8) {
        out->mnemonic = X86_MOV;
        out->to = in_register(&d, extended(&d, opcode, REX_B), d.width);
        out->from = immediate(&d, d.width);
    } else {
        single_opcode(&d, opcode);
    }
    out->length = (uint8_t)d.used;
    return !d.bad;
}
