/* A place where records are kept outside the daemon's memory: packs, the disk, the shared store.
 *
 * A tier's calls block. The cache makes them on threads of the tier's own, several at once, gives each a
 * deadline, counts the outcomes, and skips a tier that faults until it recovers. */
#pragma once

#include "proto/json.h"
#include "proto/record.h"

typedef enum TierOutcome {
    TIER_HIT,
    TIER_MISS,
    TIER_REJECTED, /* a miss: what was stored is damaged, forged or another key's */
    TIER_PENDING,  /* another node is compiling this key; the cache asks again shortly */
    TIER_FAULT,    /* a miss: the tier could not be reached or read */
    TIER_OUTCOME_COUNT,
} TierOutcome;

typedef struct TierQuery {
    bool has_key; /* false when no toolchain fits, so that only a pack can answer */
    CoopDigest key;
    bool has_request; /* false for /v1/artifacts, which knows only the key */
    CoopDigest request;
    CoopCudaVersion linker;
    bool has_source;    /* it is a link that compiles a caller's source */
    bool has_namesakes; /* it is a link with two headers of one file name */
    /* After a miss this node compiles, and then calls put or abandon. A tier may take a lease on that. */
    bool will_compile;
    bool is_for_caller; /* and the compile is a caller's, which takes longer than a daemon's */
    uint64_t waited_ms; /* since the first TIER_PENDING */
} TierQuery;

/* A lease only saves work: if two nodes ever believe that they hold one, both compile the same bytes. So no
 * action checks who the holder is, and a store needs neither scripts nor transactions. */
typedef enum LeaseAction { LEASE_TAKE, LEASE_CHECK, LEASE_RENEW, LEASE_RELEASE } LeaseAction;

/* In that order; ends with NULL. */
extern const char *const lease_action_names[];

typedef struct Tier Tier;

struct Tier {
    const char *name;         /* as in the Coop-Cache header */
    uint64_t deadline_ms;     /* how long a request waits for one get */
    uint64_t put_deadline_ms; /* and for one put; 0 for the same */

    /* Sets `*record` on a hit, and otherwise leaves it. */
    TierOutcome (*get)(Tier *tier, const TierQuery *query, CoopRecord **record);
    /* False on a fault. NULL for a read-only tier. */
    bool (*put)(Tier *tier, const CoopRecord *record);
    /* Optional. No put follows this key's miss after all. Called on the loop, so it must not block, and maybe
     * for a key that the tier holds no lease on. */
    void (*abandon)(Tier *tier, const CoopDigest *key);
    /* Optional. For another daemon, which renews the lease itself: TIER_HIT, TIER_PENDING or TIER_FAULT. */
    TierOutcome (*lease)(Tier *tier, const CoopDigest *key, LeaseAction action);
    /* Optional. A faster tier served this key, which counts as a use. */
    void (*touch)(Tier *tier, const CoopDigest *key);
    /* Optional. Reads secrets again, on SIGHUP. */
    void (*reload)(Tier *tier);
    /* Optional. The size of its records, or false while that is not known. Called on the loop, so it gives
     * the last count, and starts another if that is old. */
    bool (*size)(Tier *tier, uint64_t *bytes);
    /* Adds the tier's settings to its entry in /v1/info. Called on the loop. */
    void (*describe)(Tier *tier, CoopJsonWriter *json, cJSON *entry);
    void (*free)(Tier *tier);
};
