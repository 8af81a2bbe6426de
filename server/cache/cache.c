#include "server/cache/cache.h"

#include "server/cache/disk.h"
#include "server/cache/memory.h"
#include "server/cache/pack.h"

enum { TOUCH_INTERVAL_MS = 60000, SHORTEST_POLL_MS = 10, LONGEST_POLL_MS = 250 };

struct Cache {
    uv_loop_t *loop;
    Metrics *metrics;
    Memory memory;
    Runner *runners[TIER_COUNT]; /* NULL for memory, and for a tier that is not configured */
    Table flights;               /* those with a maker; others are not worth joining */
    LIST_HEAD(, Flight) all_flights;
};

struct Flight {
    TableEntry entry;
    LIST_ENTRY(Flight) link;
    Cache *cache;
    TierQuery query;
    Maker *maker;
    bool making;
    Source stage;       /* the tier being asked; then where the record came from */
    TierCall *call;     /* while a tier is being asked or filled */
    CoopRecord *record; /* while the disk is being filled */
    uint64_t pending_since_ms;
    TAILQ_HEAD(, Lookup) waiters;
    uv_timer_t timer;
    Closing closing;
};

static void free_maker(Maker *maker)
{
    if (maker)
        maker->free(maker);
}

void cache_remember(Cache *cache, CoopRecord *record)
{
    bool kept = memory_put(&cache->memory, record, uv_now(cache->loop));
    cache->metrics->tiers[SOURCE_MEMORY].writes[kept ? WRITE_STORED : WRITE_DROPPED]++;
    cache->metrics->memory_bytes = cache->memory.bytes;
}

/* Ends the flight, and answers whoever still waits. */
static void end_flight(Flight *flight, CoopRecord *record, const CoopProblem *problem)
{
    Cache *cache = flight->cache;
    if (flight->query.will_compile)
        table_remove(&cache->flights, &flight->entry);
    LIST_REMOVE(flight, link);
    runner_forget(TAKE(flight->call));
    if (!record && flight->query.will_compile && flight->stage >= SOURCE_SHARED)
        runner_abandon(cache->runners[SOURCE_SHARED], &flight->query.key);
    /* In memory only now, so that no hit comes before the record is on disk. */
    if (record)
        cache_remember(cache, record);

    Source source = flight->stage;
    flight->cache = NULL;
    for (Lookup *lookup; (lookup = TAILQ_FIRST(&flight->waiters)); source = SOURCE_JOINED) {
        TAILQ_REMOVE(&flight->waiters, lookup, link);
        lookup->flight = NULL;
        lookup->done(lookup, record, source, problem);
    }
    free_maker(flight->maker);
    coop_record_unref(flight->record);
    handles_close_and_free(&flight->closing, flight, HANDLES(&flight->timer));
}

static void on_filled(void *context, TierOutcome outcome, CoopRecord *none)
{
    (void)outcome;
    (void)none;
    Flight *flight = context;
    flight->call = NULL;
    end_flight(flight, flight->record, NULL);
}

/* The disk is written before the reply, so what a client has been given survives a crash. */
static void keep(Flight *flight, CoopRecord *record)
{
    Runner *const *runners = flight->cache->runners;
    flight->record = coop_record_ref(record);
    if (flight->stage == SOURCE_COMPILED)
        runner_put(runners[SOURCE_SHARED], record, NULL, NULL);
    if (flight->stage != SOURCE_DISK)
        flight->call = runner_put(runners[SOURCE_DISK], record, on_filled, flight);
    if (!flight->call)
        end_flight(flight, record, NULL);
}

void cache_made(Maker *maker, CoopRecord *record, const CoopProblem *problem)
{
    maker->flight->making = false;
    if (record)
        keep(maker->flight, record);
    else
        end_flight(maker->flight, NULL, problem);
}

bool cache_is_awaited(const Maker *maker)
{
    return !TAILQ_EMPTY(&maker->flight->waiters);
}

static void make(Flight *flight)
{
    AUTO_PROBLEM CoopProblem problem = {0};
    flight->stage = SOURCE_COMPILED;
    flight->making = flight->maker && flight->maker->start(flight->maker, &problem);
    if (!flight->making)
        end_flight(flight, NULL, flight->maker ? &problem : NULL);
}

static void on_tier_answer(void *context, TierOutcome outcome, CoopRecord *record);

