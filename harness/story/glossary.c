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
    {"T\\d+", "T1 to T13: site transitions, as the manual's page on HotSpot numbers them"},
};

const char *glossary(const story *s) {
    g_autoptr(GString) used = g_string_new("");
    for (unsigned i = 0; i < s->rows->len; i++) {
        const row *r = row_at(s, i);
        g_string_append_printf(used, "%s\n", r->moment != NO_MOMENT ? r->text : "");
    }
    const char *lines = "";
    for (size_t i = 0; i < G_N_ELEMENTS(definitions); i++) {
        if (g_regex_match_simple(keep("\\b%s\\b", definitions[i][0]), used->str, G_REGEX_RAW, 0)) {
            lines = keep("%s%s%s", lines, *lines != '\0' ? "\n" : "", definitions[i][1]);
        }
    }
    return lines;
}
