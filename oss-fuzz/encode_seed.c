/* Prints the binary form of a corpus file. `icfuzz encode` does the same, but needs libraries that
 * OSS-Fuzz's image lacks. */
#include "frontend/input/text.h"

#include <err.h>
#include <string.h>

_Static_assert(INPUT_MAX_BYTES == 8200, "max_len in oss-fuzz/build.sh must follow");

static size_t read_file(const char *path, uint8_t *bytes, size_t room) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        err(2, "%s", path);
    }
    size_t size = fread(bytes, 1, room, file);
    if (ferror(file) || fclose(file) != 0) {
        err(2, "%s", path);
    }
    return size;
}

static bool has_scenario_name(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && strcmp(extension, ".ic") == 0;
}

int main(int argc, char **argv) {
    static uint8_t bytes[TEXT_MAX_BYTES + 1];
    static input in;
    if (argc != 2) {
        errx(2, "usage: encode_seed FILE");
    }
    const char *path = argv[1];
    size_t size = read_file(path, bytes, sizeof bytes);
    if (size > TEXT_MAX_BYTES) {
        errx(2, "%s: larger than %d bytes", path, TEXT_MAX_BYTES);
    }

    input_error error;
    const char *text = (const char *)bytes;
    if (!has_scenario_name(path) && !text_is_scenario(text, size)) {
        input_decode(&in, bytes, size, &icfuzz_implementation);
    } else if (!text_parse(&in, text, size, &icfuzz_implementation, &error)) {
        errx(2, "%s:%u: %s", path, error.line, error.message);
    }

    size = input_encode(&in, bytes, sizeof bytes);
    if (fwrite(bytes, 1, size, stdout) != size || fflush(stdout) != 0) {
        err(3, "standard output");
    }
    return 0;
}
