#include "server/cache/shared/redis_pool.h"

#include <pthread.h>
#include <stdio.h>

enum { MOST_IDLE = 64 };

struct RedisPool {
    Secrets *secrets;
    const RedisTls *tls; /* or NULL */
    unsigned database;

    pthread_mutex_t lock;             /* guards the rest */
    RedisConnection *idle[MOST_IDLE]; /* the longest idle first */
    size_t idle_count;
};

/* An error such as LOADING or BUSY is about the server, whatever the command was. */
static bool blames_command(const redisReply *reply)
{
    if (redis_is_error(reply, "ERR max number of clients"))
        return false;
    return reply->type != REDIS_REPLY_ERROR || redis_is_error(reply, "ERR") ||
           redis_is_error(reply, "WRONGPASS") || redis_is_error(reply, "NOPERM");
}

/* `what` stands for the server's own words, which may repeat the command and so the password. */
static bool expect_ok(RedisConnection *connection, const RedisCommand *command, const char *what,
                      uint64_t deadline_ms, CoopProblem *problem)
{
    AUTO_REPLY redisReply *reply = redis_connection_call(connection, command, deadline_ms, problem);
    if (!reply)
        return false;
    if (reply->type == REDIS_REPLY_STATUS)
        return true;
    if (blames_command(reply))
        return redis_fail(problem, redis_connection_address(connection), "it refused %s", what);
    return redis_fail_reply(problem, redis_connection_address(connection), reply);
}

static bool log_in(const RedisPool *pool, RedisConnection *connection, uint64_t deadline_ms,
                   CoopProblem *problem)
{
    Credentials given;
    secrets_copy_credentials(pool->secrets, &given);
    if (!given.user[0] && !given.password[0])
        return true;
    /* As for redis-cli, the one word of redis://WORD@HOST is the password. */
    RedisCommand auth = given.user[0] && given.password[0]
                            ? (RedisCommand){.words = {"AUTH", given.user, given.password}}
                            : (RedisCommand){.words = {"AUTH", given.user[0] ? given.user : given.password}};
    return expect_ok(connection, &auth, "the user or password", deadline_ms, problem);
}

static bool select_database(const RedisPool *pool, RedisConnection *connection, uint64_t deadline_ms,
                            CoopProblem *problem)
{
    if (pool->database == 0)
        return true;
    char number[16];
    snprintf(number, sizeof number, "%u", pool->database);
    RedisCommand select = {.words = {"SELECT", number}};
    return expect_ok(connection, &select, "the database number", deadline_ms, problem);
}

static RedisConnection *open_connection(const RedisPool *pool, const RedisAddress *address,
                                        uint64_t deadline_ms, CoopProblem *problem)
{
    AUTO_CONNECTION RedisConnection *connection =
        redis_connection_new(address, pool->tls, deadline_ms, problem);
    if (!connection || !log_in(pool, connection, deadline_ms, problem))
        return NULL;
    return select_database(pool, connection, deadline_ms, problem) ? TAKE(connection) : NULL;
}

static RedisConnection *remove_idle(RedisPool *pool, size_t index)
{
    RedisConnection *connection = pool->idle[index];
    for (pool->idle_count--; index < pool->idle_count; index++)
        pool->idle[index] = pool->idle[index + 1];
    return connection;
}

static RedisConnection *borrow(RedisPool *pool, const RedisAddress *address)
{
    RedisConnection *connection = NULL;
    pthread_mutex_lock(&pool->lock);
    for (size_t i = pool->idle_count; i-- > 0 && !connection;)
        if (redis_address_equal(redis_connection_address(pool->idle[i]), address))
            connection = remove_idle(pool, i);
    pthread_mutex_unlock(&pool->lock);
    return connection;
}

static void give_back(RedisPool *pool, RedisConnection *connection)
{
    pthread_mutex_lock(&pool->lock);
    AUTO_CONNECTION RedisConnection *oldest = pool->idle_count == MOST_IDLE ? remove_idle(pool, 0) : NULL;
    pool->idle[pool->idle_count++] = connection;
    pthread_mutex_unlock(&pool->lock);
}

/* After an error, a new connection may find another server behind the same name, or send a new password. */
static bool is_reusable(const RedisConnection *connection, const redisReply *reply)
{
    if (redis_connection_has_surplus(connection))
        return false;
    return reply->type != REDIS_REPLY_ERROR || redis_is_error(reply, "MOVED") || redis_is_error(reply, "ASK");
}

static redisReply *call_on(RedisConnection *connection, const RedisCommand *command, bool asking,
                           uint64_t deadline_ms, CoopProblem *problem)
{
    if (asking &&
        !expect_ok(connection, &(RedisCommand){.words = {"ASKING"}}, "ASKING", deadline_ms, problem))
        return NULL;
    return redis_connection_call(connection, command, deadline_ms, problem);
}

redisReply *redis_pool_call(RedisPool *pool, const RedisAddress *address, const RedisCommand *command,
                            bool asking, uint64_t deadline_ms, CoopProblem *problem)
{
    for (;;) {
        AUTO_CONNECTION RedisConnection *connection = borrow(pool, address);
        bool was_idle = connection;
        if (!was_idle)
            connection = open_connection(pool, address, deadline_ms, problem);
        if (!connection)
            return NULL;
        redisReply *reply = call_on(connection, command, asking, deadline_ms, problem);
        /* A server closes idle connections, and when it restarts; that is no fault. */
        if (!reply && was_idle && redis_connection_was_closed(connection))
            continue;
        if (reply && is_reusable(connection, reply))
            give_back(pool, TAKE(connection));
        return reply;
    }
}

RedisPool *redis_pool_new(Secrets *secrets, const RedisTls *tls, unsigned database)
{
    RedisPool *pool = malloc(sizeof *pool);
    if (!pool)
        return NULL;
    *pool =
        (RedisPool){.secrets = secrets, .tls = tls, .database = database, .lock = PTHREAD_MUTEX_INITIALIZER};
    return pool;
}

void redis_pool_free(RedisPool *pool)
{
    for (size_t i = 0; pool && i < pool->idle_count; i++)
        redis_connection_release(&pool->idle[i]);
    free(pool);
}
