/* A request for /v1/kernels: about a kernel that the caller compiles, and knows by a digest of its own.
 *
 * Nothing shows that such a record is what its name says. So its key covers who wrote it, and only that
 * writer is given it. A pack is found by the name alone, since whoever installs one vouches for it. */
#pragma once

#include "proto/problem.h"
#include "proto/record.h"

typedef struct KernelRequest {
    CoopIdentity identity;
    bool claims;
    CoopRecord *record; /* the one to store, or NULL; owned */
} KernelRequest;

/* `build` is this daemon's, since a kernel holds its primitives. May run on any thread. */
bool kernel_request_parse(const CoopBytes *body, const CoopDigest *writer, const CoopDigest *build,
                          KernelRequest *request, CoopProblem *problem);
