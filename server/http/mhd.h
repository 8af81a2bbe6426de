/* One libmicrohttpd daemon, driven by the loop. It has no listener: it is handed connections. There is one
 * for plain HTTP and one for each certificate that still has a connection. */
#pragma once

#include "proto/problem.h"
#include "server/loop.h"

#include <microhttpd.h>

typedef struct Mhd Mhd;

typedef struct MhdHandlers {
    MHD_NotifyConnectionCallback connection; /* gets the Mhd as its first argument */
    MHD_AccessHandlerCallback request;
    MHD_RequestCompletedCallback completed;
    void *owner;
} MhdHandlers;

/* The two files are NULL for plain HTTP. */
Mhd *mhd_new(uv_loop_t *loop, const MhdHandlers *handlers, const char *certificate_file, const char *key_file,
             CoopProblem *problem);
/* Closes its connections, none of which may be suspended. */
void mhd_free(Mhd *mhd);

void *mhd_owner(const Mhd *mhd);
bool mhd_is_empty(const Mhd *mhd);

/* Takes `fd`, also on failure. */
void mhd_add(Mhd *mhd, int fd, const struct sockaddr *peer, socklen_t peer_size);
/* Runs libmicrohttpd soon. Resuming a connection does not wake it. */
void mhd_wake(Mhd *mhd);
/* Sends the replies that are decided, now; not from within one of its callbacks. */
void mhd_flush(Mhd *mhd);
