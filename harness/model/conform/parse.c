/* Reads the text of a trace. The first error sticks, and the helpers return 0 after it, so each
 * event's grammar reads as a plain list of its fields. */
#include "model/conform/trace.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_BUFFER_BYTES = 10240,
    STUB_BYTES = 64,
    QUOTED_CHARACTERS = 60,
};

typedef struct trace_parser {
    jvm_trace *trace;
    trace_error *error;
    bool failed;
    uint32_t line;
    trace_word rest; /* of the line */
    uint32_t event_room;
    bool has_header;
    bool uses_zgc, uses_shenandoah;
} trace_parser;

static void reject(trace_parser *parser, const char *expected, trace_word found) {
    if (!parser->failed) {
        int shown = found.length < QUOTED_CHARACTERS ? (int)found.length : QUOTED_CHARACTERS;
        const char *quote = shown ? "'" : "";
        parser->failed = true;
        parser->error->line = parser->line;
        snprintf(parser->error->message, sizeof parser->error->message,
                 "expected %s, found %s%.*s%s", expected, quote, shown, found.start,
                 shown ? quote : "nothing");
    }
}

static trace_word word_of(const char *text) {
    return (trace_word){text, strlen(text)};
}

static trace_word take(trace_word *word, size_t length) {
    trace_word taken = {word->start, length};
    word->start += length;
    word->length -= length;
    return taken;
}

static bool strip_prefix(trace_word *word, const char *prefix) {
    size_t length = strlen(prefix);
    bool found = word->length >= length && memcmp(word->start, prefix, length) == 0;
    take(word, found ? length : 0);
    return found;
}

/* Leaves what precedes the separator in `word`, and what follows it in `tail`. */
static bool split(trace_word *word, char separator, trace_word *tail) {
    const char *at = memchr(word->start, separator, word->length);
    size_t length = at ? (size_t)(at - word->start) : word->length;
    *tail = *word;
    *word = take(tail, length);
    take(tail, at ? 1 : 0);
    return at != NULL;
}

static size_t span(trace_word word, bool blank) {
    size_t length = 0;
    while (length < word.length && ((unsigned char)word.start[length] <= ' ') == blank) {
        length++;
    }
    return length;
}

static trace_word next_word(trace_parser *parser) {
    take(&parser->rest, span(parser->rest, true));
    return take(&parser->rest, span(parser->rest, false));
}

/* A name is the last field, and may have spaces in it. Only its first word is kept. */
static trace_word next_name(trace_parser *parser) {
    trace_word name = next_word(parser);
    if (!name.length) {
        reject(parser, "a name", name);
    }
    take(&parser->rest, parser->rest.length);
    return name;
}

static trace_word next_keyed(trace_parser *parser, const char *key) {
    trace_word word = next_word(parser);
    if (!strip_prefix(&word, key)) {
        reject(parser, key, word);
    }
    return word;
}

static int choice(trace_parser *parser, trace_word word, const char *const names[],
                  const char *expected) {
    for (int i = 0; names[i]; i++) {
        if (word.length && word.start[0] == names[i][0] && trace_word_is(word, names[i])) {
            return i;
        }
    }
    reject(parser, expected, word);
    return 0;
}

static bool either(trace_parser *parser, trace_word word, const char *no, const char *yes,
                   const char *expected) {
    return choice(parser, word, (const char *const[]){no, yes, NULL}, expected) == 1;
}

static bool to_number(trace_word word, uint32_t *number) {
    uint64_t value = 0;
    for (size_t i = 0; i < word.length; i++) {
        unsigned digit = (unsigned)(word.start[i] - '0');
        value = 10 * value + digit;
        if (digit > 9 || value > UINT32_MAX) {
            return false;
        }
    }
    *number = (uint32_t)value;
    return word.length > 0;
}

static uint32_t number(trace_parser *parser, trace_word word) {
    uint32_t value = 0;
    if (!to_number(word, &value)) {
        reject(parser, "a number below 2^32", word);
    }
    return value;
}

