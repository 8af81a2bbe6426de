/* Which routes there are, and who may use them. */
#pragma once

#include "server/http/reply.h"
#include "server/http/tokens.h"
#include "server/service/service.h"

/* What the routes act on. */
typedef struct Site {
    Service *service;
    Tokens tokens;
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
    bool open;    /* needs no token */
    bool monitor; /* does not keep an idle daemon alive */
    bool own_user_only;
} Route;

/* The route for `path`, or NULL. */
const Route *route_find(const char *path);

/* Whether this request may go on. `route` may be NULL. */
bool route_admit(const Route *route, const Site *site, struct MHD_Connection *http, const Caller *caller,
                 const char *method, CoopProblem *problem);
