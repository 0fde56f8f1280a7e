/* Writes class files, so that no Java compiler is needed and any release can load them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    CLASS_BYTES = 16 << 10,
    ACC_PUBLIC = 0x1,
    ACC_STATIC = 0x8,
    ACC_FINAL = 0x10,
    ACC_SUPER = 0x20,
    ACC_NATIVE = 0x100,
    ACC_INTERFACE = 0x200,
    ACC_ABSTRACT = 0x400,
};

typedef enum constant_tag {
    CONSTANT_FIELD = 9,
    CONSTANT_METHOD = 10,
    CONSTANT_INTERFACE_METHOD = 11,
} constant_tag;

typedef struct byte_list {
    size_t count; /* of items */
    size_t size;
    uint8_t bytes[CLASS_BYTES];
} byte_list;

/* It starts zeroed. */
typedef struct class_file {
    byte_list constants;
    byte_list fields;
    byte_list methods;
    byte_list code; /* of the next method */
} class_file;

/* Big-endian, in `size` bytes. */
void bytes_add(byte_list *list, size_t size, uint32_t value);

/* Each returns the index of a new constant. */
uint16_t constant_class(class_file *c, const char *name);
uint16_t constant_int(class_file *c, int32_t value);
uint16_t constant_member(class_file *c, constant_tag tag, const char *holder, const char *name,
                         const char *type);

void class_add_field(class_file *c, uint16_t access, const char *name, const char *type);
/* Takes the code that has been written, if there is any. */
void class_add_method(class_file *c, uint16_t access, const char *name, const char *type);
/* `interface` may be null. */
void class_finish(class_file *c, uint16_t access, const char *name, const char *super,
                  const char *interface, byte_list *out);
