#include "jvm/agent/class_file.h"

#include <assert.h>
#include <string.h>

enum {
    VERSION = 49, /* the last that needs no stack maps */
    CONSTANT_UTF8 = 1,
    CONSTANT_INTEGER = 3,
    CONSTANT_CLASS = 7,
    CONSTANT_NAME_AND_TYPE = 12,
    MOST_STACK = 4,
    MOST_LOCALS = 4,
    CODE_HEADER_BYTES = 12,
};

static void add_raw(byte_list *list, const void *bytes, size_t size) {
    assert(size <= sizeof list->bytes - list->size);
    memcpy(list->bytes + list->size, bytes, size);
    list->size += size;
}

void bytes_add(byte_list *list, size_t size, uint32_t value) {
    uint32_t big = __builtin_bswap32(value);
    add_raw(list, (const uint8_t *)&big + sizeof big - size, size);
}

static uint16_t add_constant(class_file *c, uint8_t tag, size_t size, uint32_t value) {
    bytes_add(&c->constants, 1, tag);
    bytes_add(&c->constants, size, value);
    return (uint16_t)++c->constants.count;
}

static uint16_t constant_text(class_file *c, const char *text) {
    uint16_t index = add_constant(c, CONSTANT_UTF8, 2, (uint32_t)strlen(text));
    add_raw(&c->constants, text, strlen(text));
    return index;
}

uint16_t constant_class(class_file *c, const char *name) {
    return add_constant(c, CONSTANT_CLASS, 2, constant_text(c, name));
}

uint16_t constant_int(class_file *c, int32_t value) {
    return add_constant(c, CONSTANT_INTEGER, 4, (uint32_t)value);
}

static uint32_t name_and_type(class_file *c, const char *name, const char *type) {
    uint32_t first = constant_text(c, name);
    return first << 16 | constant_text(c, type);
}

uint16_t constant_member(class_file *c, constant_tag tag, const char *holder, const char *name,
                         const char *type) {
    uint32_t first = constant_class(c, holder);
    uint16_t second = add_constant(c, CONSTANT_NAME_AND_TYPE, 4, name_and_type(c, name, type));
    return add_constant(c, (uint8_t)tag, 4, first << 16 | second);
}

static void add_member(class_file *c, byte_list *list, uint16_t access, const char *name,
                       const char *type, uint16_t attributes) {
    list->count++;
    bytes_add(list, 2, access);
    bytes_add(list, 4, name_and_type(c, name, type));
    bytes_add(list, 2, attributes);
}

void class_add_field(class_file *c, uint16_t access, const char *name, const char *type) {
    add_member(c, &c->fields, access, name, type, 0);
}

void class_add_method(class_file *c, uint16_t access, const char *name, const char *type) {
    add_member(c, &c->methods, access, name, type, c->code.size != 0);
    if (c->code.size != 0) {
        bytes_add(&c->methods, 2, constant_text(c, "Code"));
        bytes_add(&c->methods, 4, CODE_HEADER_BYTES + (uint32_t)c->code.size);
        bytes_add(&c->methods, 2, MOST_STACK);
        bytes_add(&c->methods, 2, MOST_LOCALS);
        bytes_add(&c->methods, 4, (uint32_t)c->code.size);
        add_raw(&c->methods, c->code.bytes, c->code.size);
        bytes_add(&c->methods, 4, 0); /* no handlers, and no attributes */
    }
    c->code.size = 0;
}

static void add_list(byte_list *out, const byte_list *list, size_t count) {
    bytes_add(out, 2, (uint32_t)count);
    add_raw(out, list->bytes, list->size);
}

void class_finish(class_file *c, uint16_t access, const char *name, const char *super,
                  const char *interface, byte_list *out) {
    uint16_t self = constant_class(c, name);
    uint16_t parent = constant_class(c, super);
    uint16_t implemented = interface != NULL ? constant_class(c, interface) : 0;
    out->size = 0;
    bytes_add(out, 4, 0xCAFEBABE);
    bytes_add(out, 4, VERSION);
    add_list(out, &c->constants, c->constants.count + 1);
    bytes_add(out, 2, access);
    bytes_add(out, 2, self);
    bytes_add(out, 2, parent);
    bytes_add(out, 2, interface != NULL);
    bytes_add(out, interface != NULL ? 2 : 0, implemented);
    add_list(out, &c->fields, c->fields.count);
    add_list(out, &c->methods, c->methods.count);
    bytes_add(out, 2, 0);
    c->constants.count = c->constants.size = c->fields.count = c->fields.size = 0;
    c->methods.count = c->methods.size = 0;
}