static uint32_t id(trace_parser *parser, trace_word word, trace_family family) {
    static const char *const EXAMPLES[] = {
        "a thread such as t1", "an nmethod such as n1", "a site such as s1",
        "a stub such as b1",   "a holder such as h1",   "a klass such as k1",
    };
    trace_word digits = word;
    uint32_t value = 0;
    if (!strip_prefix(&digits, (char[]){TRACE_FAMILY_LETTERS[family], 0}) ||
        !to_number(digits, &value)) {
        reject(parser, EXAMPLES[family], word);
        return 0;
    }
    return trace_intern(&parser->trace->ids[family], value);
}

static uint32_t next_id(trace_parser *parser, trace_family family) {
    return id(parser, next_word(parser), family);
}

/* STATE or STATE+u */
static trace_nmethod_state nmethod_state(trace_parser *parser, trace_word word) {
    trace_word suffix;
    bool unloading = split(&word, '+', &suffix);
    if (unloading && !trace_word_is(suffix, "u")) {
        reject(parser, "u after +", suffix);
    }
    int state = IC_NOT_INSTALLED + choice(parser, word, trace_state_names, "an nmethod state");
    return (trace_nmethod_state){(ic_nmethod_state)state, unloading};
}

static void parse_target(trace_parser *parser, trace_word word, trace_site_state *state) {
    trace_word operand;
    bool has_operand = split(&word, ':', &operand);
    state->target = (trace_target)choice(parser, word, trace_target_names, "a site's target");
    if (state->target == TRACE_TO_MONO || state->target == TRACE_TO_MONOV) {
        state->index = id(parser, operand, TRACE_NMETHODS);
    } else if (state->target == TRACE_TO_VTABLE || state->target == TRACE_TO_ITABLE) {
        state->index = number(parser, operand);
    } else if (has_operand && state->target != TRACE_TO_UNKNOWN) {
        reject(parser, "/ after this target", word_of(":"));
    }
}

static void parse_value(trace_parser *parser, trace_word word, trace_site_state *state) {
    if (word.length && word.start[0] == 'k') {
        state->value = TRACE_A_KLASS;
        state->id = id(parser, word, TRACE_KLASSES);
    } else if (word.length && word.start[0] == 'h') {
        state->value = TRACE_A_HOLDER;
        state->id = id(parser, word, TRACE_HOLDERS);
    } else {
        bool zero = either(parser, word, "-1", "0", "-1, 0, a klass or a holder");
        state->value = zero ? TRACE_ZERO : TRACE_SENTINEL;
    }
}

/* TARGET/VALUE or TARGET/VALUE@STUB. The name of an unknown target may contain a slash. */
static trace_site_state next_site_state(trace_parser *parser) {
    trace_site_state state = {.stub = IC_NONE};
    trace_word word = next_word(parser);
    const char *slash = memrchr(word.start, '/', word.length);
    if (!slash) {
        reject(parser, "a site state such as clean/-1", word);
        return state;
    }
    parse_target(parser, take(&word, (size_t)(slash - word.start)), &state);
    take(&word, 1);
    trace_word stub;
    if (split(&word, '@', &stub)) {
        state.stub = id(parser, stub, TRACE_STUBS);
    }
    parse_value(parser, word, &state);
    return state;
}

static void parse_ic(trace_parser *parser, trace_event *event) {
    trace_ic *ic = &event->ic;
    ic->operation = (trace_operation)choice(parser, next_word(parser), trace_operation_names,
                                            "mono, mega, clean or finalize");
    event->subject = next_id(parser, TRACE_SITES);
    ic->before = next_site_state(parser);
    ic->after = next_site_state(parser);
    ic->how =
        (trace_how)choice(parser, next_word(parser), trace_how_names, "inplace, stub or fail");
    trace_word from = next_word(parser);
    trace_word to;
    bool changed = split(&from, '>', &to);
    event->from = nmethod_state(parser, from);
    event->to = changed ? nmethod_state(parser, to) : event->from;
    if (ic->operation != TRACE_OP_FINALIZE) {
        ic->caller = (trace_caller)choice(parser, next_keyed(parser, "by="), trace_caller_names,
                                          "a caller such as resolve");
    }
    if (ic->operation == TRACE_OP_CLEAN) {
        ic->in_use = either(parser, next_keyed(parser, "in_use="), "0", "1", "0 or 1");
    }
}

