#include "server/resources.h"

#include "proto/host/files.h"
#include "proto/list.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>

/* The limit that a group's directory sets. UINT64_MAX for none. */
typedef uint64_t (*LimitReader)(const char *group);

/* The first two numbers of a file. "max", -1 and what is absent are 0. */
typedef struct Numbers {
    uint64_t first, second;
} Numbers;

static Numbers read_numbers(const char *group, const char *file)
{
    AUTO_FREE char *path = coop_format("%s/%s", group, file);
    AUTO_BYTES CoopBytes text = {0};
    if (!path || !coop_read_file(path, 64, &text) || text.data[0] == '-')
        return (Numbers){0};
    char *rest = NULL;
    uint64_t first = strtoull(text.data, &rest, 10);
    return (Numbers){first, strtoull(rest, NULL, 10)};
}

static uint64_t cpus_for(uint64_t quota, uint64_t period)
{
    return quota && period ? (quota + period - 1) / period : UINT64_MAX;
}

static uint64_t read_cpus_v2(const char *group)
{
    Numbers numbers = read_numbers(group, "cpu.max");
    return cpus_for(numbers.first, numbers.second);
}

static uint64_t read_cpus_v1(const char *group)
{
    return cpus_for(read_numbers(group, "cpu.cfs_quota_us").first,
                    read_numbers(group, "cpu.cfs_period_us").first);
}

static uint64_t read_memory_v2(const char *group)
{
    uint64_t bytes = read_numbers(group, "memory.max").first;
    return bytes ? bytes : UINT64_MAX;
}

static uint64_t read_memory_v1(const char *group)
{
    uint64_t bytes = read_numbers(group, "memory.limit_in_bytes").first;
    return bytes ? bytes : UINT64_MAX;
}

static uint64_t lower(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* A limit on any enclosing group holds too. In a container, the mount may begin at the process's own. */
static uint64_t lowest_under(const char *mount, const char *group, LimitReader read)
{
    AUTO_FREE char *path = coop_format("/sys/fs/cgroup/%s%s", mount, group);
    uint64_t lowest = UINT64_MAX;
    char *top = path ? path + strlen(path) - strlen(group) : NULL;
    for (char *end = top ? top + strlen(top) : NULL; end; end = strrchr(top, '/')) {
        *end = '\0';
        lowest = lower(lowest, read(path));
    }
    return lowest;
}

static bool lists(const char *controllers, const char *controller)
{
    AUTO_FREE char *copy = strdup(controllers);
    for (char *rest = copy, *each; (each = coop_list_next(&rest));)
        if (strcmp(each, controller) == 0)
            return true;
    return false;
}

/* A line of /proc/self/cgroup is "NUMBER:CONTROLLERS:PATH", and version 2 lists no controllers. Version 1 is
 * mounted under the one controller's name, or under them all, as "cpu,cpuacct". */
static uint64_t lowest_limit(const char *controller, LimitReader read_v1, LimitReader read_v2)
{
    AUTO_BYTES CoopBytes text = {0};
    uint64_t lowest = UINT64_MAX;
    char *lines = coop_read_file("/proc/self/cgroup", 1 << 16, &text) ? text.data : NULL;
    for (char *group; (group = strsep(&lines, "\n"));) {
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (group && !*controllers)
            lowest = lower(lowest, lowest_under("", group, read_v2));
        else if (group && lists(controllers, controller))
            lowest = lower(lowest, lower(lowest_under(controller, group, read_v1),
                                         lowest_under(controllers, group, read_v1)));
    }
    return lowest;
}

CpuName cpu_name(void)
{
    struct utsname system = {0};
    uname(&system);
    CpuName name;
    snprintf(name.text, sizeof name.text, "%.15s", system.machine);
    return name;
}

unsigned usable_cpus(void)
{
    cpu_set_t allowed;
    unsigned cpus =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : CPU_SETSIZE;
    return (unsigned)lower(cpus, lowest_limit("cpu", read_cpus_v1, read_cpus_v2));
}

uint64_t usable_memory(void)
{
    return lowest_limit("memory", read_memory_v1, read_memory_v2);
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
