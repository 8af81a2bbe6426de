#include "client/lib/spawn.h"

#include "proto/host/environment.h"
#include "proto/host/files.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_IDLE_EXIT "30m"

enum { GO_BETWEEN_STACK = 256 << 10 };

/* A vector whose strings lie in `environment`, or NULL without memory. */
static char **list_variables(const CoopBytes *environment)
{
    CoopBytes vector = {0};
    char *each = NULL;
    do {
        each = coop_environment_next(environment, each);
        coop_bytes_append(&vector, &each, sizeof each);
    } while (each);
    return (char **)coop_bytes_take(&vector);
}

/* The coopd that came with this code, whether that is a shared library or part of a program. */
static bool find_own_daemon(char found[PATH_MAX])
{
    static const char *const places[] = {"coopd", "../bin/coopd"};
    Dl_info info;
    struct link_map *object = NULL;
    bool shared = dladdr1(places, &info, (void **)&object, RTLD_DL_LINKMAP) && object->l_name[0];
    char directory[PATH_MAX];
    if (!realpath(shared ? object->l_name : "/proc/self/exe", directory))
        return false;
    *strrchr(directory, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (snprintf(found, PATH_MAX, "%s/%s", directory, places[i]) < PATH_MAX && access(found, X_OK) == 0)
            return true;
    return false;
}

typedef struct Launch {
    char *const *arguments;
    char *const *environment;
    int input;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
} Launch;

/* The caller's limits and cores were chosen for the caller. Only a hard limit cannot be undone. */
static void shed_limits(void)
{
    enum { USUAL_STACK = 8 << 20, USUAL_FILES = 1024 };
    static const struct {
        int resource;
        rlim_t wanted;
    } limits[] = {
        {RLIMIT_AS, RLIM_INFINITY},    {RLIMIT_CPU, RLIM_INFINITY},   {RLIMIT_DATA, RLIM_INFINITY},
        {RLIMIT_FSIZE, RLIM_INFINITY}, {RLIMIT_NPROC, RLIM_INFINITY}, {RLIMIT_NOFILE, USUAL_FILES},
        {RLIMIT_STACK, USUAL_STACK},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct rlimit limit;
        if (getrlimit(limits[i].resource, &limit) != 0 || limit.rlim_cur >= limits[i].wanted)
            continue;
        limit.rlim_cur = limits[i].wanted < limit.rlim_max ? limits[i].wanted : limit.rlim_max;
        setrlimit(limits[i].resource, &limit);
    }
    /* The kernel keeps those that the cgroup allows. */
    cpu_set_t all;
    memset(&all, 0xFF, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
}

/* Its descriptors, directory and limits are copies of the caller's. Returns an errno value. */
static int go_between(void *context)
{
    const Launch *launch = context;
    shed_limits();
    if (dup2(launch->input, STDIN_FILENO) < 0 || fcntl(STDIN_FILENO, F_SETFD, 0) != 0 || chdir("/") != 0)
        return errno;
    coop_close_from(STDERR_FILENO + 1);
    pid_t daemon = 0;
    return posix_spawnp(&daemon, launch->arguments[0], &launch->actions, &launch->attributes,
                        launch->arguments, launch->environment);
}

/* The daemon's parent exits at once, so the caller gains no child to wait for. That parent is a clone and not
 * a fork: it copies no memory, runs no fork handler and sends no SIGCHLD. Returns an errno value. */
static int launch_orphan(Launch *launch)
{
    AUTO_FREE char *stack = malloc(GO_BETWEEN_STACK);
    if (!stack)
        return ENOMEM;
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    int status = 0;
    pid_t child = clone(go_between, stack + GO_BETWEEN_STACK, CLONE_VM | CLONE_VFORK, launch);
    int failure = child < 0 || waitpid(child, &status, __WALL) < 0 ? errno : WEXITSTATUS(status);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return failure;
}

static bool isolate(Launch *launch, const char *log)
{
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setsigmask(&launch->attributes, &none);
    posix_spawnattr_setsigdefault(&launch->attributes, &all);
    posix_spawnattr_setflags(&launch->attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    posix_spawn_file_actions_t *actions = &launch->actions;
    return posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, log,
                                            O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600) == 0 &&
           posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO) == 0;
}

/* The lifeline is the writing end of the daemon's standard input. Returns an errno value. */
static int launch_with_lifeline(Launch *launch, const char *log, int *lifeline)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    posix_spawn_file_actions_init(&launch->actions);
    posix_spawnattr_init(&launch->attributes);
    launch->input = ends[0];
    int failure = isolate(launch, log) ? launch_orphan(launch) : ENOMEM;
    posix_spawnattr_destroy(&launch->attributes);
    posix_spawn_file_actions_destroy(&launch->actions);
    coop_close(&ends[0]);
    if (failure)
        coop_close(&ends[1]);
    *lifeline = ends[1];
    return failure;
}

CoopError *spawn_daemon(const Settings *settings, const char *socket, const char *log, int *lifeline)
{
    char own[PATH_MAX];
    char *program = settings->daemon ? settings->daemon : find_own_daemon(own) ? own : "coopd";
    char *idle = (char *)coop_environment_value(&settings->environment, "COOPD_IDLE_EXIT");
    AUTO_FREE char *address = coop_format("unix:%s", socket);
    AUTO_FREE char **environment = list_variables(&settings->environment);
    char *arguments[] = {program, "--listen", address, "--idle-exit", idle ? idle : DEFAULT_IDLE_EXIT, NULL};

    Launch launch = {.arguments = arguments, .environment = environment};
    int failure = address && environment ? launch_with_lifeline(&launch, log, lifeline) : ENOMEM;
    if (failure == ENOMEM)
        return error_memory();
    return failure ? error_new(COOP_ERROR_UNREACHABLE, "start_failed",
                               "cannot run %s: %s; install coopd, or name it in COOP_DAEMON", program,
                               error_reason(failure))
                   : NULL;
}
