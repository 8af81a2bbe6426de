#include "server/resources.h"

#include "proto/host/files.h"
#include "proto/list.h"

#include <sched.h>
#include <string.h>
#include <sys/resource.h>

/* Reads a group's limit from the text of one of its files. UINT64_MAX for none. */
typedef uint64_t (*LimitReader)(const char *text);

/* "QUOTA PERIOD", or "max PERIOD". */
static uint64_t read_cpus(const char *text)
{
    char *rest = NULL;
    uint64_t quota = strtoull(text, &rest, 10);
    uint64_t period = strtoull(rest, NULL, 10);
    return quota && period ? (quota + period - 1) / period : UINT64_MAX;
}

/* A number, or "max". */
static uint64_t read_bytes(const char *text)
{
    uint64_t bytes = strtoull(text, NULL, 10);
    return bytes ? bytes : UINT64_MAX;
}

/* A line of /proc/self/cgroup is "NUMBER:CONTROLLERS:PATH", and version 2 lists no controllers. */
static char *find_group(char *groups, const char *controller)
{
    for (char *line; (line = strsep(&groups, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && !*controllers && !*controller)
            return line;
        for (const char *each; line && (each = coop_list_next(&controllers));)
            if (strcmp(each, controller) == 0)
                return line;
    }
    return NULL;
}

/* A limit on any enclosing group holds too. `controller` is "" for version 2. */
static uint64_t lowest_limit(const char *controller, const char *file, LimitReader read)
{
    AUTO_BYTES CoopBytes groups = {0};
    char *group =
        coop_read_file("/proc/self/cgroup", 1 << 16, &groups) ? find_group(groups.data, controller) : NULL;
    uint64_t lowest = UINT64_MAX;
    for (char *end = group ? group + strlen(group) : NULL; end; end = strrchr(group, '/')) {
        *end = '\0';
        AUTO_FREE char *path = coop_format("/sys/fs/cgroup/%s%s/%s", controller, group, file);
        AUTO_BYTES CoopBytes text = {0};
        uint64_t limit = path && coop_read_file(path, 64, &text) ? read(coop_bytes_text(&text)) : UINT64_MAX;
        lowest = limit < lowest ? limit : lowest;
    }
    return lowest;
}

unsigned usable_cpus(void)
{
    cpu_set_t allowed;
    unsigned cpus =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : CPU_SETSIZE;
    uint64_t quota = lowest_limit("", "cpu.max", read_cpus);
    return quota < cpus ? (unsigned)quota : cpus;
}

uint64_t usable_memory(void)
{
    uint64_t second = lowest_limit("", "memory.max", read_bytes);
    uint64_t first = lowest_limit("memory", "memory.limit_in_bytes", read_bytes);
    return first < second ? first : second;
}

unsigned claim_descriptors(unsigned wanted)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur < wanted) {
        limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    return limit.rlim_cur < wanted ? (unsigned)limit.rlim_cur : wanted;
}
