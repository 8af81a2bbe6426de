/* The daemon's side of one zygote: a supply of forks that are ready for a job. */
#pragma once

#include "server/compiler/zygote_protocol.h"
#include "server/loop.h"

typedef struct Fork {
    int fd;
    pid_t pid;
} Fork;

typedef enum ProfileState {
    PROFILE_WARMING,
    PROFILE_READY,
    PROFILE_STALE,   /* the toolkit's files have changed */
    PROFILE_NO_ROOM, /* TMPDIR filled up while it made its PCH */
    PROFILE_DEAD,    /* the zygote died, hung or could not work */
} ProfileState;

typedef struct Profile Profile;

/* `changed` is called from the loop when a fork has arrived or the state has changed. A zygote that owes a
 * fork for longer than `patience_ms` counts as dead. Sets errno. */
Profile *profile_start(uv_loop_t *loop, const ZygoteSetup *setup, uint64_t patience_ms,
                       void (*changed)(void *context), void *context);
/* Ends the zygote and its forks. */
void profile_free(Profile *profile);

const ProfileSpec *profile_spec(const Profile *profile);
ProfileState profile_state(const Profile *profile);
/* Why it is stale or dead. */
const char *profile_fault(const Profile *profile);
/* Looks at once for what the loop would report shortly, and does not call `changed`. */
void profile_poll(Profile *profile);

/* Orders forks until `count` are at hand or on their way. */
void profile_stock(Profile *profile, unsigned count);
/* The taker closes the descriptor, and then ends the fork. */
bool profile_take_fork(Profile *profile, Fork *fork);
void profile_end_fork(Profile *profile, pid_t pid);
