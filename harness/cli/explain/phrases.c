#include "cli/explain/phrases.h"

#include "model/names.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* In a pattern, $1 and $2 are the words after the step's name, and $* is all that follows it. A
 * step that a change follows is routine, since the change says more. */
typedef struct step_wording {
    const char *pattern;
    bool routine;
} step_wording;

static const step_wording steps[IC_STEP_KINDS] = {
    [IC_STEP_POLL] = {"polls for a safepoint", true},
    [IC_STEP_REFILL] = {"asks for a safepoint to refill the stubs (VM_ICBufferFull)", false},
    [IC_STEP_SAFEPOINT_BEGIN] = {"a safepoint begins", false},
    [IC_STEP_FINALIZE_STUB] = {"finalises the ICStub of $1", true},
    [IC_STEP_RELEASE_HOLDERS] = {"has emptied the InlineCacheBuffer and the release queue", true},
    [IC_STEP_SAFEPOINT_END] = {"the safepoint ends", false},
    [IC_STEP_LOCK_SITES] = {"takes the IC lock of $1", true},
    [IC_STEP_UNLOCK_SITES] = {"releases the IC lock of $1", true},
    [IC_STEP_RESERVE_STUB] = {"asks the InlineCacheBuffer for an ICStub for $1", true},
    [IC_STEP_SET_SITE] = {"writes $1", true},
    [IC_STEP_TEST_TARGET] = {"tests whether the target of $1 is stale", true},
    [IC_STEP_CLEAR_STATIC_STUB] = {"clears the dead method from the static stub of $1", false},
    [IC_STEP_NEW_HOLDER] = {"allocates a CompiledICHolder", true},
    [IC_STEP_FREE_HOLDER] = {"deletes a CompiledICHolder that it has not used", true},
    [IC_STEP_FIND_DISPATCH_STUB] = {"looks for a vtable or itable stub$*", true},
    [IC_STEP_ARRIVE] = {"the call arrives$*", false},
    [IC_STEP_FIND_OSR] = {"looks for $1 in its method's OSR list", true},
    [IC_STEP_PUSH_FRAME] = {"enters $1", true},
    [IC_STEP_POP_FRAME] = {"returns from $1", true},
    [IC_STEP_LOOK_UP] = {"looks $1 up, to pin it", true},
    [IC_STEP_PIN] = {"pins $1 (nmethodLocker)", true},
    [IC_STEP_UNPIN] = {"unpins $1", true},
    [IC_STEP_ALLOCATE] = {"asks the code cache for room for $1", true},
    [IC_STEP_REGISTER] = {"registers $1 with the GC", true},
    [IC_STEP_UNREGISTER] = {"unregisters $1 from the GC", true},
    [IC_STEP_SET_STATE] = {"tries to move $1 to $2 (try_transition)", true},
    [IC_STEP_SET_CODE] = {"makes $1 its method's code", true},
    [IC_STEP_SET_ENTRY] = {"points the method's from-compiled entry at $1", true},
    [IC_STEP_CLEAR_ENTRY] = {"resets the from-compiled entry of the method of $1 to c2i", true},
    [IC_STEP_CLEAR_CODE] = {"unlinks $1 from its method (Method::unlink_code)", false},
    [IC_STEP_LIST_OSR] = {"adds $1 to its method's OSR list", true},
    [IC_STEP_UNLIST_OSR] = {"removes $1 from its method's OSR list", false},
    [IC_STEP_RETIRE_BEGIN] = {"make_$2($1) begins", false},
    [IC_STEP_RETIRE_END] = {"make_$2($1) returns", false},
    [IC_STEP_PATCH_ENTRY] = {"patches the verified entry of $1", false},
    [IC_STEP_SET_STACK_MARK] = {"sets the stack mark of $1", true},
    [IC_STEP_DROP_METHOD] = {"nulls the method pointer of $1", true},
    [IC_STEP_FLUSH] = {"flushes $1", true},
    [IC_STEP_BEGIN_PASS] = {"starts a pass over the code cache", false},
    [IC_STEP_SCAN_STACK] = {"scans the stack of $1", true},
    [IC_STEP_VISIT] = {"visits $1", false},
    [IC_STEP_REDEFINE] = {"redefines$*", false},
    [IC_STEP_ARM] = {"starts marking, and arms the nmethod entry barriers", false},
    [IC_STEP_DISARM] = {"disarms the entry barrier of $1", true},
    [IC_STEP_END_MARKING] = {"ends marking$*", false},
    [IC_STEP_HANDSHAKE] = {"handshakes with $1", true},
};

typedef struct translation {
    const char *word;
    const char *meaning;
} translation;

static const translation transitions[] = {
    {"T1", "set_to_monomorphic, in place"},
    {"T2", "set_to_monomorphic, through an ICStub since the site was in transition"},
    {"T3", "set_to_monomorphic for an interpreted callee"},
    {"T4", "set_to_monomorphic now that the callee is compiled"},
    {"T5", "set_to_monomorphic with a new CompiledICHolder"},
    {"T6", "set_to_megamorphic"},
    {"T7", "set_to_clean, for want of a vtable or itable stub"},
    {"T8", "set_to_clean, through an ICStub since the site may be running"},
    {"T9", "set_to_clean, in place since nobody can be running the site"},
    {"T10", "a direct call is bound to compiled code"},
    {"T11", "set_to_interpreted, by way of the static stub"},
    {"T12", "fixup_callers_callsite"},
    {"T13", "set_to_clean of a direct call"},
    {0},
};

