#include "server/http/routes.h"

#include "server/http/sockets.h"
#include "server/service/node_setup.h"
#include "server/service/report.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#define TEXT_MEDIA_TYPE "text/plain; charset=utf-8"

static Reply respond_catalogue(Site *site)
{
    (void)site;
    AUTO_FREE char *json = service_catalogue();
    return reply_text(MHD_HTTP_OK, JSON_MEDIA_TYPE, json);
}

static Reply respond_node(Site *site)
{
    AUTO_FREE char *json = node_setup_describe(site->service, site->private_socket);
    return reply_text(MHD_HTTP_OK, JSON_MEDIA_TYPE, json);
}

static Reply respond_health(Site *site)
{
    (void)site;
    return reply_text(MHD_HTTP_OK, TEXT_MEDIA_TYPE, "ok\n");
}

static Reply respond_readiness(Site *site)
{
    if (!site->draining && warming_is_done(site->service->warming))
        return reply_text(MHD_HTTP_OK, TEXT_MEDIA_TYPE, "ready\n");
    CoopProblem problem = {0};
    coop_fail(&problem, COOP_CODE_BUSY, site->draining ? "coopd is stopping" : "coopd is warming up");
    return reply_problem(&problem);
}

static Reply respond_metrics(Site *site)
{
    AUTO_FREE char *text = report_metrics(site->service);
    return reply_text(MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text);
}

static Reply respond_shutdown(Site *site)
{
    site->shut_down(site->context);
    return reply_text(MHD_HTTP_ACCEPTED, TEXT_MEDIA_TYPE, "stopping\n");
}

static const Route routes[] = {
    {"/v1/compile", "POST", MAX_BODY_SIZE, .kind = CALL_COMPILE, .sends_artifact = true},
    {"/v1/link", "POST", COOP_LINK_MAX_BODY, .kind = CALL_LINK, .sends_artifact = true},
    {"/v1/kernels", "POST", COOP_LINK_MAX_BODY, .kind = CALL_KERNEL, .sends_artifact = true},
    {"/v1/plan", "POST", MAX_BODY_SIZE, .kind = CALL_PLAN},
    {"/v1/artifacts/", "GET", MAX_BODY_SIZE, .kind = CALL_ARTIFACT, .sends_artifact = true},
    {"/v1/info", "GET", MAX_BODY_SIZE, .kind = CALL_INFO},
    {"/v1/primitives", "GET", MAX_BODY_SIZE, .respond = respond_catalogue},
    {"/v1/shared/", "GET", MAX_BODY_SIZE, .kind = CALL_FETCH_SHARED, .for_guests = true},
    {"/v1/shared/", "PUT", COOP_RECORD_MAX_SIZE, .kind = CALL_UPLOAD, .local_only = true, .for_guests = true},
    {"/v1/leases/", "PUT", MAX_BODY_SIZE, .kind = CALL_LEASE, .local_only = true, .for_guests = true},
    {"/v1/node", "GET", MAX_BODY_SIZE, .respond = respond_node, .local_only = true, .for_guests = true},
    {"/v1/shutdown", "POST", MAX_BODY_SIZE, .respond = respond_shutdown, .own_user_only = true},
    {"/healthz", "GET", MAX_BODY_SIZE, .respond = respond_health, .open = true, .monitor = true},
    {"/readyz", "GET", MAX_BODY_SIZE, .respond = respond_readiness, .open = true, .monitor = true},
    {"/metrics", "GET", MAX_BODY_SIZE, .respond = respond_metrics, .takes_metrics_token = true,
     .monitor = true},
};

RequestTarget request_target(const char *text)
{
    static const char *const schemes[] = {"http://", "https://"};
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        size_t length = strlen(schemes[i]);
        if (strncasecmp(text, schemes[i], length) == 0)
            return (RequestTarget){text + length, strchrnul(text + length, '/')};
    }
    return (RequestTarget){NULL, text};
}

bool route_takes_key(const Route *route)
{
    return route->path[strlen(route->path) - 1] == '/';
}

static bool takes_method(const Route *route, const char *method)
{
    return strcmp(strcmp(method, "HEAD") == 0 ? "GET" : method, route->method) == 0;
}

const Route *route_find(const char *path, const char *method)
{
    const Route *found = NULL;
    for (const Route *route = routes; route < routes + COUNT_OF(routes); route++) {
        size_t length = strlen(route->path);
        if (strncmp(path, route->path, length) != 0 ||
            !(route_takes_key(route) || !path[length + (path[length] == '/')]))
            continue;
        if (takes_method(route, method))
            return route;
        found = found ? found : route;
    }
    return found;
}

const char *route_methods(const Route *route)
{
    if (!takes_method(route, "GET"))
        return route->method;
    return takes_method(route_find(route->path, "PUT"), "PUT") ? "GET, HEAD, PUT" : "GET, HEAD";
}

static const char *header(struct MHD_Connection *http, const char *name)
{
    return MHD_lookup_connection_value(http, MHD_HEADER_KIND, name);
}

