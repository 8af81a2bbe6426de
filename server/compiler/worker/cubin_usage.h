/* What a kernel takes of a GPU, from its cubin. */
#pragma once

#include "proto/bytes.h"

typedef struct Usage {
    uint64_t registers;
    uint64_t local_bytes;  /* a thread */
    uint64_t shared_bytes; /* static */
} Usage;

/* The cubin is the linker's own, and is trusted. */
Usage cubin_usage(const char *cubin, const char *symbol);
