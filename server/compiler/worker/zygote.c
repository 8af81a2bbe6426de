#include "server/compiler/worker/zygote.h"

#include "proto/host/files.h"
#include "proto/record.h"
#include "server/compiler/worker/fingerprint.h"
#include "server/compiler/worker/prefault.h"
#include "server/compiler/worker/prepared.h"
#include "server/compiler/worker/sandbox.h"
#include "server/compiler/zygote_protocol.h"
#include "server/log.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_LOG = 64 << 10, MAX_DYING = 64, REAP_INTERVAL_MS = 20, NICENESS = 5 };

static const struct {
    JobStatus (*prepare)(Prepared *prepared, JobOutput *output);
    JobStatus (*run)(const Prepared *prepared, MessageReader *request, JobOutput *output);
} kinds[] = {
    [JOB_COMPILE] = {bundle_job_prepare, bundle_job_run},
    [JOB_LINK] = {link_job_prepare, link_job_run},
};

typedef struct Zygote {
    Prepared prepared;
    uint64_t memory_limit;
    bool rehearsed;
    pid_t dying[MAX_DYING]; /* killed but not yet reaped; waiting for each would delay the next fork */
    unsigned dying_count;
} Zygote;

/* On top of what is inherited, since NVRTC reserves far more than it touches. */
static void limit_memory(uint64_t limit)
{
    AUTO_BYTES CoopBytes status = {0};
    const char *line =
        coop_read_file("/proc/self/status", 1 << 16, &status) ? strstr(status.data, "VmData:") : NULL;
    rlim_t total = limit + (line ? strtoull(line + strlen("VmData:"), NULL, 10) << 10 : 0);
    setrlimit(RLIMIT_DATA, &(struct rlimit){total, total});
}

static CoopBytes make_reply(const JobOutput *output)
{
    CoopBytes reply = {0};
    message_put(&reply, &output->report, sizeof output->report);
    message_put(&reply, coop_bytes_text(&output->log),
                output->log.size < LONGEST_LOG ? output->log.size : LONGEST_LOG);
    message_put_text(&reply, coop_bytes_text(&output->layout));
    message_put_text(&reply, coop_bytes_text(&output->kernels));
    message_put(&reply, coop_bytes_text(&output->payload),
                output->report.status == JOB_DONE ? output->payload.size : 0);
    return reply;
}

/* To make or use a PCH, NVRTC maps a file in TMPDIR, and gets SIGBUS if that fills up. The process cannot go
 * on, but it can tell the daemon, which then has the job done without a PCH. */
static const void *last_words;
static size_t last_words_size;

static void on_bus_error(int number)
{
    send(WORKER_SOCKET_FD, last_words, last_words_size, MSG_NOSIGNAL);
    raise(number);
}

static void on_no_room_send(const void *words, size_t size)
{
    last_words = words;
    last_words_size = size;
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error, .sa_flags = (int)SA_RESETHAND}, NULL);
}

/* All that can be done before the job arrives is done first, since a fork is made ahead of need. */
static _Noreturn void be_fork(const Zygote *zygote, pid_t parent)
{
    prctl(PR_SET_NAME, "coopd-job");
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    limit_memory(zygote->memory_limit);
    prefault_until_readable(WORKER_SOCKET_FD);
    const char *obstacle = zygote->prepared.spec.confine ? sandbox_enter(true) : NULL;

    JobOutput output = {.report.status = JOB_BROKEN};
    CoopBytes request = {0};
    if (obstacle)
        coop_bytes_printf(&output.log, "%s: %s", obstacle, strerror(errno));
    if (!coop_read_all(WORKER_SOCKET_FD, 2 * (size_t)COOP_RECORD_MAX_SIZE, &request) || request.size == 0)
        _exit(EXIT_FAILURE);
    CoopBytes no_room = make_reply(&(JobOutput){.report.status = JOB_NO_ROOM});
    if (zygote->prepared.has_pch)
        on_no_room_send(no_room.data, no_room.size);
    MessageReader reader = message_read(&request);
    if (!obstacle)
        output.report.status = kinds[zygote->prepared.spec.kind].run(&zygote->prepared, &reader, &output);
    CoopBytes reply = make_reply(&output);
    coop_write_all(WORKER_SOCKET_FD, reply.data, reply.size);
    /* The daemon reads until the end, and should not wait for this process to be torn down. */
    close(WORKER_SOCKET_FD);
    _exit(EXIT_SUCCESS);
}

