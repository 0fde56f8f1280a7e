#include "frontend/input/scanner.h"

#include <stdarg.h>
#include <string.h>
#include <strings.h>

enum {
    QUOTED_BYTES = 40
};

static const char byte_order_mark[] = "\xEF\xBB\xBF";

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

void scanner_skip_word(scanner *s) {
    const char *at = s->word + s->length;
    while (at < s->end && is_blank(*at)) {
        at++;
    }
    if (at < s->end && *at == '#') {
        while (at < s->end && !is_line_end(*at)) {
            at++;
        }
    }
    s->word = at;
    while (at < s->end && !is_blank(*at) && !is_line_end(*at) && *at != '#') {
        at++;
    }
    s->length = (size_t)(at - s->word);
}

void scanner_skip_line(scanner *s) {
    while (s->length != 0) {
        scanner_skip_word(s);
    }
}

bool scanner_next_line(scanner *s) {
    while (s->length == 0 && s->word < s->end) {
        bool crlf = s->word[0] == '\r' && s->word + 1 < s->end && s->word[1] == '\n';
        s->word += crlf ? 2 : 1;
        s->line++;
        scanner_skip_word(s);
    }
    return s->length != 0;
}

bool scanner_start(scanner *s, const char *text, size_t size, input_error *error) {
    size_t mark = strlen(byte_order_mark);
    bool marked = size >= mark && memcmp(text, byte_order_mark, mark) == 0;
    *s = (scanner){.word = "", .line = 1, .error = error};
    s->end = s->word;
    if (size != 0) {
        s->word = marked ? text + mark : text;
        s->end = text + size;
    }
    scanner_skip_word(s);
    return scanner_next_line(s);
}

bool scanner_take(scanner *s, const char *word) {
    if (s->length == 0 || strlen(word) != s->length || strncasecmp(word, s->word, s->length) != 0) {
        return false;
    }
    scanner_skip_word(s);
    return true;
}

bool scanner_take_number(scanner *s, unsigned least, unsigned most, unsigned *value) {
    unsigned number = 0;
    for (size_t i = 0; i < s->length; i++) {
        if (s->word[i] < '0' || s->word[i] > '9' || number > most) {
            return false;
        }
        number = number * 10 + (unsigned)(s->word[i] - '0');
    }
    if (s->length == 0 || number < least || number > most) {
        return false;
    }
    *value = number;
    scanner_skip_word(s);
    return true;
}

/* The word may hold anything, and the message goes to a terminal. */
static void quote_word(FILE *out, const scanner *s) {
    fputc('\'', out);
    for (size_t i = 0; i < s->length && i < QUOTED_BYTES; i++) {
        unsigned char c = (unsigned char)s->word[i];
        fprintf(out, c > ' ' && c <= '~' ? "%c" : "\\x%02x", c);
    }
    fputs(s->length > QUOTED_BYTES ? "...'" : "'", out);
}

bool scanner_expected(scanner *s, const char *format, ...) {
    *s->error = (input_error){.line = s->line};
    FILE *out = fmemopen(s->error->message, sizeof s->error->message - 1, "w");
    if (out == NULL) {
        return false;
    }
    va_list arguments;
    va_start(arguments, format);
    fputs("expected ", out);
    vfprintf(out, format, arguments);
    va_end(arguments);
    fputs(", found ", out);
    if (s->length != 0) {
        quote_word(out, s);
    } else {
        fputs(s->word == s->end ? "the end of the file" : "the end of the line", out);
    }
    fclose(out);
    return false;
}
