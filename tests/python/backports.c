/* Checks deploy/manylinux/backports.c, when built with it by the wheel's compiler. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MILLION = 1000 * 1000, KEPT = 10, HIGHEST = 900 };

static void check_closefrom(void)
{
    for (int fd = KEPT; fd <= HIGHEST; fd++)
        dup2(STDERR_FILENO, fd);
    closefrom(KEPT + 1);
    for (int fd = KEPT; fd <= HIGHEST; fd++)
        assert((fcntl(fd, F_GETFD) >= 0) == (fd == KEPT));
}

/* As on a kernel before 5.9. */
static void lose_close_range(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close_range, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof steps / sizeof *steps, steps};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
    long refused = syscall(SYS_close_range, HIGHEST, HIGHEST, 0);
    assert(refused < 0 && errno == ENOSYS);
}

static long long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / MILLION;
}

static struct timespec at(long long ms)
{
    return (struct timespec){ms / 1000, ms % 1000 * MILLION};
}

static void *sleep_for_ever(void *unused)
{
    pause();
    return unused;
}

static void check_waits(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    long long start = now_ms();
    struct timespec due = at(start + 100);
    pthread_mutex_lock(&mutex);
    int waited = pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, &due);
    assert(waited == ETIMEDOUT && now_ms() >= start + 99);

    pthread_t thread;
    pthread_create(&thread, NULL, sleep_for_ever, NULL);
    due = at(start + 200);
    int joined = pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &due);
    assert(joined == ETIMEDOUT && now_ms() >= start + 199);
}

int main(void)
{
    assert(strcmp(strerrordesc_np(ENOENT), "No such file or directory") == 0);
    check_closefrom();
    lose_close_range();
    check_closefrom();
    check_waits();
    return 0;
}
