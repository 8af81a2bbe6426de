#include "server/cache/shared/redis_router.h"

#include "proto/bytes.h"
#include "server/cache/shared/clock.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { SLOT_COUNT = 16384, MOST_REDIRECTIONS = 5 };

typedef struct SlotRange {
    long long first, last;
    RedisAddress primary;
} SlotRange;

struct RedisRouter {
    RedisPool *pool;
    RedisSeeds seeds;

    pthread_mutex_t lock; /* guards the rest */
    size_t seed;          /* the one that is asked for a key that the map lacks */
    SlotRange *ranges;    /* none until a server turns out to be part of a Cluster */
    size_t range_count;
    /* A server that has failed is not asked again until another has said who has its slots now. */
    bool map_is_stale;
    RedisAddress last_failed;
    size_t next_map_source; /* counts through the servers that could say so */
};

/* The servers that have failed one command. */
typedef struct Failures {
    RedisAddress servers[MOST_REDIS_SEEDS + MOST_REDIRECTIONS];
    size_t count;
    CoopBytes causes;
} Failures;

/* CRC-16/XMODEM, as the Cluster specification has it. */
unsigned redis_key_slot(const char *key)
{
    uint16_t crc = 0;
    for (; *key; key++) {
        crc ^= (uint16_t)((unsigned char)*key << 8);
        for (int bit = 0; bit < 8; bit++)
            crc = (uint16_t)(crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1);
    }
    return crc % SLOT_COUNT;
}

static const redisReply *element(const redisReply *array, size_t index, int type)
{
    bool present = array && array->type == REDIS_REPLY_ARRAY && index < array->elements;
    return present && array->element[index]->type == type ? array->element[index] : NULL;
}

/* An entry of CLUSTER SLOTS is [first, last, [host, port, ...], replicas...]. No host means the sender's. */
static bool read_range(const redisReply *entry, const RedisAddress *sender, SlotRange *range)
{
    const redisReply *first = element(entry, 0, REDIS_REPLY_INTEGER);
    const redisReply *last = element(entry, 1, REDIS_REPLY_INTEGER);
    const redisReply *primary = element(entry, 2, REDIS_REPLY_ARRAY);
    const redisReply *host = element(primary, 0, REDIS_REPLY_STRING);
    const redisReply *port = element(primary, 1, REDIS_REPLY_INTEGER);
    if (!first || !last || !port || port->integer < 1 || port->integer > UINT16_MAX)
        return false;
    *range = (SlotRange){first->integer, last->integer, {.port = (int)port->integer}};
    snprintf(range->primary.host, sizeof range->primary.host, "%s",
             host && host->len ? host->str : sender->host);
    return true;
}

/* If this fails, the old map and the redirections still lead to each key. */
static void fetch_map(RedisRouter *router, const RedisAddress *from, uint64_t deadline_ms)
{
    AUTO_PROBLEM CoopProblem ignored = {0};
    RedisCommand command = {.words = {"CLUSTER", "SLOTS"}};
    AUTO_REPLY redisReply *reply =
        redis_pool_call(router->pool, from, &command, false, deadline_ms, &ignored);
    if (!element(reply, 0, REDIS_REPLY_ARRAY) || reply->elements > SLOT_COUNT)
        return;
    AUTO_FREE SlotRange *ranges = calloc(reply->elements, sizeof *ranges);
    for (size_t i = 0; i < reply->elements; i++)
        if (!ranges || !read_range(reply->element[i], from, &ranges[i]))
            return;

    pthread_mutex_lock(&router->lock);
    free(router->ranges);
    router->ranges = TAKE(ranges);
    router->range_count = reply->elements;
    router->map_is_stale = false;
    pthread_mutex_unlock(&router->lock);
}

static bool has_failed(const Failures *failures, const RedisAddress *address)
{
    for (size_t i = 0; i < failures->count; i++)
        if (redis_address_equal(&failures->servers[i], address))
            return true;
    return false;
}

/* From the map, or else the first seed from the current one on that has not failed this command. */
static RedisAddress owner_of(RedisRouter *router, unsigned slot, const Failures *failures)
{
    const RedisSeeds *seeds = &router->seeds;
    pthread_mutex_lock(&router->lock);
    RedisAddress owner = seeds->addresses[router->seed];
    for (size_t i = 1; i < seeds->count && has_failed(failures, &owner); i++)
        owner = seeds->addresses[(router->seed + i) % seeds->count];
    for (size_t i = 0; i < router->range_count; i++)
        if (router->ranges[i].first <= slot && slot <= router->ranges[i].last)
            owner = router->ranges[i].primary;
    pthread_mutex_unlock(&router->lock);
    return owner;
}

