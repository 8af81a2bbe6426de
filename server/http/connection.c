#include "server/http/connection.h"

#include "proto/host/locations.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

/* Room for a whole reply, so that it goes out in one call. */
enum { SEND_BUFFER = 1 << 20 };

void connections_init(Connections *set, uv_loop_t *loop)
{
    *set = (Connections){.loop = loop};
    TAILQ_INIT(&set->stalling);
}

static void stop_clock(Connection *connection)
{
    if (connection->stalling)
        TAILQ_REMOVE(&connection->set->stalling, connection, by_age);
    connection->stalling = false;
}

void connection_expect(Connection *connection)
{
    stop_clock(connection);
    /* It is silent while it compiles, and its claim has a limit of its own. */
    if (connection->holder.claim)
        return;
    TAILQ_INSERT_TAIL(&connection->set->stalling, connection, by_age);
    connection->stalling = true;
    connection->since_ms = uv_now(connection->set->loop);
    connection->moved_bytes = 0;
}

void connection_progress(Connection *connection, size_t bytes)
{
    connection->moved_bytes += bytes;
    if (connection->stalling && connection->moved_bytes >= PROGRESS_BYTES)
        connection_expect(connection);
}

static void on_claim_lost(Holder *holder)
{
    Connection *connection = CONTAINER_OF(holder, Connection, holder);
    if (!connection->hung_up)
        connection_expect(connection);
}

static void release(Connection *connection)
{
    holder_leave(&connection->holder);
    stop_clock(connection);
    LIST_REMOVE(connection, link);
    connection->set->count--;
    int own_fd = connection->http ? -1 : connection->fd;
    handles_close_and_free(&connection->closing, connection, HANDLES(&connection->poll));
    if (own_fd >= 0)
        close(own_fd);
}

unsigned connections_cut(Connections *set, uint64_t age_ms, unsigned most)
{
    unsigned cut = 0;
    for (Connection *oldest; cut < most && (oldest = TAILQ_FIRST(&set->stalling)); cut++) {
        if (uv_now(set->loop) - oldest->since_ms < age_ms)
            break;
        stop_clock(oldest);
        oldest->unread_body = false;
        if (oldest->http)
            shutdown(oldest->fd, SHUT_RDWR);
        else
            release(oldest);
    }
    return cut;
}

static bool is_for_guests(int fd)
{
    struct sockaddr_un own = {0};
    socklen_t size = sizeof own;
    return getsockname(fd, (struct sockaddr *)&own, &size) != 0 ||
           strncmp(own.sun_path, COOP_MACHINE_NODE_SOCKET, sizeof own.sun_path) == 0;
}

/* A process on a unix socket, and a host on TCP. */
static Caller identify(int fd, const struct sockaddr *peer)
{
    if (peer->sa_family != AF_UNIX) {
        CoopDigest host =
            peer->sa_family == AF_INET
                ? coop_digest(&((const struct sockaddr_in *)peer)->sin_addr, sizeof(struct in_addr))
                : coop_digest(&((const struct sockaddr_in6 *)peer)->sin6_addr, sizeof(struct in6_addr));
        Caller caller = {0};
        memcpy(&caller.id, host.bytes, sizeof caller.id);
        return caller;
    }
    struct ucred user = {.uid = (uid_t)-1};
    socklen_t size = sizeof user;
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &user, &size);
    bool is_own = user.uid == geteuid();
    return (Caller){(uint64_t)user.uid << 32 | (uint32_t)user.pid, true, is_own, !is_own && is_for_guests(fd),
                    user.uid};
}

Connection *connection_open(Connections *set, Mhd *mhd, struct MHD_Connection *http)
{
    int fd = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    const struct sockaddr *peer =
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    Connection *connection = malloc(sizeof *connection);
    if (!connection) {
        shutdown(fd, SHUT_RDWR);
        return NULL;
    }
    *connection = (Connection){.set = set,
                               .mhd = mhd,
                               .http = http,
                               .fd = fd,
                               .caller = identify(fd, peer),
                               .holder.freed = on_claim_lost};
    if (connection->caller.local)
        setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER}, sizeof(int));
    else
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    LIST_INSERT_HEAD(&set->all, connection, link);
    set->count++;
    connection_expect(connection);
    return connection;
}

static void on_discardable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    Connection *connection = CONTAINER_OF(poll, Connection, poll);
    char discarded[64 << 10];
    ssize_t got = recv(connection->fd, discarded, sizeof discarded, 0);
    if (status < 0 || got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        release(connection);
}

/* Closing on a client that is still sending would cost it the reply, which says why it was refused. */
static void linger(const Connection *closing)
{
    Connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return;
    connection->set = closing->set;
    connection->fd = fcntl(closing->fd, F_DUPFD_CLOEXEC, 0);
    LIST_INSERT_HEAD(&connection->set->all, connection, link);
    connection->set->count++;
    connection_expect(connection);
    if (connection->fd < 0 || uv_poll_init(connection->set->loop, &connection->poll, connection->fd) != 0)
        release(connection);
    else
        uv_poll_start(&connection->poll, UV_READABLE, on_discardable);
}

void connection_closed(Connection *connection)
{
    if (connection->unread_body)
        linger(connection);
    release(connection);
}

static void on_disconnect(uv_poll_t *watch, int status, int events)
{
    (void)events;
    Connection *connection = CONTAINER_OF(watch, Connection, poll);
    /* A local client that has only finished sending, as nc does, still wants its reply. TCP cannot tell. */
    struct pollfd state = {connection->fd, 0, 0};
    if (status == 0 && connection->caller.local && poll(&state, 1, 0) == 0)
        uv_poll_stop(watch);
    else
        connection->hung_up(connection);
}

void connection_suspend(Connection *connection, void (*hung_up)(Connection *connection))
{
    stop_clock(connection);
    MHD_suspend_connection(connection->http);
    connection->hung_up = hung_up;
    if (connection->poll.loop || uv_poll_init(connection->set->loop, &connection->poll, connection->fd) == 0)
        uv_poll_start(&connection->poll, UV_DISCONNECT, on_disconnect);
}

void connection_resume(Connection *connection)
{
    if (!connection->hung_up)
        return;
    connection->hung_up = NULL;
    if (connection->poll.loop)
        uv_poll_stop(&connection->poll);
    connection_expect(connection);
    MHD_resume_connection(connection->http);
    mhd_wake(connection->mhd);
}
