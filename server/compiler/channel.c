#include "server/compiler/channel.h"

#include "proto/record.h"

#include <errno.h>
#include <unistd.h>

enum { READ_SIZE = 64 << 10, LARGEST_REPLY = COOP_RECORD_MAX_SIZE / 2 };

struct Channel {
    uv_poll_t poll;
    uv_timer_t timer;
    Closing closing;
    int fd;
    const CoopBytes *request;
    size_t sent;
    CoopBytes reply;
    ChannelDone done;
    void *context;
};

void channel_abort(Channel *channel)
{
    if (!channel)
        return;
    int fd = channel->fd;
    coop_bytes_clear(&channel->reply);
    handles_close_and_free(&channel->closing, channel, HANDLES(&channel->poll, &channel->timer));
    close(fd);
}

/* The struct itself lasts until its handles have closed, which is after this callback. */
static void finish(Channel *channel, ChannelEnd end)
{
    AUTO_BYTES CoopBytes reply = channel->reply;
    channel->reply = (CoopBytes){0};
    channel_abort(channel);
    channel->done(channel->context, end, &reply);
}

static void on_timeout(uv_timer_t *timer)
{
    finish(CONTAINER_OF(timer, Channel, timer), CHANNEL_TIMED_OUT);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    Channel *channel = CONTAINER_OF(poll, Channel, poll);
    CoopBytes *reply = &channel->reply;
    if (!coop_bytes_reserve(reply, READ_SIZE)) {
        finish(channel, CHANNEL_OUT_OF_MEMORY);
        return;
    }
    ssize_t got = recv(channel->fd, reply->data + reply->size, reply->capacity - reply->size - 1, 0);
    if (got > 0)
        reply->size += (size_t)got;
    if (reply->size > LARGEST_REPLY)
        finish(channel, CHANNEL_TOO_LARGE);
    else if (status < 0 || got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        finish(channel, CHANNEL_CLOSED);
}

static void on_writable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    Channel *channel = CONTAINER_OF(poll, Channel, poll);
    const CoopBytes *request = channel->request;
    ssize_t sent = send(channel->fd, coop_bytes_text(request) + channel->sent, request->size - channel->sent,
                        MSG_NOSIGNAL);
    channel->sent += sent > 0 ? (size_t)sent : 0;
    bool broken = status < 0 || (sent < 0 && errno != EAGAIN && errno != EINTR);
    if (channel->sent < request->size && !broken) {
        uv_poll_start(poll, UV_WRITABLE, on_writable);
        return;
    }
    shutdown(channel->fd, SHUT_WR);
    uv_poll_start(poll, UV_READABLE, on_readable);
}

Channel *channel_open(uv_loop_t *loop, int fd, const CoopBytes *request, uint64_t timeout_ms,
                      ChannelDone done, void *context)
{
    Channel *channel = request->failed ? NULL : malloc(sizeof *channel);
    if (!channel) {
        close(fd);
        return NULL;
    }
    *channel = (Channel){.fd = fd, .request = request, .done = done, .context = context};
    if (uv_poll_init(loop, &channel->poll, fd) != 0) {
        channel_abort(channel);
        return NULL;
    }
    uv_timer_init(loop, &channel->timer);
    uv_timer_start(&channel->timer, on_timeout, timeout_ms, 0);
    on_writable(&channel->poll, 0, 0);
    return channel;
}
