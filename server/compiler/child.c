#include "server/compiler/child.h"

#include "proto/host/environment.h"
#include "proto/host/files.h"
#include "server/compiler/job.h"
#include "server/compiler/own_libraries.h"
#include "server/compiler/pch_directory.h"
#include "server/compiler/worker/worker.h"
#include "server/log.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { MAX_VARIABLES = 16 };

struct Child {
    uv_process_t process;
    uv_timer_t grace;
    uv_work_t sweep;
    Closing closing;
    bool is_zygote;
    bool killed; /* by the daemon */
    bool exited;
    bool released;
};

static bool is_one_of(const char *variable, const char *const *names)
{
    size_t length = strcspn(variable, "=");
    for (; *names; names++)
        if (strlen(*names) == length && strncmp(variable, *names, length) == 0)
            return true;
    return false;
}

/* A list of what passes, so that no secret does, nor any variable that changes the compiler's output. */
static void choose_environment(bool is_zygote, char **chosen)
{
    static const char *const for_all[] = {"LD_LIBRARY_PATH", "TMPDIR", NULL};
    static const char *const for_scouts[] = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
                                             COOP_NODE_TOOLKIT_VARIABLE, NULL};
    size_t count = 0;
    for (char **variable = environ; *variable && count < MAX_VARIABLES; variable++)
        if (is_one_of(*variable, for_all) || (!is_zygote && (is_one_of(*variable, for_scouts) ||
                                                             is_one_of(*variable, coop_toolkit_variables))))
            chosen[count++] = *variable;
    chosen[count] = NULL;
}

static void free_if_done(Child *child)
{
    if (child->exited && child->released)
        handles_close_and_free(&child->closing, child, HANDLES(&child->process, &child->grace));
}

static void sweep(uv_work_t *work)
{
    (void)work;
    pch_directory_sweep();
}

static void on_swept(uv_work_t *work, int status)
{
    (void)status;
    Child *child = CONTAINER_OF(work, Child, sweep);
    child->exited = true;
    free_if_done(child);
}

static void on_exit_of(uv_process_t *process, int64_t status, int signal_number)
{
    Child *child = CONTAINER_OF(process, Child, process);
    uv_timer_stop(&child->grace);
    if (signal_number != 0 && !(child->killed && signal_number == SIGKILL))
        log_signal(child->is_zygote ? "a zygote" : "a scout", process->pid, signal_number);
    process->pid = 0;
    /* A zygote that ends badly may have been making its PCH. */
    if (child->is_zygote && (status != 0 || signal_number != 0))
        uv_queue_work(process->loop, &child->sweep, sweep, on_swept);
    else
        on_swept(&child->sweep, 0);
}

static int spawn(uv_loop_t *loop, Child *child, const char *role, int socket)
{
    const OwnLibraries *libraries = own_libraries();
    char *environment[MAX_VARIABLES + 2] = {(char *)libraries->preload};
    choose_environment(child->is_zygote, environment + (libraries->count > 0));
    uv_stdio_container_t descriptors[FIRST_LIBRARY_FD + MAX_OWN_LIBRARIES] = {
        [STDERR_FILENO] = {UV_INHERIT_FD, {.fd = STDERR_FILENO}},
        [WORKER_SOCKET_FD] = {UV_INHERIT_FD, {.fd = socket}},
    };
    for (int i = 0; i < libraries->count; i++)
        descriptors[FIRST_LIBRARY_FD + i] = (uv_stdio_container_t){UV_INHERIT_FD, {.fd = libraries->fds[i]}};
    uv_process_options_t options = {
        .exit_cb = on_exit_of,
        /* Not the binary's path, where an upgrade may have put another version. */
        .file = "/proc/self/exe",
        .args = (char *[]){"coopd", WORKER_FLAG, (char *)role, NULL},
        .env = environment,
        .stdio_count = FIRST_LIBRARY_FD + libraries->count,
        .stdio = descriptors,
    };
    return uv_spawn(loop, &child->process, &options);
}

Child *child_start(uv_loop_t *loop, const char *role, int socket_type, int *socket)
{
    int ends[2];
    if (socketpair(AF_UNIX, socket_type | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    Child *child = calloc(1, sizeof *child);
    if (!child)
        return NULL;
    child->is_zygote = strcmp(role, ROLE_ZYGOTE) == 0;
    uv_timer_init(loop, &child->grace);
    int result = spawn(loop, child, role, theirs);
    if (result != 0) {
        child->exited = child->released = true;
        free_if_done(child);
        errno = -result;
        return NULL;
    }
    *socket = ours;
    ours = -1;
    return child;
}

static void on_grace_over(uv_timer_t *timer)
{
    Child *child = CONTAINER_OF(timer, Child, grace);
    child->killed = true;
    uv_process_kill(&child->process, SIGKILL);
}

void child_release(Child *child, uint64_t grace_ms)
{
    if (!child)
        return;
    child->released = true;
    if (child->process.pid)
        uv_timer_start(&child->grace, on_grace_over, grace_ms, 0);
    free_if_done(child);
}
