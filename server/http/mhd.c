#include "server/http/mhd.h"

#include "proto/host/files.h"

#include <errno.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <string.h>

enum { LARGEST_PEM = 1 << 20, CONNECTION_MEMORY = 16 << 10 };

struct Mhd {
    struct MHD_Daemon *daemon;
    void *owner;
    CoopBytes certificate, key; /* libmicrohttpd keeps pointers to these */
    char complaint[256];        /* its last message */
    uv_poll_t poll;
    uv_idle_t idle;
    Closing closing;
};

static void mhd_run(Mhd *mhd)
{
    uv_idle_stop(&mhd->idle);
    MHD_run(mhd->daemon);
    /* It has no timeouts of its own, so a timeout means work that is ready. */
    MHD_UNSIGNED_LONG_LONG timeout = 0;
    if (MHD_get_timeout(mhd->daemon, &timeout) == MHD_YES)
        mhd_wake(mhd);
}

void mhd_flush(Mhd *mhd)
{
    /* One run takes the replies, and the next writes them. */
    mhd_run(mhd);
    mhd_run(mhd);
}

static void on_idle(uv_idle_t *idle)
{
    mhd_run(CONTAINER_OF(idle, Mhd, idle));
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    mhd_run(CONTAINER_OF(poll, Mhd, poll));
}

void mhd_wake(Mhd *mhd)
{
    uv_idle_start(&mhd->idle, on_idle);
}

/* Its messages are mostly about clients that went away, and matter only if it does not start. */
static void on_complaint(void *context, const char *format, va_list arguments)
{
    Mhd *mhd = context;
    if (!mhd->daemon && !mhd->complaint[0]) {
        vsnprintf(mhd->complaint, sizeof mhd->complaint, format, arguments);
        mhd->complaint[strcspn(mhd->complaint, "\n")] = '\0';
    }
}

static bool read_pem(const char *option, const char *path, CoopBytes *pem, CoopProblem *problem)
{
    if (!coop_read_file(path, LARGEST_PEM, pem))
        return coop_fail(problem, COOP_CODE_INVALID_VALUE, "%s: cannot read %s: %s", option, path,
                         strerror(errno));
    if (!strstr(coop_bytes_text(pem), "-----BEGIN"))
        return coop_fail(problem, COOP_CODE_INVALID_VALUE, "%s: %s is not in PEM form", option, path);
    return true;
}

static bool start(Mhd *mhd, uv_loop_t *loop, const MhdHandlers *handlers, CoopProblem *problem)
{
    bool tls = mhd->certificate.size > 0;
    struct MHD_OptionItem secure[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, mhd->certificate.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, mhd->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG |
                     (tls ? MHD_USE_TLS : 0);
    mhd->daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, handlers->request, handlers->owner, MHD_OPTION_EXTERNAL_LOGGER, on_complaint,
        mhd, MHD_OPTION_NOTIFY_CONNECTION, handlers->connection, mhd, MHD_OPTION_NOTIFY_COMPLETED,
        handlers->completed, handlers->owner, MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT_MAX,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY, MHD_OPTION_ARRAY,
        tls ? secure : secure + COUNT_OF(secure) - 1, MHD_OPTION_END);
    if (!mhd->daemon)
        return coop_fail(problem, COOP_CODE_INVALID_VALUE, "%s: %s",
                         tls ? "--tls-cert and --tls-key must be a certificate and its unencrypted key"
                             : "the HTTP server does not start",
                         mhd->complaint);
    int events = MHD_get_daemon_info(mhd->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    uv_idle_init(loop, &mhd->idle);
    if (uv_poll_init(loop, &mhd->poll, events) == 0 &&
        uv_poll_start(&mhd->poll, UV_READABLE, on_readable) == 0)
        return true;
    return coop_fail_memory(problem);
}

Mhd *mhd_new(uv_loop_t *loop, const MhdHandlers *handlers, const char *certificate_file, const char *key_file,
             CoopProblem *problem)
{
    Mhd *mhd = calloc(1, sizeof *mhd);
    if (!mhd) {
        coop_fail_memory(problem);
        return NULL;
    }
    mhd->owner = handlers->owner;
    if ((!certificate_file || (read_pem("--tls-cert", certificate_file, &mhd->certificate, problem) &&
                               read_pem("--tls-key", key_file, &mhd->key, problem))) &&
        start(mhd, loop, handlers, problem))
        return mhd;
    mhd_free(mhd);
    return NULL;
}

void mhd_free(Mhd *mhd)
{
    if (!mhd)
        return;
    if (uv_is_active((uv_handle_t *)&mhd->poll))
        uv_poll_stop(&mhd->poll);
    if (mhd->daemon)
        MHD_stop_daemon(mhd->daemon);
    if (mhd->key.size)
        OPENSSL_cleanse(mhd->key.data, mhd->key.size);
    coop_bytes_clear(&mhd->certificate);
    coop_bytes_clear(&mhd->key);
    handles_close_and_free(&mhd->closing, mhd, HANDLES(&mhd->poll, &mhd->idle));
}

void *mhd_owner(const Mhd *mhd)
{
    return mhd->owner;
}

bool mhd_is_empty(const Mhd *mhd)
{
    return MHD_get_daemon_info(mhd->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections == 0;
}

void mhd_add(Mhd *mhd, int fd, const struct sockaddr *peer, socklen_t peer_size)
{
    MHD_add_connection(mhd->daemon, fd, peer, peer_size);
    mhd_wake(mhd);
}
