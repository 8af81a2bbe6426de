/* Runs coopd so that it outlives the caller and shares nothing with it: not a child, a session of its own,
 * default signal handling, no descriptor, working directory, soft limit or affinity of the caller's. */
#pragma once

#include "client/lib/settings.h"

/* Its output replaces the file `log`. On success `*lifeline` is a descriptor that polls as an error once the
 * daemon has exited; closing it does the daemon no harm. */
CoopError *spawn_daemon(const Settings *settings, const char *socket, const char *log, int *lifeline);
