/* Generated code, from the bytes that the journal keeps around a pc or a patch. */
#include "story/parts.h"

#include "engine/stepper/decode.h"

#include <capstone/capstone.h>

enum {
    OPCODE_CALL = 0xE8,
    OPCODE_JUMP = 0xE9,
    OPCODE_REX_W = 0x48, /* in the top five bits, as is */
    OPCODE_MOVABS = 0xB8,
};

typedef struct instruction {
    uint64_t address; /* 0 for none */
    uint64_t operand;
    uint8_t bytes[X86_LONGEST];
} instruction;

bool patch_continues(const story *s, int index) {
    if (index < 0 || index + 1 >= s->count) {
        return false;
    }
    const journal_entry *e = entry_at(s, index);
    const journal_entry *next = entry_at(s, index + 1);
    return is_patch(e) && is_patch(next) && next->pc == e->pc &&
           next->address == e->address + e->size;
}

int last_piece(const story *s, int index) {
    return patch_continues(s, index) ? last_piece(s, index + 1) : index;
}

/* Code cannot be decoded backwards. What has been run is known; otherwise this goes by the forms
 * that are patched: a call's or jump's displacement, a movabs's constant, and a new jump. */
static uint64_t start_of_patched(const story *s, const journal_entry *e) {
    const uint8_t *at = (const uint8_t *)e->data + JOURNAL_CODE_BEFORE;
    for (int back = 0; back < X86_LONGEST; back++) {
        uint64_t start = e->address - (unsigned)back;
        const journal_entry *fetch = g_hash_table_lookup(s->fetches, &start);
        if (fetch != NULL && overlap(fetch, e) &&
            (back == 0 || (uint8_t)fetch->data[JOURNAL_CODE_BEFORE] == at[-back])) {
            return start;
        }
    }
    if ((at[-2] & ~7) == OPCODE_REX_W && (at[-1] & ~7) == OPCODE_MOVABS) {
        return e->address - 2;
    }
    if (e->size <= sizeof(uint32_t) && (at[-1] == OPCODE_CALL || at[-1] == OPCODE_JUMP)) {
        return e->address - 1;
    }
    return e->size > sizeof(uint32_t) && (uint8_t)e->value == OPCODE_JUMP ? e->address : 0;
}

/* A patch whose pieces follow one another is taken whole. */
static instruction instruction_of(const story *s, int index, bool before) {
    int first = index;
    while (patch_continues(s, first - 1)) {
        first--;
    }
    const journal_entry *e = entry_at(s, before ? first : last_piece(s, index));
    uint64_t around = is_patch(e) ? e->address : e->pc;
    instruction found = {is_patch(e) ? start_of_patched(s, entry_at(s, first)) : e->pc, 0, {0}};
    if (!e->has_code || around - found.address > JOURNAL_CODE_BEFORE) {
        return (instruction){0};
    }
    uint8_t code[JOURNAL_CODE_BYTES];
    memcpy(code, e->data, sizeof code);
    memcpy(code + JOURNAL_CODE_BEFORE, before ? &e->before : &e->value, is_patch(e) ? e->size : 0);
    memcpy(found.bytes, code + JOURNAL_CODE_BEFORE - (around - found.address), X86_LONGEST);
    x86_instruction decoded;
    if (x86_decode(found.bytes, X86_LONGEST, &decoded)) {
        if (decoded.from.kind == X86_RELATIVE) {
            found.operand = found.address + decoded.length + (uint64_t)decoded.from.value;
        } else if (decoded.immediate_bytes == sizeof(uint64_t)) {
            found.operand = (uint64_t)decoded.from.value;
        }
    }
    return found;
}

uint64_t instruction_operand(const story *s, int index, bool before) {
    return instruction_of(s, index, before).operand;
}

static const char *disassemble(const story *s, int index, bool before, bool with_bytes) {
    instruction in = instruction_of(s, index, before);
    csh capstone = 0;
    cs_insn *decoded = NULL;
    cs_open(CS_ARCH_X86, CS_MODE_64, &capstone);
    size_t count = cs_disasm(capstone, in.bytes, X86_LONGEST, in.address, 1, &decoded);
    cs_close(&capstone);
    if (count == 0) {
        return "no instruction";
    }
    g_autoptr(GString) text = g_string_new("");
    /* The bytes would give away an address that is not fixed. */
    uint32_t upper = (uint32_t)(in.operand >> 32);
    with_bytes &= upper == 0 || upper == UINT32_MAX || upper == ADDRESS_BASE >> 32;
    for (size_t i = 0; with_bytes && i < decoded->size; i++) {
        g_string_append_printf(text, "%02x%s", in.bytes[i], i + 1 == decoded->size ? "  " : "");
    }
    g_string_append_printf(text, "%s %s", decoded->mnemonic, decoded->op_str);
    if (in.operand != 0) {
        g_string_truncate(text, (size_t)(strrchr(text->str, ' ') + 1 - text->str));
        g_string_append(text, name_value(s, in.operand, s->moments[index].when));
    }
    cs_free(decoded, count);
    return g_intern_string(g_strchomp(text->str));
}

const char *instruction_text(const story *s, int index) {
    return disassemble(s, index, false, false);
}

const char *instruction_patch(const story *s, int index, bool with_bytes) {
    uint64_t address = is_patch(entry_at(s, index)) ? instruction_of(s, index, true).address : 0;
    if (address == 0) {
        return NULL;
    }
    return keep(with_bytes ? "patches %s\nbefore %s\nafter  %s" : "patches %s from `%s` to `%s`",
                name_value(s, address, s->moments[index].when),
                disassemble(s, index, true, with_bytes), disassemble(s, index, false, with_bytes));
}
