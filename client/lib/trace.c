#include "client/lib/trace.h"

#include "client/lib/process.h"
#include "proto/digest.h"
#include "proto/host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(CoopDigest));
}

/* False if it was known already. */
static bool remember(Trace *trace, CoopDigest digest)
{
    AUTO_FREE CoopDigest *copy = malloc(sizeof *copy);
    if (!copy)
        return true;
    *copy = digest;
    process_lock();
    CoopDigest **node = tsearch(copy, &trace->seen, compare);
    bool known = node && *node != copy;
    process_unlock();
    if (node && !known)
        copy = NULL;
    return !known;
}

static void forget(Trace *trace, CoopDigest digest)
{
    process_lock();
    CoopDigest **node = tfind(&digest, &trace->seen, compare);
    AUTO_FREE CoopDigest *kept = node ? *node : NULL;
    tdelete(&digest, &trace->seen, compare);
    process_unlock();
}

/* Opened for each line, since a child may have closed the descriptors that it inherited. */
static int open_to_append(const char *path)
{
    return open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
}

static void remember_past(Trace *trace)
{
    FILE *file = fopen(trace->path, "re");
    if (!file)
        return;
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    for (ssize_t length; (length = getline(&line, &room, file)) > 0;)
        remember(trace, coop_digest(line, (size_t)length));
    fclose(file);
}

CoopError *trace_open(Trace *trace, const char *path)
{
    AUTO_CLOSE int fd = open_to_append(path);
    if (fd < 0)
        return error_setting("trace (COOP_TRACE): cannot write %s: %s", path, error_reason(errno));
    trace->path = path;

    /* So that running an application again adds only what is new. A pipe or terminal has no past. */
    if (lseek(fd, 0, SEEK_END) > 0)
        remember_past(trace);
    return NULL;
}

void trace_close(Trace *trace)
{
    tdestroy(TAKE(trace->seen), free);
}

/* With a newline in front too, for when it follows a line that was cut short. */
static char *make_line(const CoopRequest *request, const char *arch)
{
    AUTO_REQUEST CoopRequest *copy = request_adopt(cJSON_Duplicate(request->root, true));
    if (arch && !coop_json_member(request->root, "kernel"))
        coop_request_set(copy, COOP_BUNDLE, "arch", arch);
    AUTO_FREE char *text = NULL;
    AUTO_ERROR CoopError *error = request_print(copy, &text);
    return error ? NULL : coop_format("\n%s\n", text);
}

/* A full disk may have cut the last line short. A pipe or a terminal has no last line. */
static bool ends_in_mid_line(int fd)
{
    off_t size = lseek(fd, 0, SEEK_END);
    char last = '\n';
    return size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
}

void trace_note(Trace *trace, const CoopRequest *request, const char *arch)
{
    AUTO_FREE char *text = trace->path && request ? make_line(request, arch) : NULL;
    if (!text)
        return;
    const char *line = text + 1;
    CoopDigest digest = coop_digest(line, strlen(line));
    if (!remember(trace, digest))
        return;
    AUTO_CLOSE int fd = open_to_append(trace->path);
    if (fd >= 0 && ends_in_mid_line(fd))
        line = text;
    if (fd < 0 || !coop_write_all(fd, line, strlen(line)))
        forget(trace, digest);
}