/* A web page whose own name has been pointed at 127.0.0.1 is not cross-origin, but it sends that name. */
static bool names_this_host(const char *host)
{
    char name[64];
    bool v6 = host[0] == '[';
    snprintf(name, sizeof name, "%.*s", (int)strcspn(host + v6, v6 ? "]" : ":/"), host + v6);
    struct in6_addr address;
    return strcasecmp(name, "localhost") == 0 || strcasecmp(name, "coopd") == 0 ||
           inet_pton(v6 ? AF_INET6 : AF_INET, name, &address) == 1;
}

static bool check_token(const Route *route, const Site *site, const char *authorization, CoopProblem *problem)
{
    bool takes_metrics_token = route && route->takes_metrics_token;
    /* First, so that a token which is in both files by mistake has the lesser right. */
    if (tokens_accept(&site->metrics_tokens, authorization))
        return takes_metrics_token ||
               coop_fail(problem, COOP_CODE_FORBIDDEN,
                         "this token is in --metrics-token-file, so it may only read /metrics");
    if (tokens_accept(&site->tokens, authorization))
        return true;
    if (!site->tokens.path && !takes_metrics_token)
        return coop_fail(
            problem, COOP_CODE_FORBIDDEN,
            "this daemon has no --token-file, so on TCP it serves only /metrics, /healthz and /readyz");
    return coop_fail(problem, COOP_CODE_UNAUTHORIZED,
                     "%s; send \"Authorization: Bearer TOKEN\", or set COOP_TOKEN",
                     authorization ? "the token is not valid" : "a token is required");
}

static bool authorize(const Route *route, const Site *site, struct MHD_Connection *http, const Caller *caller,
                      const RequestTarget *target, CoopProblem *problem)
{
    if (header(http, MHD_HTTP_HEADER_ORIGIN))
        return coop_fail(problem, COOP_CODE_FORBIDDEN,
                         "coopd does not answer web pages; this request has an Origin header");
    if (caller->local || (route && route->open))
        return true;
    if (!site->tokens.path && !site->metrics_tokens.path) {
        const char *host = target->host ? target->host : header(http, MHD_HTTP_HEADER_HOST);
        if (host && !names_this_host(host))
            return coop_fail(problem, COOP_CODE_FORBIDDEN,
                             "without --token-file, the Host header must be localhost or an address");
        return true;
    }
    return check_token(route, site, header(http, MHD_HTTP_HEADER_AUTHORIZATION), problem);
}

/* The daemon's own user is a writer apart. A job in a user namespace can give itself any number, and through
 * its private daemon would otherwise be served what the real owner of that number has stored. */
CoopDigest route_writer(struct MHD_Connection *http, const Caller *caller)
{
    CoopHasher hasher = coop_hasher_start(!caller->local ? "token" : caller->own_user ? "own user" : "user");
    CoopDigest token = {0};
    if (caller->local)
        coop_hasher_number(&hasher, caller->user);
    else
        tokens_read(header(http, MHD_HTTP_HEADER_AUTHORIZATION), &token);
    coop_hasher_bytes(&hasher, &token, sizeof token);
    return coop_hasher_finish(&hasher);
}

static bool refuse_path(CoopProblem *problem)
{
    AUTO_BYTES CoopBytes known = {0};
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        coop_bytes_printf(&known, "%s%s %s%s", i ? ", " : "", routes[i].method, routes[i].path,
                          route_takes_key(&routes[i]) ? "KEY" : "");
    return coop_fail(problem, COOP_CODE_NOT_FOUND, "no such route; there are %s", coop_bytes_text(&known));
}

bool route_admit(const Route *route, const Site *site, struct MHD_Connection *http, const Caller *caller,
                 const char *method, const RequestTarget *target, CoopProblem *problem)
{
    if (!authorize(route, site, http, caller, target, problem))
        return false;
    if (!route)
        return refuse_path(problem);
    if (!takes_method(route, method))
        return coop_fail(problem, COOP_CODE_METHOD_NOT_ALLOWED, "%s takes %s", route->path,
                         route_methods(route));
    if (route->local_only && !caller->local)
        return coop_fail(problem, COOP_CODE_FORBIDDEN, "%s %s is for callers on a unix socket", route->method,
                         route->path);
    if (caller->guest && !route->for_guests)
        return coop_fail(
            problem, COOP_CODE_FORBIDDEN,
            "this socket only lends the node's set-up to private daemons; use the endpoint \"auto\"");
    if (route->kind == CALL_KERNEL && !caller->local && !site->tokens.path)
        return coop_fail(
            problem, COOP_CODE_FORBIDDEN,
            "a kernel is kept for the caller who stored it, and without --token-file callers on TCP "
            "cannot be told apart; use a unix socket, or a token");
    if (route->own_user_only && !caller->own_user)
        return coop_fail(problem, COOP_CODE_FORBIDDEN, "%s is for the daemon's own user, on a unix socket",
                         route->path);
    return true;
}
