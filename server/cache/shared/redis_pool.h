/* Connections to Valkey or Redis servers, logged in and kept open between commands. */
#pragma once

#include "server/cache/shared/redis_connection.h"
#include "server/cache/shared/secrets.h"

typedef struct RedisPool RedisPool;

/* `secrets` and `tls`, which may be NULL, must outlive the pool. NULL without memory. */
RedisPool *redis_pool_new(Secrets *secrets, const RedisTls *tls, unsigned database);
void redis_pool_free(RedisPool *pool);

/* The server's reply, which may be an error, or NULL if none came by the deadline. `asking` sends ASKING
 * first. */
redisReply *redis_pool_call(RedisPool *pool, const RedisAddress *address, const RedisCommand *command,
                            bool asking, uint64_t deadline_ms, CoopProblem *problem);
