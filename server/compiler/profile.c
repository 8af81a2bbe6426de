#include "server/compiler/profile.h"

#include "server/compiler/child.h"
#include "server/compiler/worker/worker.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_STOCK = 32, SHORTEST_WARMING_LIMIT_MS = 60000, EXIT_GRACE_MS = 2000 };

struct Profile {
    ProfileSpec spec;
    ProfileState state;
    char fault[sizeof((ZygoteNotice *)NULL)->detail];
    Child *zygote;
    int socket;
    uv_poll_t poll;
    uv_timer_t patience; /* runs while a fork is on order */
    uint64_t patience_ms;
    Closing closing;
    Fork stock[MAX_STOCK];
    unsigned stocked;
    unsigned ordered;
    void (*changed)(void *context);
    void *context;
};

static bool is_alive(const Profile *profile)
{
    return profile->state == PROFILE_WARMING || profile->state == PROFILE_READY;
}

static void fail(Profile *profile, ProfileState state, const char *fault)
{
    if (!is_alive(profile))
        return;
    profile->state = state;
    snprintf(profile->fault, sizeof profile->fault, "%s", fault);
}

static void on_patience_over(uv_timer_t *timer)
{
    Profile *profile = CONTAINER_OF(timer, Profile, patience);
    fail(profile, PROFILE_DEAD, "the zygote stopped answering");
    profile->changed(profile->context);
}

static void restart_patience(Profile *profile)
{
    uint64_t limit = profile->patience_ms;
    if (profile->state == PROFILE_WARMING && limit < SHORTEST_WARMING_LIMIT_MS)
        limit = SHORTEST_WARMING_LIMIT_MS;
    if (profile->ordered)
        uv_timer_start(&profile->patience, on_patience_over, limit, 0);
    else
        uv_timer_stop(&profile->patience);
}

/* If the order cannot be sent, hanging up makes the loop report the zygote as gone. */
static void send_order(Profile *profile, pid_t order)
{
    if (send(profile->socket, &order, sizeof order, MSG_NOSIGNAL | MSG_DONTWAIT) != sizeof order)
        shutdown(profile->socket, SHUT_RDWR);
}

static void take_notice(Profile *profile, const ZygoteNotice *notice, int fd)
{
    if (notice->status == JOB_NO_ROOM) {
        fail(profile, PROFILE_NO_ROOM, "TMPDIR is full");
    } else if (notice->status != JOB_DONE) {
        fail(profile, notice->status == JOB_STALE ? PROFILE_STALE : PROFILE_DEAD, notice->detail);
    } else if (fd < 0) {
        fail(profile, PROFILE_DEAD, "the daemon is out of descriptors");
    } else {
        profile->state = PROFILE_READY;
        profile->stock[profile->stocked++] = (Fork){fd, notice->pid};
        profile->ordered--;
        restart_patience(profile);
    }
}

void profile_poll(Profile *profile)
{
    ZygoteNotice notice;
    int fd = -1;
    while (is_alive(profile)) {
        if (notice_receive(profile->socket, &notice, &fd))
            take_notice(profile, &notice, fd);
        else if (errno == EAGAIN)
            return;
        /* A zygote that exits with orders unread resets the socket, and its last notice comes after that. */
        else if (errno != EINTR && errno != ECONNRESET)
            fail(profile, PROFILE_DEAD, "the zygote died");
    }
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    Profile *profile = CONTAINER_OF(poll, Profile, poll);
    profile_poll(profile);
    if (status < 0)
        fail(profile, PROFILE_DEAD, "the zygote died");
    if (!is_alive(profile))
        uv_poll_stop(poll);
    profile->changed(profile->context);
}

Profile *profile_start(uv_loop_t *loop, const ZygoteSetup *setup, uint64_t patience_ms,
                       void (*changed)(void *context), void *context)
{
    Profile *profile = malloc(sizeof *profile);
    if (!profile)
        return NULL;
    *profile = (Profile){.spec = setup->spec,
                         .socket = -1,
                         .patience_ms = patience_ms,
                         .changed = changed,
                         .context = context};
    uv_timer_init(loop, &profile->patience);
    profile->zygote = child_start(loop, ROLE_ZYGOTE, SOCK_SEQPACKET, &profile->socket);
    if (!profile->zygote || send(profile->socket, setup, sizeof *setup, MSG_NOSIGNAL) != sizeof *setup ||
        uv_poll_init(loop, &profile->poll, profile->socket) != 0) {
        int error = errno;
        profile_free(profile);
        errno = error;
        return NULL;
    }
    uv_poll_start(&profile->poll, UV_READABLE, on_readable);
    profile_stock(profile, 1);
    return profile;
}

void profile_free(Profile *profile)
{
    if (!profile)
        return;
    for (unsigned i = 0; i < profile->stocked; i++)
        close(profile->stock[i].fd);
    /* A ready zygote sees its socket close, and reaps its forks before it goes. */
    child_release(profile->zygote, profile->state == PROFILE_READY ? EXIT_GRACE_MS : 0);
    int socket = profile->socket;
    handles_close_and_free(&profile->closing, profile, HANDLES(&profile->poll, &profile->patience));
    if (socket >= 0)
        close(socket);
}

const ProfileSpec *profile_spec(const Profile *profile)
{
    return &profile->spec;
}

ProfileState profile_state(const Profile *profile)
{
    return profile->state;
}

const char *profile_fault(const Profile *profile)
{
    return profile->fault;
}

void profile_stock(Profile *profile, unsigned count)
{
    while (profile->stocked + profile->ordered < count && profile->stocked + profile->ordered < MAX_STOCK) {
        send_order(profile, ORDER_FORK);
        if (profile->ordered++ == 0)
            restart_patience(profile);
    }
}

bool profile_take_fork(Profile *profile, Fork *fork)
{
    while (profile->state == PROFILE_READY && profile->stocked > 0) {
        *fork = profile->stock[--profile->stocked];
        /* One that died while it waited need not cost a request. */
        if (poll(&(struct pollfd){fork->fd, POLLIN, 0}, 1, 0) <= 0)
            return true;
        close(fork->fd);
        profile_end_fork(profile, fork->pid);
    }
    return false;
}

void profile_end_fork(Profile *profile, pid_t pid)
{
    send_order(profile, pid);
}
