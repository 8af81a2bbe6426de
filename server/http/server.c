/* The daemon accepts for libmicrohttpd, which can watch only one listener, and which at its limit or out of
 * descriptors would stop accepting rather than make room. */
#include "server/http/server.h"

#include "server/http/exchange.h"
#include "server/log.h"

#include <errno.h>
#include <unistd.h>

enum {
    SWEEP_INTERVAL_MS = 250,
    PAUSE_MS = 20,
    EVICTABLE_AFTER_MS = 500,
    ACCEPT_BATCH = 64,
    MAX_OLD_INSTANCES = 16
};

typedef struct Listener {
    Server *server;
    const Socket *socket;
    uv_poll_t poll;
} Listener;

struct Server {
    Site site;
    const Options *options;
    Connections connections;
    Mhd *plain, *secure;
    Mhd *old[MAX_OLD_INSTANCES]; /* with earlier certificates, until their connections end */
    Listener listeners[MAX_SOCKETS];
    unsigned listener_count;
    uv_timer_t sweep, pause;
    Closing closing;
};

static void on_connection(void *mhd, struct MHD_Connection *http, void **state,
                          enum MHD_ConnectionNotificationCode event)
{
    Server *server = CONTAINER_OF(mhd_owner(mhd), Server, site);
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *state = connection_open(&server->connections, mhd, http);
    else if (*state)
        connection_closed(TAKE(*state));
    server->site.service->metrics->connections = server->connections.count;
}

static void on_acceptable(uv_poll_t *poll, int status, int events);

static void set_listening(Server *server, bool listening)
{
    for (Listener *listener = server->listeners; listener < server->listeners + server->listener_count;
         listener++) {
        if (listening)
            uv_poll_start(&listener->poll, UV_READABLE, on_acceptable);
        else
            uv_poll_stop(&listener->poll);
    }
}

static void on_pause_over(uv_timer_t *timer)
{
    set_listening(CONTAINER_OF(timer, Server, pause), true);
}

/* A newcomer takes the place of a connection that has been silent longest, or waits in the backlog. */
static void make_room(Server *server)
{
    connections_cut(&server->connections, EVICTABLE_AFTER_MS, server->connections.count / 16 + 1);
    set_listening(server, false);
    uv_timer_start(&server->pause, on_pause_over, PAUSE_MS, 0);
}

/* Returns whether there may be more. */
static bool accept_one(const Listener *listener)
{
    Server *server = listener->server;
    struct sockaddr_storage peer = {0};
    socklen_t size = sizeof peer;
    int fd = accept4(listener->socket->fd, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0)
        mhd_add(listener->socket->tls ? server->secure : server->plain, fd, (struct sockaddr *)&peer, size);
    else if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS)
        make_room(server);
    return fd >= 0;
}

static bool has_room(const Server *server)
{
    return server->connections.count < server->options->max_connections;
}

static void on_acceptable(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    Listener *listener = CONTAINER_OF(poll, Listener, poll);
    if (!has_room(listener->server))
        make_room(listener->server);
    for (int i = 0; i < ACCEPT_BATCH && has_room(listener->server) && accept_one(listener); i++) {
    }
}

static void on_sweep(uv_timer_t *timer)
{
    Server *server = CONTAINER_OF(timer, Server, sweep);
    connections_cut(&server->connections, server->options->client_timeout_ms, UINT_MAX);
    server->site.service->metrics->connections = server->connections.count;
    for (size_t i = 0; i < MAX_OLD_INSTANCES; i++)
        if (server->old[i] && mhd_is_empty(server->old[i]))
            mhd_free(TAKE(server->old[i]));
}

static Mhd *new_mhd(Server *server, bool secure, CoopProblem *problem)
{
    MhdHandlers handlers = {on_connection, exchange_on_request, exchange_on_completed, &server->site};
    return mhd_new(server->site.service->loop, &handlers, secure ? server->options->tls_cert : NULL,
                   server->options->tls_key, problem);
}

