/* Reads the text of a trace. The first error sticks, and the helpers go on harmlessly, so each
 * event's grammar reads as a plain list of its fields. */
#include "model/conform/trace.h"

#include "engine/say.h"

enum {
    DEFAULT_BUFFER_BYTES = 10240,
    STUB_BYTES = 64,
};

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define KIND_WORD(name, word, ...) word,
#define KIND_SUBJECT(name, word, subject, ...) subject,

static const trace_family subjects[] = {TRACE_EVENTS(KIND_SUBJECT)};
const char *const trace_kind_names[] = {TRACE_EVENTS(KIND_WORD) NULL};
const char *const trace_operation_names[] = {"mono", "mega", "clean", "finalize", NULL};
const char *const trace_how_names[] = {"inplace", "stub", "fail", NULL};
const char *const trace_target_names[] = {"unknown", "clean",  "mono",   "monov", "interp",
                                          "",        "vtable", "itable", NULL};
const char *const trace_state_names[] = {"not_installed", "in_use", "not_used", "not_entrant",
                                         "unloaded",      "zombie", NULL};

typedef struct trace_parser {
    jvm_trace *trace;
    GArray *events;
    GHashTable *ids[TRACE_FAMILIES]; /* from a number to 1 + its id */
    char *error;
    uint32_t line;
    char *rest; /* of the line; words are cut out of it in place */
    bool has_header;
    bool uses_zgc, uses_shenandoah;
} trace_parser;

static void reject(trace_parser *parser, const char *expected, const char *found) {
    if (parser->error == NULL) {
        parser->error = g_strdup_printf("%u: malformed trace: expected %s, found %s", parser->line,
                                        expected, *found ? say("'%.60s'", found) : "nothing");
    }
}

/* Ends the word at the separator. Returns what followed that, or null if there is none. */
static char *cut(char *word, const char *separator) {
    strsep(&word, separator);
    return word;
}

/* Moves past the prefix, if the word starts so. */
static bool strip(char **word, const char *prefix) {
    bool found = g_str_has_prefix(*word, prefix);
    *word += found ? strlen(prefix) : 0;
    return found;
}

/* Empty at the end of the line. */
static char *next_word(trace_parser *parser) {
    char *word = strtok_r(NULL, " \t", &parser->rest);
    return word != NULL ? word : parser->rest;
}

/* A name is the last field, and may have spaces in it. Only its first word is kept. */
static const char *next_name(trace_parser *parser) {
    const char *name = next_word(parser);
    if (*name == '\0') {
        reject(parser, "a name", name);
    }
    parser->rest += strlen(parser->rest);
    return g_string_chunk_insert_const(parser->trace->strings, name);
}

static char *next_keyed(trace_parser *parser, const char *key) {
    char *word = next_word(parser);
    if (!strip(&word, key)) {
        reject(parser, key, word);
    }
    return word;
}

static unsigned choice(trace_parser *parser, const char *word, const char *const names[],
                       const char *expected) {
    for (unsigned i = 0; *word != '\0' && names[i] != NULL; i++) {
        if (*word == *names[i] && strcmp(word, names[i]) == 0) {
            return i;
        }
    }
    reject(parser, expected, word);
    return 0;
}

static uint32_t number(trace_parser *parser, const char *word) {
    guint64 value = 0;
    if (!g_ascii_string_to_unsigned(word, 10, 0, UINT32_MAX, &value, NULL)) {
        reject(parser, "a number below 2^32", word);
    }
    return (uint32_t)value;
}

static uint32_t id(trace_parser *parser, const char *word, trace_family family) {
    static const char *const EXAMPLES[] = {
        "a thread such as t1", "an nmethod such as n1", "a site such as s1",
        "a stub such as b1",   "a holder such as h1",   "a klass such as k1",
    };
    guint64 written = 0;
    if (*word != TRACE_FAMILY_LETTERS[family] ||
        !g_ascii_string_to_unsigned(word + 1, 10, 0, UINT32_MAX, &written, NULL)) {
        reject(parser, EXAMPLES[family], word);
    }
    void *found = g_hash_table_lookup(parser->ids[family], GUINT_TO_POINTER(written));
    if (found == NULL) {
        found = GUINT_TO_POINTER(g_array_append_val(parser->trace->numbers[family], written)->len);
        g_hash_table_insert(parser->ids[family], GUINT_TO_POINTER(written), found);
    }
    return GPOINTER_TO_UINT(found) - 1;
}

/* STATE or STATE+u */
static trace_nmethod_state nmethod_state(trace_parser *parser, char *word) {
    const char *suffix = cut(word, "+");
    if (suffix != NULL) {
        choice(parser, suffix, WORDS("u"), "u after +");
    }
    int state = (int)choice(parser, word, trace_state_names, "an nmethod state");
    return (trace_nmethod_state){IC_NOT_INSTALLED + state, suffix != NULL};
}

