/* A kernel's name and its parameters' types, from a mangled name. */
#pragma once

#include "proto/bytes.h"

typedef struct CxxParam {
    const char *type;  /* such as "float const*" */
    const char *dtype; /* of the value, or of what it points to: a number's, "void" or "opaque" */
    bool is_pointer, points_to_const;
} CxxParam;

/* Nothing frees it, since a worker exits after its job. */
typedef struct CxxSignature {
    const char *name;
    const CxxParam *params;
    size_t count;
} CxxSignature;

/* Reads the last list of parameters that the name spells. False if it has none. */
bool cxx_signature_read(const char *mangled, CxxSignature *signature);
