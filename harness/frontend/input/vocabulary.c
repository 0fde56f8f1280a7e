#include "frontend/input/vocabulary.h"

#define WORDS(noun, ...)                       \
    {noun, (const char *const[]){__VA_ARGS__}, \
     sizeof(const char *[]){__VA_ARGS__} / sizeof(const char *)}
#define ONE_TO_15(p)                                                                               \
    p "1", p "2", p "3", p "4", p "5", p "6", p "7", p "8", p "9", p "10", p "11", p "12", p "13", \
        p "14", p "15"
#define EACH_SLOT(p) p "0", ONE_TO_15(p)
#define MILESTONE_WORD(name, word) word,

// clang-format off
static const operand_info operands[OPERAND_TYPES] = {
    [OPERAND_NMETHOD] = WORDS("an nmethod", EACH_SLOT("n")),
    [OPERAND_SITE] = WORDS("a site", "virtual", "virtual2", "interface", "subinterface", "final",
                           "optimized", "static"),
    [OPERAND_KLASS] = WORDS("a class", "A", "B", "C", "D", "E", "F"),
    [OPERAND_METHOD] = WORDS("a method", "A.v", "A.i", "A.f", "A.s", "B.v", "C.v", "C.i", "C.s",
                             "D.i", "E.v", "E.i", "E.s"),
    [OPERAND_OSR] = WORDS("a kind of code", "", "osr"),
    [OPERAND_EMBEDS] = WORDS("an embedded object", "", "embeds_L1", "embeds_L2"),
    [OPERAND_PASSES] = WORDS("a number of passes", "", "x2", "x3", "x4"),
    [OPERAND_COLD] = WORDS("a cold nmethod", "", EACH_SLOT("cold_n")),
    [OPERAND_DROP] = WORDS("loaders to drop", "", "drop_L1", "drop_L2", "drop_both"),
    [OPERAND_PHASE] = WORDS("a last phase", "", "to_mark_start", "to_mark_end", "to_unlink",
                            "to_handshake"),
    [OPERAND_SHORTAGE] = WORDS("a shortage", "", "no_heap", "no_code"),
    [OPERAND_THREAD] = WORDS("a thread", "m0", "m1", "m2", "compiler", "sweeper", "gc"),
    [OPERAND_NUMBER] = {"a number", NULL, UINT8_MAX + 1},
    [OPERAND_SITE_STATE] = WORDS("a site state", "clean", "mono_compiled", "mono_interp",
                                 "mega_vtable", "mega_itable", "direct_compiled", "direct_interp"),
    [OPERAND_TRANSIT] = WORDS("a way of being set", "", "in_transition", "in_place"),
    [OPERAND_NMETHOD_FACT] = WORDS("an nmethod state", "absent", "not_installed", "in_use",
                                   "not_entrant", "unloaded", "zombie", "unloading", "armed",
                                   "disarmed", "pinned"),
    [OPERAND_THREAD_STATUS] = WORDS("a thread state", "idle", "parked", "blocked"),
    [OPERAND_TIER] = WORDS("a tier", "interpreted", "compiled"),
    [OPERAND_MILESTONE] = WORDS("an event", MILESTONES(MILESTONE_WORD)),
    [OPERAND_STARTED_THREAD] = WORDS("a thread that the implementation starts", ONE_TO_15("t"), "t16",
                                     "t17", "t18", "t19", "t20", "t21", "t22", "t23", "t24", "t25",
                                     "t26"),
    [OPERAND_OLDEST] = WORDS("a number of stores", "", ONE_TO_15("x")),
    [OPERAND_MEMORY] = WORDS("a memory model", "", "sc", "tso", "strict"),
    [OPERAND_COLLECTOR] = WORDS("a collector", "", "serial", "parallel", "g1", "zgc", "shenandoah"),
    [OPERAND_JIT] = WORDS("a compiler", "", "c1", "c2"),
};
// clang-format on

#define OPERATION_FORM(name, number, word, thread, weight, summary, ...) \
    [number] = {word, summary, thread, weight, {__VA_ARGS__}, {0}},
static const form operations[FORMAT_2_OPCODES] = {OPERATIONS(OPERATION_FORM)};

#define EXPECTATION_FORM(name, word, summary, ...) \
    {word, summary, ANY_THREAD, 0, {__VA_ARGS__}, {0}},
static const form expectations[EXPECTATION_KINDS] = {EXPECTATIONS(EXPECTATION_FORM)};

static const char *const harness_points[IC_FIRST_POINT] = {
    [POINT_ANY] = "any",
    [POINT_CODE_MOV] = "code.mov",
    [POINT_CODE_CALL] = "code.call",
    [POINT_CODE_JUMP] = "code.jump",
    [POINT_CODE_RETURN] = "code.return",
    [POINT_CODE_OTHER] = "code.other",
    [POINT_CODE_LOAD] = "code.load",
    [POINT_OP_BEGIN] = "op.begin",
};

enum {
    OWN_OP_WEIGHT = 10
};

const operand_info *vocabulary_operand(operand_type type) {
    return &operands[type];
}

const char *vocabulary_word(operand_type type, unsigned value) {
    return operands[type].words[value];
}

const char *vocabulary_thread(unsigned thread) {
    return thread < THREAD_COUNT ? vocabulary_word(OPERAND_THREAD, thread)
                                 : vocabulary_word(OPERAND_STARTED_THREAD, thread - THREAD_COUNT);
}

static form with_limits(form shape) {
    for (size_t i = 0; i < MAX_OPERANDS; i++) {
        shape.limits[i] = (uint16_t)operands[shape.types[i]].count;
    }
    return shape;
}

form vocabulary_operation(unsigned op, const ic_impl *impl) {
    if (op < OP_FIRST_OWN || op >= OPCODES) {
        return op < FORMAT_2_OPCODES ? with_limits(operations[op]) : (form){0};
    }
    const ic_own_op *own = &impl->own_ops[op - OP_FIRST_OWN];
    form shape = {own->name, "The implementation's own.", ANY_MUTATOR, OWN_OP_WEIGHT, {0}, {0}};
    for (size_t i = 0; i < MAX_OPERANDS && own->limits[i] != 0; i++) {
        shape.types[i] = OPERAND_NUMBER;
        shape.limits[i] = own->limits[i];
    }
    return shape;
}

form vocabulary_expectation(expectation_kind kind) {
    return with_limits(expectations[kind]);
}

const char *vocabulary_point(unsigned point, const ic_impl *impl) {
    if (point < IC_FIRST_POINT) {
        return harness_points[point];
    }
    for (size_t i = 0; i < impl->point_count; i++) {
        if (impl->points[i].number == point) {
            return impl->points[i].name;
        }
    }
    return NULL;
}

const char *name_of_operation(ic_op_kind kind) {
    static const char *const names[IC_OP_KINDS] = {
        "COMPILE",  "ENTER",         "LEAVE",       "CALL",      "INVALIDATE",   "PIN",
        "UNPIN",    "SAFEPOINT",     "CLEAN_ALL",   "REDEFINE",  "SWEEP",        "NEW_ADAPTER",
        "GC_PAUSE", "GC_MARK_START", "GC_MARK_END", "GC_UNLINK", "GC_HANDSHAKE", "GC_PURGE"};
    return names[kind];
}
