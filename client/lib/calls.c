/* The public calls: each is a route, and what to do with its answer. */
#include "client/lib/client.h"
#include "client/lib/lifecycle.h"
#include "client/lib/process.h"

#include <stdio.h>
#include <string.h>

const char *coop_version(void)
{
    return COOP_RELEASE;
}

CoopError *client_call_for_artifact(CoopClient *client, const Call *call, CoopArtifact **artifact)
{
    if (!artifact)
        return error_argument("the call needs a place for the artifact");
    AUTO_ANSWER Answer answer = {0};
    CoopError *error = client_call(client, call, &answer);
    if (!error)
        *artifact = TAKE(answer.artifact);
    return error;
}

const Call client_routes[] = {
    [COOP_ROUTE_COMPILE] = {"/v1/compile", .kind = REPLY_RECORD},
    [COOP_ROUTE_PLAN] = {"/v1/plan", .kind = REPLY_PLAN},
    [COOP_ROUTE_LINK] = {"/v1/link", .kind = REPLY_RECORD},
};

CoopError *client_post(CoopClient *client, Call call, const CoopRequest *request, CoopArtifact **artifact)
{
    AUTO_FREE char *body = NULL;
    CoopError *error = request_print(request, &body);
    call.body = body;
    if (error || (error = client_call_for_artifact(client, &call, artifact)))
        return error;
    trace_note(&client->trace, request, coop_artifact_info(*artifact)->arch);
    return NULL;
}

CoopStatus coop_compile(CoopClient *client, const CoopRequest *request, CoopArtifact **artifact,
                        CoopError **error)
{
    return error_deliver(client_post(client, client_routes[COOP_ROUTE_COMPILE], request, artifact), error);
}

CoopStatus coop_plan(CoopClient *client, const CoopRequest *request, CoopArtifact **artifact,
                     CoopError **error)
{
    return error_deliver(client_post(client, client_routes[COOP_ROUTE_PLAN], request, artifact), error);
}

CoopStatus coop_link(CoopClient *client, const CoopRequest *request, CoopArtifact **artifact,
                     CoopError **error)
{
    return error_deliver(client_post(client, client_routes[COOP_ROUTE_LINK], request, artifact), error);
}

CoopStatus coop_fetch(CoopClient *client, const char *key, CoopArtifact **artifact, CoopError **error)
{
    CoopDigest digest;
    if (!key || !coop_digest_parse(key, strlen(key), &digest))
        return error_deliver(error_argument("a key is 64 hex digits, got \"%.80s\"", key ? key : ""), error);
    char path[sizeof "/v1/artifacts/" + sizeof(CoopHex)];
    snprintf(path, sizeof path, "/v1/artifacts/%s", coop_digest_hex(&digest).text);
    return error_deliver(
        client_call_for_artifact(client, &(Call){path, NULL, REPLY_RECORD, .key = &digest}, artifact), error);
}

static bool is_route(const char *path)
{
    for (const char *c = path; *c; c++)
        if (*c <= ' ' || *c > '~')
            return false;
    return path[0] == '/';
}

CoopStatus coop_get(CoopClient *client, const char *path, char **text, CoopError **error)
{
    if (!path || !is_route(path) || !text)
        return error_deliver(
            error_argument("coop_get needs a route such as \"/v1/info\", and a place for its text"), error);
    AUTO_ANSWER Answer answer = {0};
    CoopError *failure = client_call(client, &(Call){path, NULL, .kind = REPLY_TEXT}, &answer);
    if (!failure)
        *text = coop_bytes_take(&answer.reply.body);
    return error_deliver(failure, error);
}

void coop_text_free(char *text)
{
    free(text);
}

static CoopError *stop_endpoint(const Settings *settings, Endpoint *endpoint)
{
    static const Call shutdown = {"/v1/shutdown", "", .kind = REPLY_TEXT};
    int64_t deadline = process_now_ms() + settings->timeout_ms;
    struct stat before = {0};
    stat(endpoint->socket, &before);
    AUTO_ANSWER Answer answer = {0};
    CoopError *error = http_exchange(endpoint, settings, &shutdown, settings->timeout_ms, &answer.reply);
    if (error || (error = reply_read(&answer.reply, REPLY_TEXT, NULL, NULL)))
        return error;
    http_disconnect(endpoint);
    return lifecycle_await_exit(endpoint->socket, &before, deadline);
}

static CoopError *stop_first(CoopClient *client)
{
    AUTO_ERROR CoopError *error = NULL;
    for (size_t i = 0; i < client->endpoints.count; i++) {
        Endpoint *endpoint = &client->endpoints.items[i];
        if (!endpoint->socket && !endpoint->broken)
            continue;
        error_release(&error);
        error = endpoint->broken ? error_copy(endpoint->broken) : stop_endpoint(&client->settings, endpoint);
        if (!error || error->status != COOP_ERROR_UNREACHABLE)
            return TAKE(error);
    }
    return error
               ? TAKE(error)
               : error_argument("only a daemon on a unix socket can be stopped, and the endpoints name none");
}

CoopStatus coop_stop(CoopClient *client, CoopError **error)
{
    return error_deliver(client ? stop_first(client) : error_argument("the client is NULL"), error);
}
