/* Fills function pointers from a library that dlopen has opened. On failure, dlerror() says why. */
#pragma once

#include "proto/base.h"

typedef struct CoopBinding {
    const char *symbol;
    void *function; /* the address of a function pointer */
} CoopBinding;

/* A `library` that is NULL, as one that did not open is, has no symbols. */
bool coop_bind(void *library, const char *symbol, void *function);
/* Stops at the first that is missing. */
bool coop_bind_all(void *library, const CoopBinding *bindings, size_t count);