/* TARGET/VALUE or TARGET/VALUE@STUB. The name of an unknown target may contain a slash. */
static trace_site_state next_site_state(trace_parser *parser) {
    trace_site_state state = {.holds = TRACE_NO_ID};
    char *word = next_word(parser);
    char *value = strrchr(word, '/');
    if (value == NULL) {
        reject(parser, "a site state such as clean/-1", word);
        return state;
    }
    *value++ = '\0';
    const char *operand = cut(word, ":");
    const char *stub = cut(value, "@");
    state.target = choice(parser, word, trace_target_names, "a site's target");
    if (state.target == IC_TO_UEP || state.target == IC_TO_VEP) {
        state.index = id(parser, operand != NULL ? operand : "", TRACE_NMETHODS);
    } else if (state.target == IC_TO_VTABLE_STUB || state.target == IC_TO_ITABLE_STUB) {
        state.index = number(parser, operand != NULL ? operand : "");
    } else if (operand != NULL && state.target != IC_TO_UNKNOWN) {
        reject(parser, "/ after this target", ":");
    }
    state.stub = stub != NULL ? id(parser, stub, TRACE_STUBS) : IC_NONE;
    if (*value == 'k' || *value == 'h') {
        state.holds = *value == 'k' ? TRACE_KLASSES : TRACE_HOLDERS;
        state.value = id(parser, value, state.holds);
    } else {
        state.value = choice(parser, value, WORDS("-1", "0"), "-1, 0, a klass or a holder") - 1;
    }
    return state;
}

static void parse_ic(trace_parser *parser, trace_event *event) {
    static const char *const CALLERS[] = {"resolve",   "miss",     "reresolve", "cleanup",
                                          "callsites", "clearall", NULL};
    trace_ic *ic = &event->ic;
    ic->operation =
        choice(parser, next_word(parser), trace_operation_names, "mono, mega, clean or finalize");
    event->subject = id(parser, next_word(parser), TRACE_SITES);
    ic->before = next_site_state(parser);
    ic->after = next_site_state(parser);
    ic->how = choice(parser, next_word(parser), trace_how_names, "inplace, stub or fail");
    char *from = next_word(parser);
    char *to = cut(from, ">");
    event->from = nmethod_state(parser, from);
    event->to = to != NULL ? nmethod_state(parser, to) : event->from;
    if (ic->operation != TRACE_OP_FINALIZE) {
        ic->caller = choice(parser, next_keyed(parser, "by="), CALLERS, "a caller such as resolve");
    }
    if (ic->operation == TRACE_OP_CLEAN) {
        ic->in_use = choice(parser, next_keyed(parser, "in_use="), WORDS("0", "1"), "0 or 1");
    }
}

static void parse_fields(trace_parser *parser, trace_event *event) {
    if (subjects[event->kind] != TRACE_NO_ID) {
        event->subject = id(parser, next_word(parser), subjects[event->kind]);
    }
    if (subjects[event->kind] == TRACE_NMETHODS && event->kind != TRACE_NM_UNLOADING) {
        event->from = event->to = nmethod_state(parser, next_word(parser));
    }
    switch (event->kind) {
    case TRACE_THREAD:
    case TRACE_KLASS:
    case TRACE_SP_BEGIN:
        event->name = next_name(parser);
        break;
    case TRACE_NM_NEW:
        next_keyed(parser, "cid=");
        next_keyed(parser, "tier=");
        event->osr = choice(parser, next_keyed(parser, "osr="), WORDS("0", "1"), "0 or 1");
        next_name(parser);
        break;
    case TRACE_SITE:
        event->object = id(parser, next_word(parser), TRACE_NMETHODS);
        event->site = next_site_state(parser);
        break;
    case TRACE_NM_STATE:
        event->to = nmethod_state(parser, next_word(parser));
        break;
    case TRACE_NM_FLUSH:
        event->flush.dirty = number(parser, next_keyed(parser, "dirty="));
        event->flush.references = number(parser, next_keyed(parser, "refs="));
        break;
    case TRACE_IC:
        parse_ic(parser, event);
        break;
    case TRACE_HOLDER_NEW:
        event->for_itable =
            choice(parser, next_word(parser), WORDS("method", "itable"), "method or itable");
        event->object = id(parser, next_word(parser), TRACE_KLASSES);
        break;
    case TRACE_HOLDER_FREE:
        event->reason = choice(parser, next_word(parser), WORDS("pending", "nostub", "unclaimed"),
                               "pending, nostub or unclaimed");
        break;
    case TRACE_ICBUF_UPDATE:
        event->update.stubs = number(parser, next_keyed(parser, "stubs="));
        event->update.pending = number(parser, next_keyed(parser, "pending="));
        break;
    case TRACE_SWEEP:
        event->pass = number(parser, next_word(parser));
        break;
    default:
        break;
    }
}