/* Asks the tier of this stage, or the next one that can be asked. */
static bool ask_tiers(Flight *flight)
{
    for (; flight->query.has_key && flight->stage <= SOURCE_SHARED; flight->stage++)
        if ((flight->call =
                 runner_get(flight->cache->runners[flight->stage], &flight->query, on_tier_answer, flight)))
            return true;
    return false;
}

static void on_timer(uv_timer_t *timer)
{
    Flight *flight = CONTAINER_OF(timer, Flight, timer);
    if (flight->pending_since_ms)
        flight->query.waited_ms = uv_now(timer->loop) - flight->pending_since_ms;
    if (!ask_tiers(flight))
        make(flight);
}

/* Soon at first, as a warm compile is short; then less often, as a thousand nodes may be asking. */
static void ask_again_later(Flight *flight)
{
    if (!flight->pending_since_ms)
        flight->pending_since_ms = uv_now(flight->timer.loop);
    uint64_t delay = SHORTEST_POLL_MS + flight->query.waited_ms / 4;
    uv_timer_start(&flight->timer, on_timer, delay < LONGEST_POLL_MS ? delay : LONGEST_POLL_MS, 0);
}

static void on_tier_answer(void *context, TierOutcome outcome, CoopRecord *record)
{
    Flight *flight = context;
    flight->call = NULL;
    if (outcome == TIER_HIT) {
        keep(flight, record);
    } else if (outcome == TIER_PENDING) {
        ask_again_later(flight);
    } else {
        flight->stage++;
        on_timer(&flight->timer);
    }
}

static Flight *start_flight(Cache *cache, Lookup *lookup)
{
    Flight *flight = malloc(sizeof *flight);
    if (!flight)
        return NULL;
    *flight = (Flight){
        .entry.key = lookup->query.key, .cache = cache, .query = lookup->query, .stage = SOURCE_DISK};
    TAILQ_INIT(&flight->waiters);
    LIST_INSERT_HEAD(&cache->all_flights, flight, link);
    uv_timer_init(cache->loop, &flight->timer);
    flight->maker = TAKE(lookup->maker);
    flight->query.will_compile = flight->maker != NULL;
    if (flight->maker) {
        flight->maker->flight = flight;
        table_add(&cache->flights, &flight->entry);
    }
    /* Through the loop, so that even a failure is never reported from within cache_lookup. */
    if (!ask_tiers(flight))
        uv_timer_start(&flight->timer, on_timer, 0, 0);
    return flight;
}

static bool join_or_start_flight(Cache *cache, Lookup *lookup)
{
    cache->metrics->tiers[SOURCE_MEMORY].lookups[LOOKUP_MISS]++;
    TableEntry *entry = lookup->query.has_key ? table_find(&cache->flights, &lookup->query.key) : NULL;
    lookup->flight = entry ? CONTAINER_OF(entry, Flight, entry) : start_flight(cache, lookup);
    free_maker(TAKE(lookup->maker));
    if (lookup->flight)
        TAILQ_INSERT_TAIL(&lookup->flight->waiters, lookup, link);
    return lookup->flight != NULL;
}

static void on_pack_answer(void *context, TierOutcome outcome, CoopRecord *record)
{
    Lookup *lookup = context;
    Cache *cache = lookup->cache;
    lookup->pack_call = NULL;
    if (lookup->scope == LOOKUP_IN_PACKS) {
        lookup->done(lookup, record, SOURCE_PACK, NULL);
        return;
    }
    if (outcome == TIER_HIT)
        cache_remember(cache, record);
    else if (lookup->query.has_key)
        record = cache_recall(cache, &lookup->query.key);
    if (record) {
        AUTO_RECORD CoopRecord *held = coop_record_ref(record);
        free_maker(TAKE(lookup->maker));
        lookup->done(lookup, held, outcome == TIER_HIT ? SOURCE_PACK : SOURCE_MEMORY, NULL);
    } else if (!join_or_start_flight(cache, lookup)) {
        CoopProblem problem = {0};
        coop_fail_memory(&problem);
        lookup->done(lookup, NULL, SOURCE_COMPILED, &problem);
    }
}

Runner *cache_runner(const Cache *cache, Source tier)
{
    return cache->runners[tier];
}

bool cache_has_packs(const Cache *cache)
{
    return runner_is_available(cache->runners[SOURCE_PACK]);
}

