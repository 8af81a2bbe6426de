#include "client/lib/lifecycle.h"

#include "client/lib/process.h"
#include "client/lib/spawn.h"
#include "proto/host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { LONGEST_PAUSE_MS = 50 };

typedef struct Sibling {
    char path[sizeof(struct sockaddr_un) + 8];
} Sibling;

static Sibling beside(const char *socket, const char *suffix)
{
    Sibling sibling;
    snprintf(sibling.path, sizeof sibling.path, "%s%s", socket, suffix);
    return sibling;
}

/* A sixteenth of the wait so far: quick events are seen within a millisecond, and slow ones cost little. */
static int pause_after(int64_t since_ms)
{
    int64_t pause = 1 + (process_now_ms() - since_ms) / 16;
    return pause < LONGEST_PAUSE_MS ? (int)pause : LONGEST_PAUSE_MS;
}

static bool is_listening(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    AUTO_CLOSE int caller = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return caller >= 0 &&
           (connect(caller, (struct sockaddr *)&address, sizeof address) == 0 || errno == EAGAIN);
}

/* Explicit, because a fork on another thread may hold a copy of the descriptor. */
static void unlock_and_close(int *fd)
{
    if (*fd >= 0)
        flock(*fd, LOCK_UN);
    coop_close(fd);
}

static bool is_alive(const char *socket)
{
    AUTO(unlock_and_close) int lock = open(beside(socket, ".lock").path, O_RDONLY | O_CLOEXEC);
    return lock >= 0 && flock(lock, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static CoopError *exited_early(const char *log)
{
    AUTO_BYTES CoopBytes text = {0};
    coop_read_file(log, 1 << 20, &text);
    while (text.size && text.data[text.size - 1] == '\n')
        text.data[--text.size] = '\0';
    const char *last = strrchr(coop_bytes_text(&text), '\n');
    AUTO_FREE char *message = coop_format("the private daemon exited as it started (see %s): %.500s", log,
                                          last        ? last + 1
                                          : text.size ? text.data
                                                      : "it gave no reason");
    return message ? error_copy(&(CoopError){COOP_ERROR_UNREACHABLE, message, "start_failed", "", text.data})
                   : error_memory();
}

static CoopError *cannot_lock(const char *path)
{
    return error_new(COOP_ERROR_UNREACHABLE, "start_failed", "cannot lock %s to start the private daemon: %s",
                     path, error_reason(errno));
}

static int open_start_lock(const char *path)
{
    /* A cleaner of /tmp may have taken the directory since the client was opened. */
    Sibling directory = beside(path, "");
    *strrchr(directory.path, '/') = '\0';
    struct stat status;
    if ((mkdir(directory.path, 0700) != 0 && errno != EEXIST) || lstat(directory.path, &status) != 0)
        return -1;
    errno = EPERM;
    bool private = S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & 077);
    return private ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
}

CoopError *lifecycle_start(const Settings *settings, const char *socket, int64_t deadline_ms)
{
    Sibling log = beside(socket, LIFECYCLE_LOG_SUFFIX);
    Sibling start = beside(socket, ".start");
    AUTO(unlock_and_close) int lock = open_start_lock(start.path);
    if (lock < 0)
        return cannot_lock(start.path);

    AUTO_CLOSE int lifeline = -1;
    for (int64_t since = process_now_ms(); process_now_ms() < deadline_ms;) {
        /* The lock comes first: whoever held it before may just have started a daemon. */
        bool locked = flock(lock, LOCK_EX | LOCK_NB) == 0;
        if (!locked && errno != EWOULDBLOCK)
            return cannot_lock(start.path);
        if (is_listening(socket))
            return NULL;
        CoopError *error = NULL;
        if (locked && lifeline < 0 && !is_alive(socket) &&
            (error = spawn_daemon(settings, socket, log.path, &lifeline)))
            return error;
        if (poll(&(struct pollfd){.fd = lifeline}, 1, pause_after(since)) > 0) {
            /* If it lost to a daemon that was started by hand, wait for that one. */
            if (!is_alive(socket))
                return exited_early(log.path);
            coop_close(&lifeline);
        }
    }
    return error_new(COOP_ERROR_UNREACHABLE, "start_failed",
                     "the private daemon did not listen on %s within the timeout; see %s", socket, log.path);
}

static bool is_replaced(const char *socket, const struct stat *before)
{
    struct stat now;
    return stat(socket, &now) == 0 &&
           (now.st_ino != before->st_ino || now.st_mtim.tv_sec != before->st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != before->st_mtim.tv_nsec);
}

CoopError *lifecycle_await_exit(const char *socket, const struct stat *before, int64_t deadline_ms)
{
    for (int64_t since = process_now_ms(); is_alive(socket) && !is_replaced(socket, before);) {
        if (process_now_ms() >= deadline_ms)
            return error_new(COOP_ERROR_TIMEOUT, "timed_out", "the daemon on %s is still finishing its work",
                             socket);
        process_sleep_ms(pause_after(since));
    }
    return NULL;
}
