/* One HTTP exchange with one endpoint, over connections that are kept for the next. */
#pragma once

#include "client/lib/endpoint.h"
#include "client/lib/reply.h"
#include "client/lib/settings.h"

#include <curl/curl.h>

typedef struct Call {
    const char *path;
    const char *body; /* NULL for a GET */
    ReplyKind kind;
    const CoopDigest *key; /* the record that must come back, or NULL */
    Connection **holder;   /* gets the connection if the answer is a claim, or NULL */
} Call;

/* Succeeds when a whole reply came, whatever its status. */
CoopError *http_exchange(Endpoint *endpoint, const Settings *settings, const Call *call, int64_t timeout_ms,
                         Reply *reply);

void http_disconnect(Endpoint *endpoint);

/* ---- The steps of an exchange, for one who drives libcurl itself ---- */

/* NULL and false mean no memory. */
Connection *http_open(const Endpoint *endpoint, const Settings *settings);
bool http_prepare(Connection *connection, const Call *call, int64_t timeout_ms, Reply *reply);
CURL *http_handle(const Connection *connection);
CoopError *http_conclude(const Connection *connection, CURLcode code);
void http_close(Connection *connection);