static void parse_nmethod_event(trace_parser *parser, trace_event *event) {
    event->subject = next_id(parser, TRACE_NMETHODS);
    if (event->kind == TRACE_NM_UNLOADING) {
        return;
    }
    event->from = event->to = nmethod_state(parser, next_word(parser));
    if (event->kind == TRACE_NM_STATE) {
        event->to = nmethod_state(parser, next_word(parser));
    } else if (event->kind == TRACE_NM_NEW) {
        next_keyed(parser, "cid=");
        next_keyed(parser, "tier=");
        event->osr = either(parser, next_keyed(parser, "osr="), "0", "1", "0 or 1");
        next_name(parser);
    } else if (event->kind == TRACE_NM_FLUSH) {
        event->flush.dirty = number(parser, next_keyed(parser, "dirty="));
        event->flush.references = number(parser, next_keyed(parser, "refs="));
    }
}

static void parse_holder_event(trace_parser *parser, trace_event *event) {
    event->subject = next_id(parser, TRACE_HOLDERS);
    if (event->kind == TRACE_HOLDER_NEW) {
        event->for_itable =
            either(parser, next_word(parser), "method", "itable", "method or itable");
        event->object = next_id(parser, TRACE_KLASSES);
    } else if (event->kind == TRACE_HOLDER_FREE) {
        event->reason = (trace_reason)choice(parser, next_word(parser), trace_reason_names,
                                             "pending, nostub or unclaimed");
    }
}

static void parse_fields(trace_parser *parser, trace_event *event) {
    switch (event->kind) {
    case TRACE_THREAD:
    case TRACE_SP_BEGIN:
        event->name = next_name(parser);
        break;
    case TRACE_KLASS:
        event->subject = next_id(parser, TRACE_KLASSES);
        event->name = next_name(parser);
        break;
    case TRACE_KLASS_UNLOAD:
        event->subject = next_id(parser, TRACE_KLASSES);
        break;
    case TRACE_SITE:
        event->subject = next_id(parser, TRACE_SITES);
        event->object = next_id(parser, TRACE_NMETHODS);
        event->site = next_site_state(parser);
        break;
    case TRACE_IC:
        parse_ic(parser, event);
        break;
    case TRACE_STUB_SKIP:
        event->subject = next_id(parser, TRACE_STUBS);
        break;
    case TRACE_HOLDER_NEW:
    case TRACE_HOLDER_QUEUE:
    case TRACE_HOLDER_FREE:
        parse_holder_event(parser, event);
        break;
    case TRACE_ICBUF_UPDATE:
        event->update.stubs = number(parser, next_keyed(parser, "stubs="));
        event->update.pending = number(parser, next_keyed(parser, "pending="));
        break;
    case TRACE_SWEEP:
        event->pass = number(parser, next_word(parser));
        break;
    case TRACE_ICBUF_REFILL:
    case TRACE_SP_END:
        break;
    default:
        parse_nmethod_event(parser, event);
    }
}

static void parse_event(trace_parser *parser) {
    jvm_trace *trace = parser->trace;
    if (trace->event_count == parser->event_room) {
        parser->event_room = 2 * parser->event_room + 1024;
        trace->events = trace_resize(trace->events, parser->event_room, sizeof(trace_event));
    }
    trace_event *event = &trace->events[trace->event_count++];
    *event = (trace_event){.text = parser->rest, .line = parser->line};
    event->thread = next_id(parser, TRACE_THREADS);
    event->at_safepoint = either(parser, next_word(parser), "-", "S", "- or S");
    event->kind = (trace_kind)choice(parser, next_word(parser), trace_kind_names, "an event");
    parse_fields(parser, event);
    trace_word extra = next_word(parser);
    if (extra.length) {
        reject(parser, "the end of the line", extra);
    }
}

