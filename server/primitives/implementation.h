/* Who wrote a primitive's device code, and what a unit that holds such code needs. A unit is CUB's if any of
 * its primitives is. */
#pragma once

#include <stdbool.h>

typedef enum ImplementationKind {
    IMPLEMENTATION_OWN,
    IMPLEMENTATION_CUB,
    IMPLEMENTATION_COUNT
} ImplementationKind;

typedef struct Implementation {
    const char *name;
    const char *prelude;        /* what a unit begins with */
    const char *const *options; /* for NVRTC, without target and include paths; ends with NULL */
    /* It includes the toolkit's headers. So its key covers them, it waits until they have been read, and a
     * PCH of the prelude pays. That ties a zygote to one target, where otherwise it serves them all. */
    bool needs_cccl;
} Implementation;

extern const Implementation implementations[IMPLEMENTATION_COUNT];

/* The .cuh files, embedded at build time; NVRTC gets them as in-memory headers. Ends with a NULL name. */
typedef struct DeviceHeader {
    const char *name; /* "coop/own/scan.cuh" */
    const char *text;
} DeviceHeader;

extern const DeviceHeader device_headers[];
