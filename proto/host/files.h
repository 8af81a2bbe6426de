/* Whole-file reads and atomic writes. Failures set errno. */
#pragma once

#include "proto/bytes.h"

#include <sys/types.h>

#define AUTO_CLOSE AUTO(coop_close)

/* Closes `*fd` if it is open and sets it to -1, keeping errno. */
void coop_close(int *fd);
/* As closefrom, which glibc has only from 2.34 on. It allocates nothing, so it may run in a child that shares
 * its parent's memory. */
void coop_close_from(int lowest);

/* Append to `bytes`. More than `limit` bytes is EFBIG. */
bool coop_read_all(int fd, size_t limit, CoopBytes *bytes);
bool coop_read_file(const char *path, size_t limit, CoopBytes *bytes);

bool coop_write_all(int fd, const void *data, size_t size);

/* Readers see the old file or the whole new one. A writer that is killed leaves "PATH.tmp-*" behind. */
bool coop_publish_file(const char *path, const void *data, size_t size);
#define COOP_TEMPORARY_MARK ".tmp-"

/* As `mkdir -p`. */
bool coop_make_directories(const char *path, mode_t mode);
