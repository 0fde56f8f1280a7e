/* The symbols of libjvm.so: those it exports, and all the others if it or its debug file has them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct symbol_table {
    const void *entries;
    size_t count;
    const char *names;
} symbol_table;

typedef struct jvm_symbols {
    unsigned release; /* from its banner, since flags depend on it; 0 if it has none */
    symbol_table exported;
    symbol_table all; /* empty if the library is stripped, and its debug file is not installed */
} jvm_symbols;

/* Returns false, with errno, if the library cannot be read. */
bool symbols_load(jvm_symbols *symbols, const char *library);
/* Each returns an offset in the library, or 0. A function's name is "Class::member". */
uint64_t symbols_variable(const jvm_symbols *symbols, const char *name);
uint64_t symbols_function(const jvm_symbols *symbols, const char *name);
