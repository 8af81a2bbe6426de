/* Starts zygotes before they are asked for: those of --warm, or else for the local GPUs and the profiles that
 * were used last. One at a time, so that a request which comes meanwhile has a core. */
#pragma once

#include "server/compiler/inventory.h"
#include "server/compiler/profiles.h"

typedef struct Warming Warming;

typedef struct WarmingConfig {
    const char *const *archs; /* the values of --warm, up to a NULL */
    const char *directory;    /* keeps the list of the profiles used last; may be NULL */
    /* Also hash CUB's headers. A key needs their digest, which takes many times as long as a shared hit. */
    bool hash_headers;
} WarmingConfig;

Warming *warming_new(uv_loop_t *loop, const WarmingConfig *config, Inventory *inventory, Profiles *profiles);
/* False if a thread is stuck in the directory. */
bool warming_free(Warming *warming);

/* To be called when the inventory or a profile has changed. */
void warming_advance(Warming *warming);
bool warming_is_done(const Warming *warming);

/* Remembers a profile for the next start. */
void warming_note(Warming *warming, const ProfileSpec *spec);
