#include "server/daemon.h"

#include "server/compiler/own_libraries.h"
#include "server/http/server.h"
#include "server/log.h"
#include "server/resources.h"
#include "server/ulimits.h"

#include <signal.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

enum { DRAIN_POLL_MS = 5, LONGEST_IDLE_POLL_MS = 1000, SPARE_DESCRIPTORS = 128 };

typedef struct Daemon {
    uv_loop_t loop;
    const Options *options;
    Metrics metrics;
    Sockets sockets;
    Service service;
    Server *server;
    uv_signal_t signals[3];
    uv_timer_t watchdog, idle, drain;
    uint64_t drain_deadline_ms;
    bool draining;
} Daemon;

static bool is_busy(const Daemon *daemon)
{
    return server_is_busy(daemon->server) || cache_is_busy(daemon->service.builders.cache);
}

static void on_drain_timer(uv_timer_t *timer)
{
    Daemon *daemon = CONTAINER_OF(timer, Daemon, drain);
    if (!is_busy(daemon) || uv_now(&daemon->loop) >= daemon->drain_deadline_ms)
        uv_stop(&daemon->loop);
}

static void drain(Daemon *daemon, const char *why)
{
    if (daemon->draining)
        return;
    log_info("stopping: %s", why);
    sd_notify(false, "STOPPING=1");
    server_drain(daemon->server);
    claims_drain(&daemon->service.calls.claims);
    sockets_withdraw(&daemon->sockets);
    daemon->draining = true;
    daemon->drain_deadline_ms = uv_now(&daemon->loop) + daemon->options->drain_timeout_ms;
    uv_timer_start(&daemon->drain, on_drain_timer, DRAIN_POLL_MS, DRAIN_POLL_MS);
}

static void on_shutdown_timer(uv_timer_t *timer)
{
    drain(CONTAINER_OF(timer, Daemon, idle), "a client asked");
}

/* Through the loop, since this is called from within libmicrohttpd. */
static void on_shutdown_request(void *context)
{
    uv_timer_start(&((Daemon *)context)->idle, on_shutdown_timer, 0, 0);
}

static void on_idle_timer(uv_timer_t *timer)
{
    Daemon *daemon = CONTAINER_OF(timer, Daemon, idle);
    uint64_t idle_ms = uv_now(&daemon->loop) - server_last_used_ms(daemon->server);
    if (!is_busy(daemon) && idle_ms >= daemon->options->idle_exit_ms)
        drain(daemon, "it has been idle");
}

static void on_signal(uv_signal_t *handle, int number)
{
    Daemon *daemon = handle->data;
    if (number == SIGHUP) {
        server_reload(daemon->server);
        cache_reload(daemon->service.builders.cache);
        log_info("reloaded tokens, keys and certificates");
    } else if (!daemon->draining) {
        drain(daemon, number == SIGTERM ? "SIGTERM" : "SIGINT");
    } else if (number == SIGINT) {
        daemon->drain_deadline_ms = 0;
    }
}

static void on_watchdog_timer(uv_timer_t *timer)
{
    (void)timer;
    sd_notify(false, "WATCHDOG=1");
}

/* Before the daemon listens, so that whoever can connect can also stop it cleanly. */
static void watch_signals(Daemon *daemon)
{
    static const int numbers[COUNT_OF(daemon->signals)] = {SIGTERM, SIGINT, SIGHUP};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uv_signal_init(&daemon->loop, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, numbers[i]);
    }
}

static void start_timers(Daemon *daemon)
{
    uv_timer_init(&daemon->loop, &daemon->watchdog);
    uv_timer_init(&daemon->loop, &daemon->idle);
    uv_timer_init(&daemon->loop, &daemon->drain);
    uint64_t watchdog_us = 0;
    if (sd_watchdog_enabled(false, &watchdog_us) > 0)
        uv_timer_start(&daemon->watchdog, on_watchdog_timer, 0, watchdog_us / 3000 + 1);
    uint64_t poll_ms = daemon->options->idle_exit_ms / 4 + 1;
    poll_ms = poll_ms < LONGEST_IDLE_POLL_MS ? poll_ms : LONGEST_IDLE_POLL_MS;
    if (daemon->options->idle_exit_ms)
        uv_timer_start(&daemon->idle, on_idle_timer, poll_ms, poll_ms);
}

/* Connections must leave descriptors for workers and the cache, or a crowd would make every miss fail. */
static void fit_connections(Options *options)
{
    unsigned spare = SPARE_DESCRIPTORS + 2 * options->pool.workers + (unsigned)own_libraries()->count;
    unsigned available = claim_descriptors(options->max_connections + spare);
    unsigned fitting = available > 2 * spare ? available - spare : available / 4 + 1;
    if (available >= options->max_connections + spare || fitting >= options->max_connections)
        return;
    log_warning("taking %u connections at most, as the limit on open files is %u", fitting, available);
    options->max_connections = fitting;
}

/* Returns whether every thread has ended. */
static bool tear_down(Daemon *daemon)
{
    server_free(daemon->server);
    sockets_withdraw(&daemon->sockets);
    bool stopped = service_stop(&daemon->service);
    handle_close(&daemon->watchdog);
    handle_close(&daemon->idle);
    handle_close(&daemon->drain);
    for (size_t i = 0; i < COUNT_OF(daemon->signals); i++)
        handle_close(&daemon->signals[i]);
    signal(SIGTERM, SIG_IGN);
    /* Until the workers have been reaped. */
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon->loop);
    sockets_close(&daemon->sockets);
    return stopped;
}

static void report(CoopProblem *problem)
{
    ulimits_blame(problem);
    log_error("%s", problem->detail);
}

int daemon_run(Options *options)
{
    static Daemon daemon;
    daemon.options = options;
    UlimitNote note = ulimits_note();
    if (note.text[0])
        log_warning("if compiles fail: %s", note.text);
    fit_connections(options);
    AUTO_PROBLEM CoopProblem problem = {0};
    int result = uv_loop_init(&daemon.loop);
    if (result != 0) {
        coop_fail(&problem, COOP_CODE_INTERNAL, "cannot start: %s", uv_strerror(result));
        report(&problem);
        return EXIT_FAILURE;
    }
    watch_signals(&daemon);
    bool started = sockets_open(&daemon.sockets, options, &problem) &&
                   service_start(&daemon.service, &daemon.loop, options, &daemon.metrics, &problem) &&
                   (daemon.server =
                        server_new(&daemon.service, &daemon.sockets, on_shutdown_request, &daemon, &problem));
    if (started) {
        start_timers(&daemon);
        sd_notify(false, "READY=1");
        uv_run(&daemon.loop, UV_RUN_DEFAULT);
    } else {
        report(&problem);
    }
    int status = started ? EXIT_SUCCESS : EXIT_FAILURE;
    /* A thread that hangs in a file system still uses the tiers and the libraries beneath them. */
    if (!tear_down(&daemon))
        _exit(status);
    return status;
}
