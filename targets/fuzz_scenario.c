/* Fuzzes the text form: no text crashes the parser, and printing then parsing changes nothing. */
#include "frontend/input/text.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "ASSERTION FAILED: %s\nDEDUP_TOKEN: %s\n", what, what);
        abort();
    }
}

static bool same_expectation(const expectation *a, const expectation *b) {
    return a->after == b->after && a->kind == b->kind &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

static void check_round_trip(const input *in) {
    static input again;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    require(out != NULL, "out of memory");
    text_print(out, in, &icfuzz_implementation);
    fclose(out);
    input_error error;
    require(text_parse(&again, text, size, &icfuzz_implementation, &error),
            "printed text does not parse");
    free(text);
    require(memcmp(&in->header, &again.header, sizeof in->header) == 0, "the header changes");
    require(in->count == again.count &&
                memcmp(in->records, again.records, in->count * sizeof(record)) == 0,
            "records are not kept");
    require(in->expectation_count == again.expectation_count, "an expect line is lost");
    for (size_t i = 0; i < in->expectation_count; i++) {
        require(same_expectation(&in->expectations[i], &again.expectations[i]),
                "expectations differ");
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static input in;
    input_error error;
    if (text_parse(&in, (const char *)data, size, &icfuzz_implementation, &error)) {
        check_round_trip(&in);
    } else {
        require(error.line != 0 && error.message[0] != '\0', "an error has no line or no message");
    }
    if (input_read_binary(&in, data, size, &icfuzz_implementation, &error)) {
        check_round_trip(&in);
    }
    return 0;
}
