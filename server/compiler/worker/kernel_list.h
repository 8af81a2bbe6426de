/* The `kernels` of a link's manifest: what a launcher must know of each. */
#pragma once

#include "proto/json.h"
#include "server/compiler/worker/kernel_scan.h"

typedef struct KernelSources {
    const char *ptx;   /* all that was linked */
    const char *cubin; /* or NULL */
    const KernelScan *scan;
    const CoopMap *types; /* see signatures.h */
} KernelSources;

/* Adds a line for each kernel of `ptx` whose parameters' types are still to be asked for. */
void kernel_list_untyped(const char *ptx, const CoopMap *types, CoopBytes *names);

/* A JSON list, or NULL without memory. */
char *kernel_list_print(const KernelSources *sources);
