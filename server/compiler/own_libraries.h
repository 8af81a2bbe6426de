/* The libraries that came with this binary, as in a wheel or a dist folder. An upgrade deletes them under a
 * running daemon, whose workers must still start. So the daemon keeps them open, and each worker loads them
 * through descriptors that it inherits. */
#pragma once

#include "server/compiler/job.h"

enum { MAX_OWN_LIBRARIES = 96, FIRST_LIBRARY_FD = WORKER_SOCKET_FD + 1 };

typedef struct OwnLibraries {
    int count;
    int fds[MAX_OWN_LIBRARIES];
    /* The variable for a worker that has them from FIRST_LIBRARY_FD on. */
    char preload[sizeof "LD_PRELOAD=" + MAX_OWN_LIBRARIES * sizeof "/proc/self/fd/100"];
} OwnLibraries;

/* The first call opens them, for the life of the process. */
const OwnLibraries *own_libraries(void);
