#include "proto/host/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

void coop_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

static bool fail_with(int error)
{
    errno = error;
    return false;
}

void coop_close_from(int lowest)
{
    /* This leaves room for the listing, even in a full table. */
    close(lowest);
    AUTO_CLOSE int listing = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[2048];
    for (long size; (size = syscall(SYS_getdents64, listing, entries, sizeof entries)) > 0;) {
        for (long offset = 0; offset < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + offset);
            int fd = entry->d_name[0] == '.' ? -1 : atoi(entry->d_name);
            if (fd >= lowest && fd != listing)
                close(fd);
            offset += entry->d_reclen;
        }
    }
}

bool coop_read_all(int fd, size_t limit, CoopBytes *bytes)
{
    struct stat status;
    size_t expected = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    if (expected > limit)
        return fail_with(EFBIG);
    /* One byte more than expected, so that the read which finds the end needs no growth. */
    for (size_t start = bytes->size, room = expected + 1;; room = 1) {
        if (!coop_bytes_reserve(bytes, room))
            return fail_with(ENOMEM);
        ssize_t got = read(fd, bytes->data + bytes->size, bytes->capacity - bytes->size - 1);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return got == 0;
        bytes->size += (size_t)got;
        bytes->data[bytes->size] = '\0';
        if (bytes->size - start > limit)
            return fail_with(EFBIG);
    }
}

bool coop_read_file(const char *path, size_t limit, CoopBytes *bytes)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && coop_read_all(fd, limit, bytes);
}

bool coop_write_all(int fd, const void *data, size_t size)
{
    for (const char *next = data; size > 0;) {
        ssize_t written = write(fd, next, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return false;
        next += written;
        size -= (size_t)written;
    }
    return true;
}

bool coop_publish_file(const char *path, const void *data, size_t size)
{
    /* A random name, because process ids repeat across the hosts that share a directory. Not mkstemp, whose
     * mode ignores the umask. */
    unsigned long long nonce = 0;
    if (getrandom(&nonce, sizeof nonce, 0) < 0)
        return false;
    AUTO_FREE char *temporary = coop_format("%s" COOP_TEMPORARY_MARK "%016llx", path, nonce);
    if (!temporary)
        return fail_with(ENOMEM);
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return false;

    int error = coop_write_all(fd, data, size) ? 0 : errno;
    /* NFS reports a failed write at close. */
    if (close(fd) != 0 && !error)
        error = errno;
    if (!error && rename(temporary, path) == 0)
        return true;
    error = error ? error : errno;
    unlink(temporary);
    return fail_with(error);
}

bool coop_make_directories(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    const char *slash = strrchr(path, '/');
    if (errno != ENOENT || !slash || slash == path)
        return false;
    AUTO_FREE char *parent = strndup(path, (size_t)(slash - path));
    return parent && coop_make_directories(parent, mode) && (mkdir(path, mode) == 0 || errno == EEXIST);
}
