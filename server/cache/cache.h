/* The order of lookup:
 *
 *   packs ─> memory ─> (join a flight for the same key) ─> disk ─> shared ─> make
 *
 * Packs come first, as their answer may be another build's, and must not depend on what memory holds.
 * A flight is the work for one key, however many requests wait for it. It ends early if they all leave. */
#pragma once

#include "server/cache/runner.h"
#include "server/cache/shared/shared.h"

#include <sys/queue.h>

typedef struct CacheConfig {
    uint64_t memory_size;
    const char *directory;
    uint64_t disk_size;       /* 0 for no disk tier */
    const char *const *packs; /* ends with NULL */
    SharedConfig shared;      /* with a NULL url for no shared tier */
} CacheConfig;

typedef struct Cache Cache;
typedef struct Flight Flight;
typedef struct Maker Maker;
typedef struct Lookup Lookup;

/* Makes the record that no tier has. */
struct Maker {
    /* After true, cache_made follows, though never from within this call. */
    bool (*start)(Maker *maker, CoopProblem *problem);
    /* True if it has given up, so that cache_made will not follow. */
    bool (*withdraw)(Maker *maker);
    void (*free)(Maker *maker);
    Flight *flight;
};

/* Lends the record, or with NULL the problem. Frees the maker. */
void cache_made(Maker *maker, CoopRecord *record, const CoopProblem *problem);

/* For a maker at work: whether any lookup still waits for it. */
bool cache_is_awaited(const Maker *maker);

typedef enum LookupScope { LOOKUP_EVERYWHERE, LOOKUP_IN_PACKS, LOOKUP_BEYOND_PACKS } LookupScope;

/* The asker fills in the first members, and keeps the lookup until `done` or until it cancels. */
struct Lookup {
    TierQuery query;
    Maker *maker; /* taken by the cache; NULL to find only what is stored */
    /* Called from the loop, and lent its arguments. Both are NULL for a miss without a maker. */
    void (*done)(Lookup *lookup, CoopRecord *record, Source source, const CoopProblem *problem);
    LookupScope scope; /* in packs alone only if cache_has_packs, and without a maker */

    Cache *cache;
    TierCall *pack_call;
    Flight *flight;
    TAILQ_ENTRY(Lookup) link;
};

Cache *cache_new(uv_loop_t *loop, const CacheConfig *config, Metrics *metrics, CoopProblem *problem);
/* No lookup may be left, nor a maker at work. False if a thread is stuck in a tier. */
bool cache_free(Cache *cache);

/* For work on one tier, outside the order of lookup. NULL if it is not configured. */
Runner *cache_runner(const Cache *cache, Source tier);
/* False too while they are skipped. */
bool cache_has_packs(const Cache *cache);

/* The memory tier alone. The record is lent until the next call on the cache. A miss is not counted. */
CoopRecord *cache_recall(Cache *cache, const CoopDigest *key);
void cache_remember(Cache *cache, CoopRecord *record);
/* The other tiers, and then the maker. False, with nothing kept, if memory ran out. */
bool cache_lookup(Cache *cache, Lookup *lookup);
/* Does nothing to a lookup that is over or was never begun. */
void cache_cancel(Lookup *lookup);

/* Whether there are flights, or writes that are likely to end. */
bool cache_is_busy(const Cache *cache);
void cache_reload(Cache *cache);
/* Adds `tiers` to /v1/info. */
void cache_describe(Cache *cache, CoopJsonWriter *json);
