/* One connection to a Valkey or Redis server, for one thread at a time. Calls block until their deadline at
 * most, however slowly the server sends. With TLS, the process must ignore SIGPIPE. */
#pragma once

#include "server/cache/shared/redis_tls.h"

enum { MOST_REDIS_WORDS = 6 };

typedef struct RedisCommand {
    const char *words[MOST_REDIS_WORDS + 1]; /* ends with NULL; the second is the key */
    size_t value_size;                       /* of the third, if that is binary */
} RedisCommand;

typedef struct RedisConnection RedisConnection;

#define AUTO_CONNECTION AUTO(redis_connection_release)
#define AUTO_REPLY AUTO(redis_reply_release)
void redis_connection_release(RedisConnection **connection);
void redis_reply_release(redisReply **reply);

/* `tls` is NULL for a plain connection. */
RedisConnection *redis_connection_new(const RedisAddress *address, const RedisTls *tls, uint64_t deadline_ms,
                                      CoopProblem *problem);

/* The server's reply, which may be an error. After NULL the connection is useless. */
redisReply *redis_connection_call(RedisConnection *connection, const RedisCommand *command,
                                  uint64_t deadline_ms, CoopProblem *problem);

const RedisAddress *redis_connection_address(const RedisConnection *connection);
/* Whether the last call failed because the server had hung up. */
bool redis_connection_was_closed(const RedisConnection *connection);
/* Whether bytes followed the last reply. They would be taken for the next one. */
bool redis_connection_has_surplus(const RedisConnection *connection);

/* Whether `reply` is an error that begins with the whole words `start`. */
bool redis_is_error(const redisReply *reply, const char *start);
/* As redis_fail, for a reply that is an error. */
bool redis_fail_reply(CoopProblem *problem, const RedisAddress *address, const redisReply *reply);
