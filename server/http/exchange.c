/* libmicrohttpd calls on_request once for the headers, once for each piece of the body, and once at its end.
 * If the answer is not at hand by then, it calls again, and the connection is suspended until it is.
 * Suspended any sooner, the connection would resume with a read, and lose its reply if the client had
 * finished sending. */
#include "server/http/exchange.h"

#include <stdio.h>
#include <string.h>

/* For all requests together. Beyond it only small ones are taken, so that hits go on. */
enum { BODY_BUDGET = 2 * COOP_LINK_MAX_BODY, SMALL_BODY = 16 << 10 };

typedef struct Exchange {
    Site *site;
    Connection *connection;
    const Route *route; /* NULL for an unknown path */
    Representation representation;
    CoopDigest key;
    bool stores;
    CoopBytes body;
    size_t budgeted;
    uint64_t started_ns;
    Call *call; /* while the answer is awaited */
    bool decided;
    Reply reply;
} Exchange;

static const char *header(const Exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection->http, MHD_HEADER_KIND, name);
}

static void decide(Exchange *exchange, Reply reply)
{
    exchange->reply = reply;
    exchange->decided = true;
    coop_bytes_clear(&exchange->body);
    exchange->site->buffered_bytes -= exchange->budgeted;
    exchange->budgeted = 0;
    exchange->call = NULL;
    connection_resume(exchange->connection);
}

/* The representations of a key differ, and so must their tags. */
static void add_validators(Exchange *exchange, Reply *reply)
{
    static const char *const suffixes[] = {"", ".payload", ".record"};
    char tag[96];
    snprintf(tag, sizeof tag, "\"%s%s\"", coop_digest_hex(&exchange->key).text,
             suffixes[exchange->representation]);
    const char *known = header(exchange, MHD_HTTP_HEADER_IF_NONE_MATCH);
    if (known && (strstr(known, tag) || strcmp(known, "*") == 0))
        reply->status = MHD_HTTP_NOT_MODIFIED;
    reply_add_header(reply, MHD_HTTP_HEADER_ETAG, tag);
    reply_add_header(reply, MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ACCEPT);
    reply_add_header(reply, MHD_HTTP_HEADER_CACHE_CONTROL, "max-age=31536000, immutable");
}

static void on_answered(void *context, const Answer *answer)
{
    Exchange *exchange = context;
    if (!answer->record) {
        decide(exchange, answer->json ? reply_text(answer->is_claim ? MHD_HTTP_ACCEPTED : MHD_HTTP_OK,
                                                   JSON_MEDIA_TYPE, answer->json)
                                      : reply_problem(answer->problem));
        return;
    }
    if (exchange->route->kind == CALL_FETCH_SHARED) {
        decide(exchange, reply_record(answer, exchange->connection));
        return;
    }
    double seconds = (double)(uv_hrtime() - exchange->started_ns) / 1e9;
    metrics_count_answer(exchange->site->service->metrics, answer->source, seconds);
    Reply reply = reply_artifact(answer, exchange->representation, exchange->connection, seconds);
    if (exchange->route->kind == CALL_ARTIFACT)
        add_validators(exchange, &reply);
    decide(exchange, reply);
}

void exchange_interrupt(Connection *connection, const CoopProblem *problem)
{
    Exchange *exchange = connection->exchange;
    if (!exchange || !exchange->call)
        return;
    call_cancel(exchange->call);
    decide(exchange, problem ? reply_problem(problem) : (Reply){0});
}

static void on_hung_up(Connection *connection)
{
    exchange_interrupt(connection, NULL);
}

static bool check_size(const Exchange *exchange, uint64_t size, CoopProblem *problem)
{
    size_t limit = exchange->route->body_limit;
    if (size > limit)
        return coop_fail(problem, COOP_CODE_TOO_LARGE, "a request to %s may have %zu MiB at most",
                         exchange->route->path, limit >> 20);
    if (size <= SMALL_BODY || exchange->site->buffered_bytes - exchange->budgeted + size <= BODY_BUDGET)
        return true;
    return coop_fail(problem, COOP_CODE_BUSY, "too many large requests are under way; try again shortly");
}

/* Only real codings, since some clients put a character set in this header. */
static bool check_encoding(const Exchange *exchange, CoopProblem *problem)
{
    static const char *const codings[] = {"gzip", "deflate", "compress", "zstd", "br"};
    static const char *const names[] = {MHD_HTTP_HEADER_CONTENT_ENCODING, MHD_HTTP_HEADER_TRANSFER_ENCODING};
    for (size_t name = 0; strcmp(exchange->route->method, "POST") == 0 && name < COUNT_OF(names); name++) {
        const char *value = header(exchange, names[name]);
        for (size_t i = 0; value && i < COUNT_OF(codings); i++)
            if (strcasestr(value, codings[i]))
                return coop_fail(problem, COOP_CODE_UNSUPPORTED_ENCODING,
                                 "%s: coopd does not decode %s; send the JSON as it is", names[name],
                                 codings[i]);
    }
    return true;
}

static enum MHD_Result add_if_accept(void *accept, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    if (value && strcasecmp(name, MHD_HTTP_HEADER_ACCEPT) == 0)
        accept_add(accept, value);
    return MHD_YES;
}