static bool start(Server *server, const Sockets *sockets, CoopProblem *problem)
{
    const Options *options = server->options;
    if (!tokens_load(&server->site.tokens, problem) || !tokens_load(&server->site.metrics_tokens, problem) ||
        !(server->plain = new_mhd(server, false, problem)) ||
        (options->tls_cert && !(server->secure = new_mhd(server, true, problem))))
        return false;
    for (unsigned i = 0; i < sockets->count; i++, server->listener_count++) {
        server->listeners[i] = (Listener){.server = server, .socket = &sockets->items[i]};
        if (uv_poll_init(server->sweep.loop, &server->listeners[i].poll, sockets->items[i].fd) != 0)
            return coop_fail_memory(problem);
    }
    set_listening(server, true);
    uv_timer_start(&server->sweep, on_sweep, SWEEP_INTERVAL_MS, SWEEP_INTERVAL_MS);
    return true;
}

Server *server_new(Service *service, const Sockets *sockets, void (*shut_down)(void *context), void *context,
                   CoopProblem *problem)
{
    Server *server = calloc(1, sizeof *server);
    if (!server) {
        coop_fail_memory(problem);
        return NULL;
    }
    server->site = (Site){service, .private_socket = sockets->private_path, .shut_down = shut_down,
                          .context = context, .used_ms = uv_now(service->loop)};
    server->options = service->options;
    server->site.tokens = (Tokens){"--token-file", .path = service->options->token_file};
    server->site.metrics_tokens =
        (Tokens){"--metrics-token-file", .path = service->options->metrics_token_file};
    connections_init(&server->connections, service->loop);
    uv_timer_init(service->loop, &server->sweep);
    uv_timer_init(service->loop, &server->pause);
    if (start(server, sockets, problem))
        return server;
    server_free(server);
    return NULL;
}

static void reload_certificate(Server *server, CoopProblem *problem)
{
    size_t slot = 0;
    while (slot < MAX_OLD_INSTANCES && server->old[slot])
        slot++;
    Mhd *fresh = slot < MAX_OLD_INSTANCES ? new_mhd(server, true, problem) : NULL;
    if (!fresh) {
        log_error("keeping the earlier certificate: %s",
                  slot < MAX_OLD_INSTANCES ? problem->detail : "too many earlier ones are still in use");
        return;
    }
    server->old[slot] = server->secure;
    server->secure = fresh;
}

void server_reload(Server *server)
{
    AUTO_PROBLEM CoopProblem problem = {0};
    Tokens *files[] = {&server->site.tokens, &server->site.metrics_tokens};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (!tokens_load(files[i], &problem))
            log_error("keeping the earlier tokens: %s", problem.detail);
    if (server->secure)
        reload_certificate(server, &problem);
}

static void for_each_mhd(Server *server, void (*act)(Mhd *mhd))
{
    Mhd *current[] = {server->plain, server->secure};
    for (size_t i = 0; i < COUNT_OF(current) + MAX_OLD_INSTANCES; i++) {
        Mhd *mhd = i < COUNT_OF(current) ? current[i] : server->old[i - COUNT_OF(current)];
        if (mhd)
            act(mhd);
    }
}

void server_drain(Server *server)
{
    server->site.draining = true;
    /* What waits on a socket from systemd stays there for the next daemon. */
    for (Listener *listener = server->listeners; listener < server->listeners + server->listener_count;
         listener++)
        while (listener->socket->path && has_room(server) && accept_one(listener)) {
        }
    set_listening(server, false);
    uv_timer_stop(&server->pause);
}

void server_free(Server *server)
{
    if (!server)
        return;
    CoopProblem problem = {0};
    coop_fail(&problem, COOP_CODE_BUSY, "coopd is stopping; try again shortly");
    server->site.draining = true;
    for (Connection *connection = LIST_FIRST(&server->connections.all); connection;
         connection = LIST_NEXT(connection, link))
        exchange_interrupt(connection, &problem);
    /* To send those refusals. It may bring new requests, which must not be left suspended. */
    server->site.closed = true;
    for_each_mhd(server, mhd_flush);
    for_each_mhd(server, mhd_free);
    connections_cut(&server->connections, 0, UINT_MAX);
    tokens_clear(&server->site.tokens);
    tokens_clear(&server->site.metrics_tokens);

    void *handles[MAX_SOCKETS + 3] = {&server->sweep, &server->pause};
    for (unsigned i = 0; i < server->listener_count; i++)
        handles[2 + i] = &server->listeners[i].poll;
    handles_close_and_free(&server->closing, server, (uv_handle_t *const *)handles);
}

bool server_is_busy(const Server *server)
{
    return server->site.exchanges > 0;
}

uint64_t server_last_used_ms(const Server *server)
{
    return server->site.used_ms;
}
