#include "server/ulimits.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

UlimitNote ulimits_note(void)
{
    static const struct {
        int resource;
        char flag;
        rlim_t unit;   /* in which bash shows it */
        rlim_t enough; /* in that unit */
        const char *what;
    } limits[] = {
        {RLIMIT_NOFILE, 'n', 1, 256, "open files"},
        {RLIMIT_AS, 'v', 1024, 4 << 20, "KiB of address space"},
        {RLIMIT_DATA, 'd', 1024, 2 << 20, "KiB of data"},
        {RLIMIT_STACK, 's', 1024, 2 << 10, "KiB of stack"},
        {RLIMIT_FSIZE, 'f', 1024, 256 << 10, "KiB a file"},
        {RLIMIT_NPROC, 'u', 1, 256, "processes"},
        {RLIMIT_CPU, 't', 1, 3600, "seconds of CPU time"},
    };
    UlimitNote note = {""};
    for (size_t i = 0; i < COUNT_OF(limits) && !note.text[0]; i++) {
        struct rlimit limit;
        if (getrlimit(limits[i].resource, &limit) == 0 && limit.rlim_max / limits[i].unit < limits[i].enough)
            snprintf(
                note.text, sizeof note.text,
                "coopd was started under a hard limit of %llu %s (ulimit -%c); stop it, as with `coopctl "
                "stop`, and start it where that limit is higher",
                (unsigned long long)(limit.rlim_max / limits[i].unit), limits[i].what, limits[i].flag);
    }
    return note;
}

void ulimits_blame(CoopProblem *problem)
{
    UlimitNote note = ulimits_note();
    size_t used = strlen(problem->detail);
    if (note.text[0] && used + sizeof note.text + 2 < sizeof problem->detail)
        snprintf(problem->detail + used, sizeof problem->detail - used, ". %s", note.text);
}