static bool report_failure(JobStatus status, const char *detail)
{
    ZygoteNotice notice = {.status = status};
    snprintf(notice.detail, sizeof notice.detail, "%s", detail);
    notice_send(WORKER_SOCKET_FD, &notice, -1);
    return false;
}

static bool make_fork(const Zygote *zygote)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return report_failure(JOB_BROKEN, strerror(errno));
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0) {
        dup2(ends[1], WORKER_SOCKET_FD);
        close(ends[0]);
        close(ends[1]);
        be_fork(zygote, parent);
    }
    bool sent = pid < 0 ? report_failure(JOB_BROKEN, strerror(errno))
                        : notice_send(WORKER_SOCKET_FD, &(ZygoteNotice){.pid = pid}, ends[0]);
    close(ends[0]);
    close(ends[1]);
    return sent;
}

static void reap(Zygote *zygote, int flags)
{
    for (unsigned i = zygote->dying_count; i-- > 0;) {
        int status = 0;
        if (waitpid(zygote->dying[i], &status, flags) == 0)
            continue;
        if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
            log_signal("a job", zygote->dying[i], WTERMSIG(status));
        zygote->dying[i] = zygote->dying[--zygote->dying_count];
    }
}

static void end_fork(Zygote *zygote, pid_t pid)
{
    if (zygote->dying_count == MAX_DYING)
        reap(zygote, 0);
    kill(pid, SIGKILL);
    zygote->dying[zygote->dying_count++] = pid;
}

static void take_orders(Zygote *zygote)
{
    for (;; reap(zygote, WNOHANG)) {
        struct pollfd daemon = {WORKER_SOCKET_FD, POLLIN, 0};
        if (poll(&daemon, 1, zygote->dying_count ? REAP_INTERVAL_MS : -1) <= 0)
            continue;
        pid_t order = 0;
        if (recv(WORKER_SOCKET_FD, &order, sizeof order, 0) != sizeof order)
            return;
        if (order > 0)
            end_fork(zygote, order);
        else if (!make_fork(zygote))
            return;
        if (!zygote->rehearsed && zygote->prepared.spec.kind == JOB_COMPILE)
            bundle_job_rehearse(&zygote->prepared);
        zygote->rehearsed = true;
    }
}

static bool prepare(Prepared *prepared)
{
    const Toolchain *toolchain = &prepared->spec.toolchain;
    /* The working directory, too, finds its way into NVRTC's output. */
    if (chdir("/") != 0 || !headers_mount(&toolchain->files))
        return report_failure(JOB_STALE, strerror(errno));
    if (!nvrtc_load(toolchain->files.nvrtc, &prepared->nvrtc))
        return report_failure(JOB_STALE, dlerror());
    if (!library_unchanged(toolchain->files.nvrtc, &toolchain->compiler))
        return report_failure(JOB_STALE, "NVRTC has changed");
    AUTO_OUTPUT JobOutput output = {0};
    static const ZygoteNotice no_room = {.status = JOB_NO_ROOM};
    if (implementations[prepared->spec.implementation].needs_cccl && !prepared->spec.without_pch)
        on_no_room_send(&no_room, sizeof no_room);
    JobStatus status = kinds[prepared->spec.kind].prepare(prepared, &output);
    signal(SIGBUS, SIG_DFL);
    if (status == JOB_DONE)
        return true;
    return report_failure(status, coop_bytes_text(&output.log));
}

bool zygote_run(void)
{
    static ZygoteSetup setup;
    static Zygote zygote;
    prctl(PR_SET_NAME, "coopd-zygote");
    if (recv(WORKER_SOCKET_FD, &setup, sizeof setup, 0) != sizeof setup || getpgrp() != getpid())
        return false;
    /* Hits come before compiles, but not by so much that a busy application starves them. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    zygote.prepared.spec = setup.spec;
    zygote.memory_limit = setup.memory_limit;
    if (!prepare(&zygote.prepared))
        return false;
    malloc_trim(0);
    take_orders(&zygote);

    /* This process leads a group that holds only its forks. SIGUSR2 ends those that
     * run, SIGCONT wakes any that were stopped, and the daemon's SIGKILL follows if that is not enough. */
    signal(SIGUSR2, SIG_IGN);
    kill(0, SIGUSR2);
    kill(0, SIGCONT);
    while (wait(NULL) > 0) {
    }
    return true;
}
