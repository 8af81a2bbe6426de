/* redis[s]://[USER:PASSWORD@]HOST[:PORT][,HOST[:PORT]...][/DATABASE][?prefix=NAME]
 *
 * A value is the string PREFIX:record:KEY. A lease is PREFIX:lease:KEY, which names its holder for operators.
 */
#include "server/cache/shared/store.h"

#include "server/cache/shared/redis_router.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_PREFIX = 100 };

typedef struct RedisStore {
    Store store;
    RedisTls *tls; /* or NULL */
    RedisRouter *router;
    uint64_t timeout_ms;
    char prefix[LONGEST_PREFIX + 1];
    char holder[HOST_NAME_MAX + 24];
} RedisStore;

typedef struct Word {
    char text[LONGEST_PREFIX + 16 + sizeof(CoopHex)];
} Word;

static RedisStore *redis_of(Store *store)
{
    return CONTAINER_OF(store, RedisStore, store);
}

static Word name_of(const RedisStore *redis, const char *kind, const CoopDigest *key)
{
    Word name;
    snprintf(name.text, sizeof name.text, "%s:%s:%s", redis->prefix, kind, coop_digest_hex(key).text);
    return name;
}

static Word decimal(uint64_t number)
{
    Word word;
    snprintf(word.text, sizeof word.text, "%" PRIu64, number);
    return word;
}

static StoreStatus unexpected(const RedisCommand *command, CoopProblem *problem)
{
    return store_fault(problem, "the answer to %s is of the wrong type", command->words[0]);
}

static StoreStatus redis_get(Store *store, const CoopDigest *key, CoopBytes *value, CoopProblem *problem)
{
    RedisStore *redis = redis_of(store);
    Word name = name_of(redis, "record", key);
    RedisCommand command = {.words = {"GET", name.text}};
    AUTO_REPLY redisReply *reply = redis_router_call(redis->router, &command, redis->timeout_ms, problem);
    if (!reply)
        return STORE_FAULT;
    if (reply->type != REDIS_REPLY_STRING)
        return reply->type == REDIS_REPLY_NIL ? STORE_ABSENT : unexpected(&command, problem);
    coop_bytes_append(value, reply->str, reply->len);
    return value->failed ? store_fault(problem, "out of memory") : STORE_DONE;
}

static StoreStatus redis_put(Store *store, const CoopDigest *key, const CoopBytes *value,
                             CoopProblem *problem)
{
    RedisStore *redis = redis_of(store);
    Word name = name_of(redis, "record", key), expiry = decimal(store->expiry_ms);
    RedisCommand command = {{"SET", name.text, value->data, store->expiry_ms ? "PX" : NULL, expiry.text},
                            value->size};
    AUTO_REPLY redisReply *reply =
        redis_router_call(redis->router, &command, redis->timeout_ms * UPLOAD_TIMEOUTS, problem);
    if (!reply)
        return STORE_FAULT;
    return reply->type == REDIS_REPLY_STATUS ? STORE_DONE : unexpected(&command, problem);
}

static StoreStatus redis_lease(Store *store, const CoopDigest *key, LeaseAction action, CoopProblem *problem)
{
    RedisStore *redis = redis_of(store);
    Word name = name_of(redis, "lease", key), life = decimal(LEASE_LIFE_MS);
    const RedisCommand commands[] = {
        [LEASE_TAKE] = {.words = {"SET", name.text, redis->holder, "NX", "PX", life.text}},
        [LEASE_CHECK] = {.words = {"GET", name.text}},
        [LEASE_RENEW] = {.words = {"PEXPIRE", name.text, life.text}},
        [LEASE_RELEASE] = {.words = {"DEL", name.text}},
    };
    AUTO_REPLY redisReply *reply =
        redis_router_call(redis->router, &commands[action], redis->timeout_ms, problem);
    if (!reply)
        return STORE_FAULT;
    bool leased = (action == LEASE_TAKE && reply->type == REDIS_REPLY_NIL) ||
                  (action == LEASE_CHECK && reply->type == REDIS_REPLY_STRING);
    return leased ? STORE_LEASED : STORE_DONE;
}

static void redis_free(Store *store)
{
    redis_router_free(redis_of(store)->router);
    redis_tls_free(redis_of(store)->tls);
    free(redis_of(store));
}

static bool parse_seeds(const char *hosts, RedisSeeds *seeds, CoopProblem *problem)
{
    AUTO_FREE char *copy = strdup(hosts);
    if (!copy)
        return coop_fail_memory(problem);
    char *position = NULL;
    for (char *host = strtok_r(copy, ", ", &position); host; host = strtok_r(NULL, ", ", &position)) {
        if (seeds->count == MOST_REDIS_SEEDS)
            return refuse_url(problem, "name at most %d hosts; a Cluster tells the rest", MOST_REDIS_SEEDS);
        RedisAddress *address = &seeds->addresses[seeds->count++];
        if (!redis_address_parse(host, address) || !address->host[0])
            return refuse_url(problem, "host %zu is not HOST or HOST:PORT with a port from 1 to 65535",
                              seeds->count);
    }
    if (seeds->count == 0)
        return refuse_url(problem, "expected a host, as in redis://HOST:6379");
    return true;
}

static bool parse_database(const char *path, unsigned *database, CoopProblem *problem)
{
    const char *digits = path + (path[0] == '/');
    if (digits[strspn(digits, "0123456789")] || strlen(digits) > 9)
        return refuse_url(problem, "the path of redis:// is a database number; for a name, use ?prefix=NAME");
    *database = (unsigned)strtoul(digits, NULL, 10);
    return true;
}

static bool open_store(const StoreSettings *settings, bool with_tls, Store **store, CoopProblem *problem)
{
    const StoreUrl *url = settings->url;
    RedisSeeds seeds = {0};
    unsigned database = 0;
    AUTO_FREE char *prefix = NULL;
    if (!parse_seeds(url->host, &seeds, problem) || !parse_database(url->path, &database, problem) ||
        !store_url_options(url, (const char *[]){"prefix", NULL}, &prefix, problem))
        return false;
    /* Braces would be a hash tag, which puts every record on one server. */
    if (prefix && (!prefix[0] || strlen(prefix) > LONGEST_PREFIX || strpbrk(prefix, "{}")))
        return refuse_url(problem, "prefix must have 1 to %d characters, and no braces", LONGEST_PREFIX);

    RedisStore *redis = malloc(sizeof *redis);
    if (!redis)
        return coop_fail_memory(problem);
    *redis = (RedisStore){
        .store = {redis_get, redis_put, redis_lease, redis_free, settings->config->expiry_ms},
        .timeout_ms = settings->config->timeout_ms,
    };
    *store = &redis->store;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    snprintf(redis->holder, sizeof redis->holder, "%s:%d", host, getpid());
    snprintf(redis->prefix, sizeof redis->prefix, "%s", prefix ? prefix : "coopd");

    if (with_tls) {
        redis->tls = redis_tls_new(url->scheme, &seeds, problem);
        if (!redis->tls)
            return false;
    }
    redis->router = redis_router_new(&seeds, settings->secrets, redis->tls, database);
    if (!redis->router)
        return coop_fail_memory(problem);
    return true;
}

bool redis_store_open(const StoreSettings *settings, Store **store, CoopProblem *problem)
{
    return open_store(settings, false, store, problem);
}

bool redis_tls_store_open(const StoreSettings *settings, Store **store, CoopProblem *problem)
{
    return open_store(settings, true, store, problem);
}
