#include <dirent.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { NANOSECONDS = 1000 * 1000 * 1000 };

/* Allocates nothing, since it also runs in a child that shares its parent's memory. */
static void close_listed(int lowest)
{
    int listing = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[4096];
    for (long size; (size = syscall(SYS_getdents64, listing, entries, sizeof entries)) > 0;) {
        for (long offset = 0; offset < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + offset);
            int fd = entry->d_name[0] == '.' ? -1 : atoi(entry->d_name);
            if (fd >= lowest && fd != listing)
                close(fd);
            offset += entry->d_reclen;
        }
    }
    close(listing);
}

void closefrom(int lowest)
{
    /* Linux has this call from 5.9 on. */
    if (syscall(SYS_close_range, lowest, ~0U, 0) != 0)
        close_listed(lowest);
}

/* Untranslated, whatever locale the host program has set. glibc's "C" locale is static, and needs no freeing.
 */
const char *strerrordesc_np(int number)
{
    return strerror_l(number, newlocale(LC_ALL_MASK, "C", NULL));
}

/* The older waits know only the wall clock, so setting that clock during a wait moves the wait's end. */
static struct timespec on_wall_clock(clockid_t clock, const struct timespec *due)
{
    struct timespec now;
    struct timespec wall;
    clock_gettime(clock, &now);
    clock_gettime(CLOCK_REALTIME, &wall);
    long long total = (long long)(wall.tv_sec + due->tv_sec - now.tv_sec) * NANOSECONDS + wall.tv_nsec +
                      due->tv_nsec - now.tv_nsec;
    return (struct timespec){total / NANOSECONDS, total % NANOSECONDS};
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *due)
{
    struct timespec wall = on_wall_clock(clock, due);
    return pthread_cond_timedwait(condition, mutex, &wall);
}

int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock, const struct timespec *due)
{
    struct timespec wall = on_wall_clock(clock, due);
    return pthread_timedjoin_np(thread, result, &wall);
}
