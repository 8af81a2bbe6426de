/* The packets on a zygote's socket. The daemon sends one ZygoteSetup and then orders. The zygote answers each
 * order for a fork with a notice, which carries the fork's own socket unless it reports a failure. */
#pragma once

#include "server/compiler/job.h"

#include <sys/types.h>

typedef struct ZygoteSetup {
    ProfileSpec spec;
    uint64_t memory_limit; /* what a job may allocate */
} ZygoteSetup;

/* An order is a pid_t: ORDER_FORK, or a fork to end. A fork is not reaped before that, so its pid stays its
 * own. */
enum { ORDER_FORK = 0 };

typedef struct ZygoteNotice {
    JobStatus status;
    pid_t pid;
    char detail[512];
} ZygoteNotice;

/* `fd` is -1 for none. Receiving does not block, and fails with errno 0 once the zygote has gone. */
bool notice_send(int socket, const ZygoteNotice *notice, int fd);
bool notice_receive(int socket, ZygoteNotice *notice, int *fd);
