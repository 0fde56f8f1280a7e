/* Generated code, from the bytes that the journal keeps around a pc or a patch. */
#include "story/parts.h"

#include "engine/code_space.h"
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
    uint8_t bytes[JOURNAL_CODE_BYTES];
} instruction;

/* Code cannot be decoded backwards. One that has been run is known; otherwise this goes by the
 * forms that are patched: a call's or jump's displacement, a movabs's constant, and a new jump. */
static uint64_t start_of_patched(const story *s, const journal_entry *e) {
    const uint8_t *at = (const uint8_t *)e->data + JOURNAL_CODE_BEFORE;
    for (uint64_t start = e->address; start > e->address - X86_LONGEST; start--) {
        const journal_entry *fetch = g_hash_table_lookup(s->instructions, &start);
        if (fetch != NULL && overlap(fetch, e) &&
            (start == e->address ||
             (uint8_t)fetch->data[JOURNAL_CODE_BEFORE] == *(at - (e->address - start)))) {
            return start;
        }
    }
    if (e->size == sizeof(uint64_t) && (at[-2] & ~7) == OPCODE_REX_W &&
        (at[-1] & ~7) == OPCODE_MOVABS) {
        return e->address - 2;
    }
    if (e->size <= sizeof(uint32_t) && (at[-1] == OPCODE_CALL || at[-1] == OPCODE_JUMP)) {
        return e->address - 1;
    }
    return e->size > sizeof(uint32_t) && (uint8_t)e->value == OPCODE_JUMP ? e->address : 0;
}

static instruction instruction_of(const story *s, const journal_entry *e, bool before) {
    uint8_t code[2 * JOURNAL_CODE_BYTES] = {0};
    instruction found = {0};
    uint64_t around = e->pc;
    if (!e->has_code) {
        return found;
    }
    memcpy(code, e->data, JOURNAL_CODE_BYTES);
    if (e->kind == EVENT_STORE && is_code_address(e->address)) {
        if (e->size > sizeof e->value || (found.address = start_of_patched(s, e)) == 0) {
            return found;
        }
        around = e->address;
        memcpy(code + JOURNAL_CODE_BEFORE, before ? &e->before : &e->value, e->size);
    } else {
        found.address = e->pc;
    }
    memcpy(found.bytes, code + JOURNAL_CODE_BEFORE - (around - found.address), sizeof found.bytes);
    return found;
}

static uint64_t operand_of(const instruction *in) {
    x86_instruction decoded;
    if (in->address == 0 || !x86_decode(in->bytes, sizeof in->bytes, &decoded)) {
        return 0;
    }
    if (decoded.from.kind == X86_RELATIVE) {
        return in->address + decoded.length + (uint64_t)decoded.from.value;
    }
    bool is_wide =
        decoded.from.kind == X86_IMMEDIATE && decoded.immediate_bytes == sizeof(uint64_t);
    return is_wide ? (uint64_t)decoded.from.value : 0;
}

uint64_t instruction_operand(const story *s, const journal_entry *e, bool before) {
    instruction in = instruction_of(s, e, before);
    return operand_of(&in);
}

static const char *disassemble(story *s, instruction in, int when, bool with_bytes) {
    csh capstone = 0;
    cs_insn *decoded = NULL;
    cs_open(CS_ARCH_X86, CS_MODE_64, &capstone);
    size_t count = cs_disasm(capstone, in.bytes, X86_LONGEST, in.address, 1, &decoded);
    cs_close(&capstone);
    if (count == 0) {
        return "(no instruction)";
    }
    uint64_t operand = operand_of(&in);
    GString *text = g_string_new("");
    /* The bytes would give away an address that is not fixed. */
    bool is_fixed =
        operand <= UINT32_MAX || operand == UINT64_MAX || operand >> 32 == ADDRESS_BASE >> 32;
    for (size_t i = 0; with_bytes && is_fixed && i < decoded->size; i++) {
        g_string_append_printf(text, "%02x%s", in.bytes[i], i + 1 == decoded->size ? "  " : "");
    }
    g_string_append_printf(text, "%s %s", decoded->mnemonic, decoded->op_str);
    if (operand != 0) {
        g_string_truncate(text, (size_t)(strrchr(text->str, ' ') + 1 - text->str));
        g_string_append(text, name_value(s, operand, sizeof operand, when));
    }
    cs_free(decoded, count);
    return keep_taken(s, g_strchomp(g_string_free(text, false)));
}

const char *instruction_text(story *s, const moment *m) {
    return disassemble(s, instruction_of(s, m->entry, false), m->when, false);
}

const char *instruction_patch(story *s, const moment *m, bool with_bytes) {
    instruction before = instruction_of(s, m->entry, true);
    if (before.address == 0 || !is_code_address(m->entry->address)) {
        return NULL;
    }
    const char *was = disassemble(s, before, m->when, with_bytes);
    const char *is = disassemble(s, instruction_of(s, m->entry, false), m->when, with_bytes);
    const char *at = name_address(s, before.address, m->when);
    return with_bytes ? keep(s, "patches %s\nbefore %s\nafter  %s", at, was, is)
                      : keep(s, "patches %s from `%s` to `%s`", at, was, is);
}
