/* Where a Valkey or Redis server is. */
#pragma once

#include "proto/problem.h"

enum { MOST_REDIS_SEEDS = 16 };

typedef struct RedisAddress {
    char host[256];
    int port;
} RedisAddress;

/* The servers that the URL names. A Cluster tells of its others. */
typedef struct RedisSeeds {
    RedisAddress addresses[MOST_REDIS_SEEDS];
    size_t count; /* at least 1 */
} RedisSeeds;

/* HOST, HOST:PORT, [IPV6]:PORT, or IPV6:PORT as a redirection has it. The host may be empty. */
bool redis_address_parse(const char *text, RedisAddress *address);
bool redis_address_equal(const RedisAddress *a, const RedisAddress *b);

/* As coop_fail, with a detail that begins "HOST:PORT: ". */
bool redis_fail(CoopProblem *problem, const RedisAddress *address, const char *format, ...) PRINTF_LIKE(3);