static const translation operations[] = {
    {"INVALIDATE", "deoptimization"},          {"CLEAN_ALL", "clearInlineCaches"},
    {"REDEFINE", "class redefinition"},        {"GC_PAUSE", "stop-the-world unloading"},
    {"GC_MARK_START", "the mark start pause"}, {"GC_MARK_END", "the mark end pause"},
    {"GC_UNLINK", "concurrent unlinking"},     {"GC_HANDSHAKE", "the unloading handshake"},
    {"GC_PURGE", "concurrent purging"},        {0},
};

static const translation points[] = {
    {"code.mov", "in generated code, before a mov"},
    {"code.call", "in generated code, before a call instruction"},
    {"code.jump", "in generated code, before a jump"},
    {"code.return", "in generated code, before a return"},
    {"code.other", "in generated code"},
    {"code.load", "in generated code, before a load from memory"},
    {"op.begin", "between two steps of its work, where it holds up no safepoint"},
    {0},
};

/* Each applies where a digit follows. */
static const translation prefixes[] = {
    {"transition stub ", "ICStub slot "},
    {"stub b", "ICStub b"},
    {"holder h", "CompiledICHolder h"},
    {"nmethod ", "n"},
    {0},
};

const char *phrase(const char *format, ...) {
    static words kept;
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    words_add(&kept, "%s", (char *)allocated(length < 0 ? NULL : text));
    free(text);
    return kept.items[kept.count - 1];
}

static const char *look_up(const translation *table, const char *word) {
    while (table->word != NULL && (word == NULL || strcmp(table->word, word) != 0)) {
        table++;
    }
    return table->meaning;
}

const char *transition_meaning(const char *name) {
    return look_up(transitions, name);
}

const char *point_meaning(const char *name) {
    return look_up(points, name);
}

const char *operation_phrase(const char *name) {
    return look_up(operations, name);
}

const char *in_hotspot_words(const char *text) {
    for (const translation *t = prefixes; t->word != NULL; t++) {
        for (size_t done = 0; strstr(text + done, t->word) != NULL; done++) {
            done = (size_t)(strstr(text + done, t->word) - text);
            const char *rest = text + done + strlen(t->word);
            if (isdigit((unsigned char)*rest)) {
                text = phrase("%.*s%s%s", (int)done, text, t->meaning, rest);
            }
        }
    }
    return text;
}

ic_step_kind step_in(const char *text) {
    size_t length = strcspn(text, " ,");
    ic_step_kind kind = 0;
    while (kind < IC_STEP_KINDS &&
           (strncmp(text, name_of_step(kind), length) != 0 || name_of_step(kind)[length] != '\0')) {
        kind++;
    }
    return kind;
}

bool step_is_routine(ic_step_kind kind) {
    return kind < IC_STEP_KINDS && steps[kind].routine;
}

static const char *operand_of(const char *text, char which) {
    const char *rest = text + strcspn(text, " ,");
    if (which == '*') {
        return rest;
    }
    rest += strspn(rest, " ");
    if (which == '2') {
        rest += strcspn(rest, " ");
        rest += strspn(rest, " ");
    }
    return phrase("%.*s", (int)strcspn(rest, " "), rest);
}

const char *step_phrase(const char *text) {
    ic_step_kind kind = step_in(text);
    if (kind == IC_STEP_KINDS || steps[kind].pattern == NULL) {
        return in_hotspot_words(text);
    }
    const char *done = "";
    const char *pattern = steps[kind].pattern;
    for (const char *at; (at = strchr(pattern, '$')) != NULL; pattern = at + 2) {
        done = phrase("%s%.*s%s", done, (int)(at - pattern), pattern, operand_of(text, at[1]));
    }
    return phrase("%s%s", done, pattern);
}

static bool is_letter(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

/* Moves `*text` to the start of its next word, and returns that word's length. */
static size_t next_word(const char **text) {
    while (**text != '\0' && !is_letter(**text)) {
        (*text)++;
    }
    const char *end = *text;
    while (is_letter(*end) || (*end == '.' && is_letter(end[1]))) {
        end++;
    }
    return (size_t)(end - *text);
}

void add_words_of(words *list, const char *text) {
    for (size_t length; (length = next_word(&text)) != 0; text += length) {
        char *word = allocated(strndup(text, length));
        if (!words_contain(list, word)) {
            words_add(list, "%s", word);
        }
        free(word);
    }
}

bool mentions(const char *text, const char *word) {
    for (size_t length; (length = next_word(&text)) != 0; text += length) {
        if (strncmp(text, word, length) == 0 && word[length] == '\0') {
            return true;
        }
    }
    return false;
}

name_kind kind_of_name(const char *word) {
    size_t digits = word[0] != '\0' ? strspn(word + 1, "0123456789") : 0;
    if (digits == 0) {
        return NAME_KINDS;
    }
    char after = word[1 + digits];
    if (word[0] == 'n' && (after == '.' || after == '\0')) {
        return after == '.' ? NAME_SITE : NAME_NMETHOD;
    }
    if ((word[0] == 'h' || word[0] == 'b') && after == '\0') {
        return word[0] == 'h' ? NAME_HOLDER : NAME_STUB;
    }
    return NAME_KINDS;
}

const char *name_in_full(const char *word) {
    static const char *const nouns[NAME_KINDS + 1] = {"CompiledICHolder ", "ICStub ", "call site ",
                                                      "nmethod ", ""};
    return phrase("%s%s", nouns[kind_of_name(word)], word);
}
