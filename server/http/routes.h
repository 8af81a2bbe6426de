/* Which routes there are, and who may use them. */
#pragma once

#include "server/http/reply.h"
#include "server/http/tokens.h"
#include "server/service/service.h"

/* What the routes act on. */
typedef struct Site {
    Service *service;
    const char *private_socket; /* NULL unless the daemon listens on one */
    Tokens tokens, metrics_tokens;
    void (*shut_down)(void *context);
    void *context;
    bool draining;         /* no new connection is taken */
    bool closed;           /* nor any request */
    size_t buffered_bytes; /* of the bodies of all requests under way */
    unsigned exchanges;
    uint64_t used_ms; /* when a request last ended, other than a monitor's */
} Site;

typedef struct Route {
    const char *path; /* one that ends in a slash is followed by a key */
    const char *method;
    size_t body_limit;
    Reply (*respond)(Site *site); /* if it answers at once; otherwise it makes a call of this kind */
    CallKind kind;
    bool sends_artifact;
    bool open; /* needs no token */
    bool takes_metrics_token;
    bool monitor; /* does not keep an idle daemon alive */
    bool own_user_only;
    bool local_only;
    bool for_guests;
} Route;

/* What follows the method: a path or, as sent to a proxy, a whole URL. It points into that text. */
typedef struct RequestTarget {
    const char *host; /* NULL for a path; otherwise it counts instead of the Host header */
    const char *path;
} RequestTarget;

RequestTarget request_target(const char *text);

/* The route for `path`, with this method if there is one; or NULL. */
const Route *route_find(const char *path, const char *method);
bool route_takes_key(const Route *route);
/* The value of an Allow header. */
const char *route_methods(const Route *route);

/* Whose kernels a request that has been admitted is about. */
CoopDigest route_writer(struct MHD_Connection *http, const Caller *caller);

/* Whether this request may go on. `route` may be NULL. */
bool route_admit(const Route *route, const Site *site, struct MHD_Connection *http, const Caller *caller,
                 const char *method, const RequestTarget *target, CoopProblem *problem);