static bool check_target(Exchange *exchange, const char *path, CoopProblem *problem)
{
    const Route *route = exchange->route;
    const char *key = path + strlen(route->path);
    if (route_takes_key(route) && !coop_digest_parse(key, strlen(key), &exchange->key))
        return coop_fail(problem, COOP_CODE_NOT_FOUND, "a key has 64 hex digits, as in the Coop-Key header");
    const char *store =
        MHD_lookup_connection_value(exchange->connection->http, MHD_GET_ARGUMENT_KIND, "store");
    if (store && strcmp(store, "true") != 0 && strcmp(store, "false") != 0)
        return coop_fail(problem, COOP_CODE_INVALID_VALUE, "?store= must be true or false");
    exchange->stores = store && strcmp(store, "true") == 0;
    Accept accept = {0};
    if (route->sends_artifact)
        MHD_get_connection_values(exchange->connection->http, MHD_HEADER_KIND, add_if_accept, &accept);
    exchange->representation = accept_choose(&accept);
    if (exchange->representation != AS_NOTHING_ACCEPTABLE)
        return true;
    return coop_fail(problem, COOP_CODE_NOT_ACCEPTABLE,
                     "Accept must allow " JSON_MEDIA_TYPE
                     ", application/octet-stream or " COOP_RECORD_MEDIA_TYPE);
}

/* Returns whether to reply at once, which ends the connection, rather than read a body that is not wanted. */
static bool take_headers(Exchange *exchange, const RequestTarget *target, const char *method)
{
    const char *length = header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t size = length ? strtoull(length, NULL, 10) : 0;
    CoopProblem problem = {0};
    if (route_admit(exchange->route, exchange->site, exchange->connection->http,
                    &exchange->connection->caller, method, target, &problem) &&
        check_size(exchange, size, &problem) && check_encoding(exchange, &problem) &&
        check_target(exchange, target->path, &problem))
        return false;
    Reply reply = reply_problem(&problem);
    if (problem.code == COOP_CODE_METHOD_NOT_ALLOWED)
        reply_add_header(&reply, MHD_HTTP_HEADER_ALLOW, route_methods(exchange->route));
    decide(exchange, reply);
    return exchange->connection->unread_body =
               size > SMALL_BODY || header(exchange, MHD_HTTP_HEADER_TRANSFER_ENCODING);
}

/* No reply can be sent in the middle of a body, so what follows a refusal is read and dropped. */
static void take_body(Exchange *exchange, const char *piece, size_t size)
{
    CoopProblem problem = {0};
    if (exchange->decided)
        return;
    if (check_size(exchange, exchange->body.size + size, &problem)) {
        coop_bytes_append(&exchange->body, piece, size);
        connection_progress(exchange->connection, size);
        exchange->budgeted += size;
        exchange->site->buffered_bytes += size;
        if (!exchange->body.failed)
            return;
        coop_fail_memory(&problem);
    }
    decide(exchange, reply_problem(&problem));
}

static void dispatch(Exchange *exchange)
{
    if (exchange->site->closed) {
        decide(exchange, (Reply){0});
        return;
    }
    if (exchange->route->respond) {
        decide(exchange, exchange->route->respond(exchange->site));
        return;
    }
    Connection *connection = exchange->connection;
    Question question = {
        exchange->route->kind, connection->caller,           exchange->key, on_answered, exchange,
        exchange->stores,      .holder = &connection->holder};
    if (question.kind == CALL_KERNEL)
        question.writer = route_writer(connection->http, &connection->caller);
    exchange->call = call_start(&exchange->site->service->calls, &question, &exchange->body);
}

static enum MHD_Result send_reply(Exchange *exchange)
{
    Reply *reply = &exchange->reply;
    if (exchange->site->draining)
        reply_add_header(reply, MHD_HTTP_HEADER_CONNECTION, "close");
    if (!reply->response)
        return MHD_NO;
    metrics_count_request(exchange->site->service->metrics, exchange->route ? exchange->route->path : "other",
                          reply->status);
    return MHD_queue_response(exchange->connection->http, reply->status, reply->response);
}

static Exchange *begin(Site *site, struct MHD_Connection *http, const char *path, const char *method)
{
    Connection *connection =
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    Exchange *exchange = connection ? malloc(sizeof *exchange) : NULL;
    if (!exchange)
        return NULL;
    *exchange = (Exchange){site, connection, route_find(path, method), .started_ns = uv_hrtime()};
    connection->exchange = exchange;
    connection_expect(connection);
    site->exchanges++;
    return exchange;
}

enum MHD_Result exchange_on_request(void *site, struct MHD_Connection *http, const char *path,
                                    const char *method, const char *version, const char *upload,
                                    size_t *upload_size, void **state)
{
    (void)version;
    Exchange *exchange = *state;
    if (!exchange) {
        RequestTarget target = request_target(path);
        if (!(*state = exchange = begin(site, http, target.path, method)))
            return MHD_NO;
        return take_headers(exchange, &target, method) ? send_reply(exchange) : MHD_YES;
    }
    if (*upload_size > 0) {
        take_body(exchange, upload, *upload_size);
        *upload_size = 0;
        return MHD_YES;
    }
    if (exchange->call)
        connection_suspend(exchange->connection, on_hung_up);
    else if (!exchange->decided)
        dispatch(exchange);
    return exchange->decided ? send_reply(exchange) : MHD_YES;
}

void exchange_on_completed(void *site, struct MHD_Connection *http, void **state,
                           enum MHD_RequestTerminationCode reason)
{
    (void)site;
    (void)http;
    (void)reason;
    AUTO_FREE Exchange *exchange = TAKE(*state);
    if (!exchange)
        return;
    call_cancel(exchange->call);
    if (exchange->reply.response)
        MHD_destroy_response(exchange->reply.response);
    coop_bytes_clear(&exchange->body);
    exchange->site->buffered_bytes -= exchange->budgeted;
    exchange->site->exchanges--;
    if (exchange->route && !exchange->route->monitor)
        exchange->site->used_ms = uv_now(exchange->site->service->loop);
    exchange->connection->exchange = NULL;
    connection_expect(exchange->connection);
}