static void parse_event(trace_parser *parser) {
    trace_event event = {g_string_chunk_insert(parser->trace->strings, parser->rest),
                         .line = parser->line};
    event.thread = id(parser, next_word(parser), TRACE_THREADS);
    event.at_safepoint = choice(parser, next_word(parser), WORDS("-", "S"), "- or S");
    event.kind = choice(parser, next_word(parser), trace_kind_names, "an event");
    parse_fields(parser, &event);
    const char *extra = next_word(parser);
    if (*extra != '\0') {
        reject(parser, "the end of the line", extra);
    }
    g_array_append_val(parser->events, event);
}

/* As the JVM spells a size: decimal or hexadecimal, with an optional k, m or g. */
static void parse_buffer_size(trace_parser *parser, const char *word) {
    static const char UNITS[] = "kKmMgG";
    char *end = NULL;
    uint64_t bytes = g_ascii_strtoull(word, &end, strpbrk(word, "xX") ? 16 : 10);
    const char *unit = *end ? strchr(UNITS, *end) : NULL;
    long shift = unit ? 10 * ((unit - UNITS) / 2 + 1) : 0;
    if (end[unit ? 1 : 0] || bytes == 0 || bytes > UINT32_MAX >> shift) {
        reject(parser, "a buffer size from 1 byte to below 4g", word);
    }
    parser->trace->stub_slots = (uint32_t)(((bytes << shift) - 1) / STUB_BYTES);
}

/* Of two settings the later counts, as in the JVM. */
static void parse_flags(trace_parser *parser) {
    for (char *flag = next_word(parser); *flag != '\0'; flag = next_word(parser)) {
        if (strip(&flag, "-XX:InlineCacheBufferSize=")) {
            parse_buffer_size(parser, flag);
        } else if (g_strv_contains(WORDS("-XX:+UseZGC", "-XX:-UseZGC"), flag)) {
            parser->uses_zgc = strchr(flag, '+') != NULL;
        } else if (g_strv_contains(WORDS("-XX:+UseShenandoahGC", "-XX:-UseShenandoahGC"), flag)) {
            parser->uses_shenandoah = strchr(flag, '+') != NULL;
        }
    }
    parser->trace->concurrent = parser->uses_zgc || parser->uses_shenandoah;
}

static void parse_comment(trace_parser *parser) {
    const char *topic = next_word(parser);
    if (strcmp(topic, "ictrace") == 0) {
        if (parser->has_header) {
            reject(parser, "one trace to a file", topic);
        }
        choice(parser, next_word(parser), WORDS("1"), "format version 1");
        parser->has_header = true;
    } else if (parser->events->len == 0 && g_strv_contains(WORDS("java", "flags"), topic)) {
        parse_flags(parser);
    }
}

/* A line ends with LF, CRLF or CR. Any other control character but a tab is an error. Returns the
 * start of the next. */
static char *parse_line(trace_parser *parser, char *line, const char *text_end) {
    char *end = line;
    while ((unsigned char)*end >= ' ' || *end == '\t') {
        end++;
    }
    if (end != text_end && *end != '\r' && *end != '\n') {
        reject(parser, "UTF-8 text (not UTF-16, compressed or binary)", say("\\x%02x", *end));
    }
    char *next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1);
    *end = '\0';
    parser->rest = line + strspn(line, " \t");
    if (strip(&parser->rest, "#")) {
        parse_comment(parser);
    } else if (*parser->rest != '\0' && !parser->has_header) {
        reject(parser, "the header '# ictrace 1'", parser->rest);
    } else if (*parser->rest != '\0') {
        parse_event(parser);
    }
    return next;
}

char *trace_parse(const char *text, size_t size, jvm_trace *trace) {
    *trace = (jvm_trace){.stub_slots = (DEFAULT_BUFFER_BYTES - 1) / STUB_BYTES,
                         .strings = g_string_chunk_new(1 << 16)};
    trace_parser parser = {trace, .events = g_array_new(false, false, sizeof(trace_event))};
    for (int family = 0; family < TRACE_FAMILIES; family++) {
        trace->numbers[family] = g_array_new(false, false, sizeof(guint64));
        parser.ids[family] = g_hash_table_new(NULL, NULL);
    }
    g_autoptr(GString) copy = g_string_new_len(text, (gssize)size);
    char *line = copy->str;
    strip(&line, "\xEF\xBB\xBF");
    do {
        parser.line++;
        line = parse_line(&parser, line, copy->str + size);
    } while (line < copy->str + size && parser.error == NULL);
    if (!parser.has_header) {
        reject(&parser, "the header '# ictrace 1'", "");
    }
    for (int family = 0; family < TRACE_FAMILIES; family++) {
        g_hash_table_unref(parser.ids[family]);
    }
    trace->event_count = parser.events->len;
    trace->events = (trace_event *)g_array_free(parser.events, false);
    return parser.error;
}

void trace_clear(jvm_trace *trace) {
    for (int family = 0; family < TRACE_FAMILIES; family++) {
        g_array_unref(trace->numbers[family]);
    }
    g_string_chunk_free(trace->strings);
    g_free(trace->events);
}
