#include "server/compiler/worker/worker.h"

#include "proto/host/files.h"
#include "server/compiler/job.h"
#include "server/compiler/worker/scout.h"
#include "server/compiler/worker/zygote.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static const struct {
    const char *role;
    void (*answer)(MessageReader *request, CoopBytes *reply);
} scouts[] = {
    {ROLE_TOOLCHAINS, scout_toolchains},
    {ROLE_HEADERS, scout_headers},
    {ROLE_GPUS, scout_gpus},
};

static bool run_scout(const char *role)
{
    AUTO_BYTES CoopBytes request = {0};
    AUTO_BYTES CoopBytes reply = {0};
    prctl(PR_SET_NAME, "coopd-scout");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!coop_read_all(WORKER_SOCKET_FD, 1 << 20, &request))
        return false;
    MessageReader reader = message_read(&request);
    for (size_t i = 0; i < COUNT_OF(scouts); i++)
        if (strcmp(role, scouts[i].role) == 0)
            scouts[i].answer(&reader, &reply);
    return !reply.failed && coop_write_all(WORKER_SOCKET_FD, reply.data, reply.size) &&
           close(WORKER_SOCKET_FD) == 0;
}

_Noreturn void worker_main(const char *role)
{
    /* A crash in NVIDIA's libraries would otherwise write hundreds of megabytes. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* A group of its own, so that Ctrl-C lets its jobs finish. Not a session, which the scheduler would weigh
     * as the daemon's equal. */
    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN);
    /* Whatever the daemon inherited is none of a worker's business. */
    coop_close_from(WORKER_SOCKET_FD + 1);
    bool done = strcmp(role, ROLE_ZYGOTE) == 0 ? zygote_run() : run_scout(role);
    /* Not exit(), since the libraries' destructors only take time. */
    _exit(done ? EXIT_SUCCESS : EXIT_FAILURE);
}