/* Steers later commands away from a server that has failed. */
static void avoid(RedisRouter *router, const RedisAddress *address)
{
    pthread_mutex_lock(&router->lock);
    router->map_is_stale = router->range_count > 0;
    router->last_failed = *address;
    if (redis_address_equal(address, &router->seeds.addresses[router->seed]))
        router->seed = (router->seed + 1) % router->seeds.count;
    pthread_mutex_unlock(&router->lock);
}

/* If `owner` has failed since the map was fetched, picks another server to fetch it from, a different one
 * each time. The seeds take their turn too, since their names may be all that is left after every server has
 * moved.
 */
static bool pick_map_source(RedisRouter *router, const RedisAddress *owner, RedisAddress *source)
{
    bool picked = false;
    pthread_mutex_lock(&router->lock);
    size_t count = router->range_count + router->seeds.count;
    bool wanted = router->map_is_stale && redis_address_equal(owner, &router->last_failed);
    for (size_t tried = 0; wanted && !picked && tried < count; tried++) {
        size_t i = router->next_map_source++ % count;
        *source = i < router->range_count ? router->ranges[i].primary
                                          : router->seeds.addresses[i - router->range_count];
        picked = !redis_address_equal(source, owner);
    }
    pthread_mutex_unlock(&router->lock);
    return picked;
}

static RedisAddress route(RedisRouter *router, unsigned slot, const Failures *failures, uint64_t deadline_ms)
{
    RedisAddress owner = owner_of(router, slot, failures), source;
    if (!pick_map_source(router, &owner, &source))
        return owner;
    /* Half of the time that is left, so that the owner can still be asked if this server is silent. */
    fetch_map(router, &source, (monotonic_ms() + deadline_ms) / 2);
    return owner_of(router, slot, failures);
}

/* "MOVED 3999 host:6381" or "ASK ...". No host means the sender's. */
static bool follow(const redisReply *redirection, RedisAddress *address)
{
    const char *space = strrchr(redirection->str, ' ');
    RedisAddress target;
    if (!space || !redis_address_parse(space + 1, &target))
        return false;
    if (target.host[0])
        *address = target;
    address->port = target.port;
    return true;
}

/* Leaves `*address` at the server that answered, or that failed. */
static redisReply *call_and_follow(RedisRouter *router, RedisAddress *address, const RedisCommand *command,
                                   uint64_t deadline_ms, CoopProblem *problem)
{
    bool asking = false;
    for (int redirections = 0;; redirections++) {
        AUTO_REPLY redisReply *reply =
            redis_pool_call(router->pool, address, command, asking, deadline_ms, problem);
        if (!reply || reply->type != REDIS_REPLY_ERROR)
            return TAKE(reply);
        asking = redis_is_error(reply, "ASK");
        bool redirected = asking || redis_is_error(reply, "MOVED");
        if (!redirected || redirections == MOST_REDIRECTIONS || !follow(reply, address)) {
            redis_fail_reply(problem, address, reply);
            return NULL;
        }
        if (!asking)
            fetch_map(router, address, deadline_ms);
    }
}

static void failures_clear(Failures *failures)
{
    coop_bytes_clear(&failures->causes);
}

redisReply *redis_router_call(RedisRouter *router, const RedisCommand *command, uint64_t timeout_ms,
                              CoopProblem *problem)
{
    uint64_t deadline_ms = monotonic_ms() + timeout_ms;
    unsigned slot = redis_key_slot(command->words[1]);
    AUTO(failures_clear) Failures failures = {0};
    while (failures.count < COUNT_OF(failures.servers)) {
        RedisAddress address = route(router, slot, &failures, deadline_ms);
        if (has_failed(&failures, &address))
            break;
        AUTO_PROBLEM CoopProblem fault = {0};
        redisReply *reply = call_and_follow(router, &address, command, deadline_ms, &fault);
        if (reply)
            return reply;
        /* A redirection has led back to it. */
        if (has_failed(&failures, &address))
            break;
        coop_bytes_printf(&failures.causes, "%s%s", failures.count > 0 ? ". " : "", fault.detail);
        failures.servers[failures.count++] = address;
        avoid(router, &address);
        /* With too little time, a healthy server would seem to fail too. */
        if (monotonic_ms() + timeout_ms / 8 >= deadline_ms)
            break;
    }
    if (failures.causes.failed)
        coop_fail_memory(problem);
    else
        coop_fail(problem, COOP_CODE_INTERNAL, "%s", coop_bytes_text(&failures.causes));
    return NULL;
}

RedisRouter *redis_router_new(const RedisSeeds *seeds, Secrets *secrets, const RedisTls *tls,
                              unsigned database)
{
    AUTO_FREE RedisRouter *router = malloc(sizeof *router);
    if (!router)
        return NULL;
    *router = (RedisRouter){
        .pool = redis_pool_new(secrets, tls, database),
        .seeds = *seeds,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    return router->pool ? TAKE(router) : NULL;
}

void redis_router_free(RedisRouter *router)
{
    if (!router)
        return;
    redis_pool_free(router->pool);
    free(router->ranges);
    free(router);
}
