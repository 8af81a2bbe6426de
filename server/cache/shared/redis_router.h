/* Sends each command to the server that has its key. A lone server needs no setting and neither does a
 * Cluster: its first MOVED makes the router fetch the map of slots.
 *
 * A server fails a command by silence, or by any error but a redirection: LOADING, MASTERDOWN, BUSY, READONLY
 * and MISCONF are only some of the ways to say "not here, not now". The command then goes to the next seed
 * or, in a Cluster, to whoever has its slot now. This ends when the choice falls on one that has failed. */
#pragma once

#include "server/cache/shared/redis_pool.h"

typedef struct RedisRouter RedisRouter;

/* The rest is for redis_pool_new. NULL without memory. */
RedisRouter *redis_router_new(const RedisSeeds *seeds, Secrets *secrets, const RedisTls *tls,
                              unsigned database);
void redis_router_free(RedisRouter *router);

/* A reply that is not an error, or NULL with the fault of each server that was tried. */
redisReply *redis_router_call(RedisRouter *router, const RedisCommand *command, uint64_t timeout_ms,
                              CoopProblem *problem);

/* The Cluster slot of a key that has no {hash tag}. */
unsigned redis_key_slot(const char *key);
