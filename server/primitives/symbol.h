/* Names that the caller chooses. They are the only text of a request that reaches C++. */
#pragma once

#include "proto/fields.h"

enum { SYMBOL_MAX_LENGTH = 127 };

typedef struct Symbol {
    char text[SYMBOL_MAX_LENGTH + 1];
} Symbol;

bool symbol_is_identifier(const char *name);

/* Reads the member "symbol", if there is one: a C identifier that C++ and CUDA leave free. */
bool symbol_read(const CoopFields *fields, Symbol *symbol);
