#include "server/cache/shared/redis_connection.h"

#include "server/cache/shared/clock.h"
#include "server/cache/shared/seal.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <string.h>

enum { MOST_ELEMENTS = 1 << 18, LARGEST_REPLY = LARGEST_VALUE + 64, LONGEST_CODE = 16 };

#if HIREDIS_MAJOR == 0
typedef int ElementCount;
#else
typedef size_t ElementCount;
#endif

struct RedisConnection {
    redisContext *context; /* does not block, since a socket's own timeout starts again with every byte */
    SSL *ssl;              /* the context's, or NULL */
    RedisAddress address;
    bool has_answered;

    /* hiredis allocates whatever length an array claims, so its constructor is wrapped. */
    redisReplyObjectFunctions constructors;
    void *(*create_array)(const redisReadTask *task, ElementCount count);
    size_t elements_left; /* in the reply being read */
};

void redis_connection_release(RedisConnection **connection)
{
    if (*connection)
        redisFree((*connection)->context);
    free(TAKE(*connection));
}

void redis_reply_release(redisReply **reply)
{
    if (*reply)
        freeReplyObject(TAKE(*reply));
}

static void *create_bounded_array(const redisReadTask *task, ElementCount count)
{
    RedisConnection *connection = task->privdata;
    if ((size_t)count > connection->elements_left)
        return NULL;
    connection->elements_left -= (size_t)count;
    return connection->create_array(task, count);
}

/* Connects as a blocking client, for which hiredis goes on to a name's next address if one refuses. */
static bool dial(RedisConnection *connection, uint64_t deadline_ms, CoopProblem *problem)
{
    const RedisAddress *address = &connection->address;
    int left = milliseconds_until(deadline_ms);
    if (left == 0)
        return redis_fail(problem, address, "no answer in time");
    redisContext *context = redisConnectWithTimeout(address->host, address->port,
                                                    (struct timeval){left / 1000, left % 1000 * 1000});
    if (!context)
        return coop_fail_memory(problem);
    connection->context = context;
    if (context->err)
        return redis_fail(problem, address, "%s", context->errstr);
    fcntl(context->fd, F_SETFD, FD_CLOEXEC);
    fcntl(context->fd, F_SETFL, O_NONBLOCK);
    context->flags &= ~REDIS_BLOCK;

    connection->constructors = *context->reader->fn;
    connection->create_array = connection->constructors.createArray;
    connection->constructors.createArray = create_bounded_array;
    context->reader->fn = &connection->constructors;
    context->reader->privdata = connection;
    return true;
}

RedisConnection *redis_connection_new(const RedisAddress *address, const RedisTls *tls, uint64_t deadline_ms,
                                      CoopProblem *problem)
{
    AUTO_CONNECTION RedisConnection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        coop_fail_memory(problem);
        return NULL;
    }
    connection->address = *address;
    if (!dial(connection, deadline_ms, problem))
        return NULL;
    if (!tls)
        return TAKE(connection);
    connection->ssl = redis_tls_start(tls, connection->context, address, deadline_ms, problem);
    return connection->ssl ? TAKE(connection) : NULL;
}

bool redis_connection_was_closed(const RedisConnection *connection)
{
    return connection->context->err == REDIS_ERR_EOF || connection->context->err == REDIS_ERR_IO;
}

/* After hiredis has failed. */
static bool fail_transfer(const RedisConnection *connection, CoopProblem *problem)
{
    const char *tls_failure = connection->ssl ? redis_tls_failure(connection->ssl) : NULL;
    if (tls_failure)
        return redis_fail(problem, &connection->address, "TLS failed: %s", tls_failure);
    bool may_want_tls = !connection->ssl && !connection->has_answered;
    return redis_fail(problem, &connection->address, "%s%s", connection->context->errstr,
                      may_want_tls ? "; a server with TLS takes rediss://" : "");
}

static bool send_command(RedisConnection *connection, const RedisCommand *command, uint64_t deadline_ms,
                         CoopProblem *problem)
{
    redisContext *context = connection->context;
    size_t sizes[MOST_REDIS_WORDS];
    int count = 0;
    for (; command->words[count]; count++)
        sizes[count] =
            count == 2 && command->value_size ? command->value_size : strlen(command->words[count]);
    if (redisAppendCommandArgv(context, count, (const char **)command->words, sizes) != REDIS_OK)
        return coop_fail_memory(problem);

    for (int sent = 0; !sent;) {
        if (!wait_for_socket(context->fd, POLLOUT, deadline_ms))
            return redis_fail(problem, &connection->address, "no answer in time");
        if (redisBufferWrite(context, &sent) != REDIS_OK)
            return fail_transfer(connection, problem);
    }
    return true;
}

/* Not redisGetReply, whose buffer has no limit. */
static bool receive_reply(RedisConnection *connection, void **reply, uint64_t deadline_ms,
                          CoopProblem *problem)
{
    redisContext *context = connection->context;
    connection->elements_left = MOST_ELEMENTS;
    for (size_t received = 0; !*reply;) {
        if (received > LARGEST_REPLY)
            return redis_fail(problem, &connection->address, "the reply is larger than any record");
        /* OpenSSL may hold bytes that it has already taken from the socket. */
        bool buffered = connection->ssl && SSL_pending(connection->ssl) > 0;
        if (!buffered && !wait_for_socket(context->fd, POLLIN, deadline_ms))
            return redis_fail(problem, &connection->address, "no answer in time");
        size_t before = context->reader->len;
        if (redisBufferRead(context) != REDIS_OK)
            return fail_transfer(connection, problem);
        received += context->reader->len - before;
        if (redisGetReplyFromReader(context, reply) != REDIS_OK)
            return fail_transfer(connection, problem);
    }
    return true;
}

redisReply *redis_connection_call(RedisConnection *connection, const RedisCommand *command,
                                  uint64_t deadline_ms, CoopProblem *problem)
{
    /* OpenSSL keeps errors by thread, and would take another connection's for this one's. */
    if (connection->ssl)
        ERR_clear_error();
    void *reply = NULL;
    if (!send_command(connection, command, deadline_ms, problem))
        return NULL;
    if (!receive_reply(connection, &reply, deadline_ms, problem))
        return NULL;
    connection->has_answered = true;
    return reply;
}

const RedisAddress *redis_connection_address(const RedisConnection *connection)
{
    return &connection->address;
}

bool redis_connection_has_surplus(const RedisConnection *connection)
{
    return connection->context->reader->pos != connection->context->reader->len;
}

bool redis_is_error(const redisReply *reply, const char *start)
{
    size_t length = strlen(start);
    return reply->type == REDIS_REPLY_ERROR && strncmp(reply->str, start, length) == 0 &&
           (reply->str[length] == ' ' || !reply->str[length]);
}

/* A server that knows the password could repeat it, so only the code is quoted. */
bool redis_fail_reply(CoopProblem *problem, const RedisAddress *address, const redisReply *reply)
{
    if (redis_is_error(reply, "ERR max number of clients"))
        return redis_fail(problem, address, "it has too many clients; raise its maxclients");
    int length = (int)strspn(reply->str, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    const char *hint = redis_is_error(reply, "NOAUTH") ? "; set a password in --shared-credentials-file" : "";
    return redis_fail(problem, address, "it answered with the error %.*s%s",
                      length < LONGEST_CODE ? length : LONGEST_CODE, reply->str, hint);
}
