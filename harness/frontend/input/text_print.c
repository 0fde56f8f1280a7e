#include "frontend/input/text.h"

static void print_operands(FILE *out, const form *shape, const uint8_t *values) {
    for (size_t i = 0; i < MAX_OPERANDS && shape->limits[i] != 0; i++) {
        const operand_info *type = vocabulary_operand(shape->types[i]);
        if (type->words == NULL) {
            fprintf(out, " %u", values[i]);
        } else if (type->words[values[i]][0] != '\0') {
            fprintf(out, " %s", type->words[values[i]]);
        }
    }
}

void text_print_record(FILE *out, const record *r, const ic_impl *impl) {
    form shape = vocabulary_operation(r->op, impl);
    fprintf(out, "%s %s", vocabulary_word(OPERAND_THREAD, r->thread), shape.word);
    print_operands(out, &shape, r->operands);
    if (r->shortage != IC_SHORT_OF_NOTHING) {
        fprintf(out, " %s", vocabulary_word(OPERAND_SHORTAGE, r->shortage));
    }
    if (r->stop_point != POINT_NONE) {
        fprintf(out, " until %s", vocabulary_point(r->stop_point, impl));
        if (r->stop_skip != 0) {
            fprintf(out, " %u", r->stop_skip + 1U);
        }
    }
}

void text_print_expectation(FILE *out, const expectation *e) {
    form shape = vocabulary_expectation(e->kind);
    fprintf(out, "expect %s", shape.word);
    print_operands(out, &shape, e->operands);
}

void text_print(FILE *out, const input *in, const ic_impl *impl) {
    fprintf(out, "icfuzz %d\nstub_slots %u\nunloading %s\nosr_shortcut %s\nreuse_code %s\n\n",
            TEXT_VERSION, in->header.stub_slots,
            in->header.concurrent_unloading ? "concurrent" : "stop_the_world",
            in->header.osr_shortcut ? "on" : "off", in->header.reuse_code ? "on" : "off");
    size_t next = 0;
    for (size_t done = 0; done <= in->count; done++) {
        for (; next < in->expectation_count && in->expectations[next].after == done; next++) {
            text_print_expectation(out, &in->expectations[next]);
            fputc('\n', out);
        }
        if (done < in->count) {
            text_print_record(out, &in->records[done], impl);
            fputc('\n', out);
        }
    }
}
