/* A kernel of an artifact, and its code on each GPU that it has been launched on. */
#pragma once

#include "client/lib/error.h"
#include "client/lib/launch/signature.h"

#include <stdatomic.h>

/* What an artifact's kernels share, so that they see the same variables. Under the loading lock. */
typedef struct Module {
    void *library;           /* the driver's, for all contexts; NULL until a kernel is loaded */
    CoopBytes armed;         /* the ids of the contexts in which its traps have their report */
    atomic_bool is_in_graph; /* then it is never unloaded, since nothing tells when the graph has gone */
} Module;

/* The kernel in one context. */
typedef struct Loaded {
    struct Loaded *next;
    unsigned long long context_id;
    void *function;
    atomic_size_t most_shared; /* that a launch may ask for */
    atomic_uint resident; /* the blocks that run at once, for a kernel with sums; 0 until it is launched */
} Loaded;

struct CoopKernel {
    CoopArtifact *artifact;
    Module *module;
    const Signature *signature;
    Loaded *_Atomic loaded; /* only ever prepended to, so a launch reads it without the lock */

    /* For an artifact whose manifest has no kernels. */
    cJSON *description;
    Signature own;
};

/* In the current context, which has that id. */
CoopError *kernel_load(CoopKernel *kernel, unsigned long long context_id, Loaded **loaded);
CoopError *kernel_allow_shared(const CoopKernel *kernel, Loaded *loaded, size_t bytes);

void module_clear(Module *module);
