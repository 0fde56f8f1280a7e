/* Says what the names in a story stand for, leaving out those that it does not use. */
#include "story/parts.h"

/* The pattern that calls for it, and the line. */
static const char *const definitions[][2] = {
    {"m[012]", "m0, m1, m2: Java threads"},
    {"[A-F]\\.\\w",
     "A to F: receiver classes; A.v is method v of class A. C and D belong to loader "
     "L1, E and F to L2"},
    {"n\\d+", "n0, n1...: nmethods, by slot. n0.virtual is a call site, n0+107 a byte of its code"},
    {"\\w+#\\d+", "n0#2: the second nmethod in slot n0, and likewise for other things"},
    {"b\\d+", "b1, b2...: ICStubs, as they are made. A site that calls through one is in "
              "transition, until a safepoint finalises the stub"},
    {"h\\d+", "h1, h2...: CompiledICHolders, as they are made"},
    {"clean", "clean: the site calls the resolver, and holds the sentinel -1 (non_oop_word)"},
    {"mono_compiled", "mono_compiled: the site holds a class, and calls an unverified entry"},
    {"mono_interp", "mono_interp: the site holds a CompiledICHolder, and calls the c2i adapter"},
    {"mega_vtable", "mega_vtable: megamorphic, by a vtable stub"},
    {"mega_itable", "mega_itable: megamorphic, by an itable stub and a CompiledICHolder"},
    {"direct_compiled", "direct_compiled: a direct call to an nmethod's verified entry"},
    {"direct_interp", "direct_interp: a direct call to the interpreter, by the static stub"},
    {"IC lock", "IC lock: whatever CompiledICLocker takes"},
    {"parked", "parked: preempted, just before the named point, because the input says `until`"},
    {"T1", "T1: set_to_monomorphic, in place"},
    {"T2", "T2: set_to_monomorphic, through an ICStub since the site was in transition"},
    {"T3", "T3: set_to_monomorphic for an interpreted callee"},
    {"T4", "T4: set_to_monomorphic once the callee is compiled"},
    {"T5", "T5: set_to_monomorphic with a new CompiledICHolder"},
    {"T6", "T6: set_to_megamorphic"},
    {"T7", "T7: set_to_clean, for want of a vtable or itable stub"},
    {"T8", "T8: set_to_clean, through an ICStub since the site may be running"},
    {"T9", "T9: set_to_clean, in place since nobody can be running the site"},
    {"T10", "T10: a direct call is bound to compiled code"},
    {"T11", "T11: set_to_interpreted, by way of the static stub"},
    {"T12", "T12: fixup_callers_callsite"},
    {"T13", "T13: set_to_clean of a direct call"},
};

const char *glossary(story *s) {
    GString *lines = g_string_new("");
    for (size_t d = 0; d < G_N_ELEMENTS(definitions); d++) {
        g_autoptr(GRegex) sign =
            g_regex_new(keep(s, "\\b(%s)\\b", definitions[d][0]), G_REGEX_RAW, 0, NULL);
        for (unsigned i = 0; i < s->rows->len; i++) {
            const row *r = &g_array_index(s->rows, row, i);
            if (r->moment != NO_MOMENT && g_regex_match(sign, r->text, 0, NULL)) {
                g_string_append_printf(lines, "%s\n", definitions[d][1]);
                break;
            }
        }
    }
    return keep_taken(s, g_strchomp(g_string_free(lines, false)));
}