/* As the JVM spells a size: decimal or hexadecimal, with an optional k, m or g. */
static void parse_buffer_size(trace_parser *parser, trace_word word) {
    static const char UNITS[] = "kKmMgG";
    char text[24];
    char *end = NULL;
    bool fits =
        snprintf(text, sizeof text, "%.*s", (int)word.length, word.start) < (int)sizeof text;
    uint64_t bytes = strtoull(text, &end, strpbrk(text, "xX") ? 16 : 10);
    const char *unit = *end ? strchr(UNITS, *end) : NULL;
    long shift = unit ? 10 * ((unit - UNITS) / 2 + 1) : 0;
    if (!fits || end[unit ? 1 : 0] || bytes == 0 || bytes > UINT32_MAX >> shift) {
        reject(parser, "a buffer size from 1 byte to below 4g", word);
        return;
    }
    parser->trace->stub_slots = (uint32_t)(((bytes << shift) - 1) / STUB_BYTES);
}

static void parse_switch(trace_word flag, const char *name, bool *value) {
    bool on = strip_prefix(&flag, "-XX:+");
    if ((on || strip_prefix(&flag, "-XX:-")) && trace_word_is(flag, name)) {
        *value = on;
    }
}

/* Of two settings the later counts, as in the JVM. */
static void parse_flags(trace_parser *parser) {
    for (trace_word flag = next_word(parser); flag.length; flag = next_word(parser)) {
        parse_switch(flag, "UseZGC", &parser->uses_zgc);
        parse_switch(flag, "UseShenandoahGC", &parser->uses_shenandoah);
        if (strip_prefix(&flag, "-XX:InlineCacheBufferSize=")) {
            parse_buffer_size(parser, flag);
        }
    }
    parser->trace->concurrent = parser->uses_zgc || parser->uses_shenandoah;
}

static void parse_comment(trace_parser *parser) {
    trace_word topic = next_word(parser);
    if (trace_word_is(topic, "ictrace")) {
        trace_word version = next_word(parser);
        if (parser->has_header) {
            reject(parser, "one trace to a file", topic);
        } else if (!trace_word_is(version, "1")) {
            reject(parser, "format version 1", version);
        }
        parser->has_header = true;
    } else if (!parser->trace->event_count &&
               (trace_word_is(topic, "java") || trace_word_is(topic, "flags"))) {
        parse_flags(parser);
    }
}

static void parse_line(trace_parser *parser) {
    take(&parser->rest, span(parser->rest, true));
    if (strip_prefix(&parser->rest, "#")) {
        parse_comment(parser);
    } else if (parser->rest.length && !parser->has_header) {
        reject(parser, "the header '# ictrace 1'", parser->rest);
    } else if (parser->rest.length) {
        parse_event(parser);
    }
}

/* A line ends with LF, CRLF or CR. Any other control character but a tab is an error. */
static trace_word next_line(trace_parser *parser, trace_word *text) {
    size_t length = 0;
    while (length < text->length &&
           ((unsigned char)text->start[length] >= ' ' || text->start[length] == '\t')) {
        length++;
    }
    trace_word line = take(text, length);
    bool carriage_return = strip_prefix(text, "\r");
    if (!strip_prefix(text, "\n") && !carriage_return && text->length) {
        char byte[8];
        snprintf(byte, sizeof byte, "\\x%02x", (unsigned char)text->start[0]);
        reject(parser, "UTF-8 text (not UTF-16, compressed or binary)", word_of(byte));
    }
    return line;
}

bool trace_parse(const char *text, size_t size, jvm_trace *trace, trace_error *error) {
    *trace = (jvm_trace){.stub_slots = (DEFAULT_BUFFER_BYTES - 1) / STUB_BYTES};
    trace_parser parser = {.trace = trace, .error = error};
    trace_word unread = {text, size};
    strip_prefix(&unread, "\xEF\xBB\xBF");
    do {
        parser.line++;
        parser.rest = next_line(&parser, &unread);
        parse_line(&parser);
    } while (unread.length && !parser.failed);
    if (!parser.has_header) {
        reject(&parser, "the header '# ictrace 1'", unread);
    }
    return !parser.failed;
}
