/* Where a daemon and its clients find each other, and the cache, when nothing is configured. All return a
 * string for the caller to free, or NULL with errno. */
#pragma once

#include "proto/base.h"

/* The variables that name a toolkit when --toolkit does not, most specific first; ends with NULL. */
extern const char *const coop_toolkit_variables[];

/* The per-user socket of the daemon that serves `toolkits`: the comma-separated values of --toolkit, or NULL
 * for COOPD_TOOLKIT and, without that, coop_toolkit_variables. The name digests them, COOPD_PACK and coopd's
 * version. Makes the socket's directory, and fails with EPERM if that is not private to this user. */
char *coop_default_socket(const char *toolkits);

/* Under XDG_CACHE_HOME, or ~/.cache. */
char *coop_default_cache_directory(void);

/* Whether a list, with its commas, is in fact the path of one directory. */
bool coop_is_one_directory(const char *list);
