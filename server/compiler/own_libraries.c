#include "server/compiler/own_libraries.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

static OwnLibraries libraries;

/* The loader spells a library that it found through $ORIGIN as that directory and "/../". */
static int keep_if_own(struct dl_phdr_info *library, size_t size, void *origin)
{
    (void)size;
    if (!coop_starts_with(library->dlpi_name, origin) || libraries.count == MAX_OWN_LIBRARIES)
        return 0;
    int fd = open(library->dlpi_name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    size_t used = strlen(libraries.preload);
    snprintf(libraries.preload + used, sizeof libraries.preload - used, "%s/proc/self/fd/%d",
             used ? ":" : "LD_PRELOAD=", FIRST_LIBRARY_FD + libraries.count);
    libraries.fds[libraries.count++] = fd;
    return 0;
}

const OwnLibraries *own_libraries(void)
{
    static bool opened;
    char origin[PATH_MAX + sizeof "../"];
    if (!opened && realpath("/proc/self/exe", origin)) {
        memcpy(strrchr(origin, '/') + 1, "../", sizeof "../");
        dl_iterate_phdr(keep_if_own, origin);
    }
    opened = true;
    return &libraries;
}
