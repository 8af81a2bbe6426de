/* A client's connection: who is at its other end, and how long it has kept the daemon waiting. */
#pragma once

#include "server/http/mhd.h"
#include "server/service/call.h"

/* A client that moves this much within --client-timeout is slow, and not stalling. */
enum { PROGRESS_BYTES = 64 << 10 };

typedef struct Connections {
    uv_loop_t *loop;
    TAILQ_HEAD(, Connection) stalling; /* those whose turn it is, the slowest first */
    LIST_HEAD(, Connection) all;
    unsigned count;
} Connections;

typedef struct Connection {
    Connections *set;
    Mhd *mhd;
    struct MHD_Connection *http; /* NULL while it lingers */
    int fd;
    Caller caller;
    Holder holder;
    struct Exchange *exchange; /* while a request is under way */
    bool unread_body;          /* it was refused before its body was read */

    bool stalling;
    uint64_t since_ms;
    size_t moved_bytes; /* since then */
    TAILQ_ENTRY(Connection) by_age;
    LIST_ENTRY(Connection) link;
    void (*hung_up)(struct Connection *connection); /* while it is suspended */
    uv_poll_t poll;
    Closing closing;
} Connection;

void connections_init(Connections *set, uv_loop_t *loop);
/* Cuts off up to `most` connections that have stalled for `age_ms`, and returns how many. */
unsigned connections_cut(Connections *set, uint64_t age_ms, unsigned most);

/* On failure the socket is shut down, and libmicrohttpd closes it. */
Connection *connection_open(Connections *set, Mhd *mhd, struct MHD_Connection *http);
/* libmicrohttpd is about to close the socket. */
void connection_closed(Connection *connection);

/* It is the client's turn, to send or to read, from now. */
void connection_expect(Connection *connection);
/* The client has sent or read so much more of a body. */
void connection_progress(Connection *connection, size_t bytes);
/* It is the daemon's turn. libmicrohttpd does not watch a suspended connection, so this does. */
void connection_suspend(Connection *connection, void (*hung_up)(Connection *connection));
/* Does nothing unless it is suspended. */
void connection_resume(Connection *connection);