bool cache_lookup(Cache *cache, Lookup *lookup)
{
    lookup->cache = cache;
    /* Before joining, since what a pack may answer depends on the asker's linker. */
    if (lookup->scope != LOOKUP_BEYOND_PACKS)
        lookup->pack_call = runner_get(cache->runners[SOURCE_PACK], &lookup->query, on_pack_answer, lookup);
    if (lookup->pack_call)
        return true;
    return lookup->scope != LOOKUP_IN_PACKS && join_or_start_flight(cache, lookup);
}

void cache_cancel(Lookup *lookup)
{
    runner_forget(TAKE(lookup->pack_call));
    free_maker(TAKE(lookup->maker));
    Flight *flight = TAKE(lookup->flight);
    if (!flight)
        return;
    TAILQ_REMOVE(&flight->waiters, lookup, link);
    bool needless = flight->cache && TAILQ_EMPTY(&flight->waiters) && !flight->record;
    if (needless && (!flight->making || flight->maker->withdraw(flight->maker)))
        end_flight(flight, NULL, NULL);
}

CoopRecord *cache_recall(Cache *cache, const CoopDigest *key)
{
    Resident *resident = memory_get(&cache->memory, key);
    if (!resident)
        return NULL;
    cache->metrics->tiers[SOURCE_MEMORY].lookups[LOOKUP_HIT]++;
    /* Otherwise the records in most use would look the oldest on disk. */
    if (uv_now(cache->loop) - resident->touched_ms > TOUCH_INTERVAL_MS) {
        resident->touched_ms = uv_now(cache->loop);
        runner_touch(cache->runners[SOURCE_DISK], key);
    }
    return resident->record;
}

static bool add_tier(Cache *cache, Source source, Tier *tier, CoopProblem *problem)
{
    cache->runners[source] =
        runner_new(cache->loop, tier, source == SOURCE_SHARED, &cache->metrics->tiers[source]);
    if (!cache->runners[source] && problem->code == COOP_CODE_NONE)
        coop_fail_memory(problem);
    return cache->runners[source] != NULL;
}

Cache *cache_new(uv_loop_t *loop, const CacheConfig *config, Metrics *metrics, CoopProblem *problem)
{
    Cache *cache = malloc(sizeof *cache);
    if (!cache) {
        coop_fail_memory(problem);
        return NULL;
    }
    *cache = (Cache){.loop = loop, .metrics = metrics};
    memory_init(&cache->memory, config->memory_size);
    metrics->tiers[SOURCE_MEMORY].present = metrics->tiers[SOURCE_MEMORY].available = true;
    if ((!config->packs[0] || add_tier(cache, SOURCE_PACK, pack_tier_new(config->packs), problem)) &&
        (!config->disk_size ||
         add_tier(cache, SOURCE_DISK, disk_tier_new(config->directory, config->disk_size), problem)) &&
        (!config->shared.url ||
         add_tier(cache, SOURCE_SHARED, shared_tier_new(&config->shared, problem), problem)))
        return cache;
    cache_free(cache);
    return NULL;
}

bool cache_free(Cache *cache)
{
    if (!cache)
        return true;
    while (!LIST_EMPTY(&cache->all_flights))
        end_flight(LIST_FIRST(&cache->all_flights), NULL, NULL);
    bool freed = true;
    for (int tier = 0; tier < TIER_COUNT; tier++)
        freed &= runner_free(cache->runners[tier]);
    memory_clear(&cache->memory);
    table_clear(&cache->flights);
    free(cache);
    return freed;
}

bool cache_is_busy(const Cache *cache)
{
    return !LIST_EMPTY(&cache->all_flights) || runner_is_writing(cache->runners[SOURCE_SHARED]);
}

void cache_reload(Cache *cache)
{
    for (int tier = 0; tier < TIER_COUNT; tier++)
        runner_reload(cache->runners[tier]);
}

void cache_describe(Cache *cache, CoopJsonWriter *json)
{
    cJSON *list = coop_json_array(json, json->root, "tiers");
    cJSON *memory = coop_json_object(json, list, NULL);
    coop_json_string(json, memory, "name", source_names[SOURCE_MEMORY]);
    coop_json_bool(json, memory, "available", true);
    coop_json_number(json, memory, "limit_bytes", (double)cache->memory.limit);
    coop_json_number(json, memory, "bytes", (double)cache->memory.bytes);
    coop_json_number(json, memory, "records", (double)cache->memory.table.count);
    for (int tier = 0; tier < TIER_COUNT; tier++)
        runner_describe(cache->runners[tier], json, list);
}
