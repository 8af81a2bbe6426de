/* The zygotes that are alive: at most so many, each retired when it has been idle for long. */
#pragma once

#include "server/compiler/profile.h"

#include <sys/queue.h>

typedef struct ProfilesConfig {
    unsigned limit;
    uint64_t idle_ms; /* 0 for never */
    uint64_t patience_ms;
    uint64_t job_memory;
} ProfilesConfig;

typedef struct ProfileSlot {
    Profile *profile;
    unsigned jobs; /* that run on it or wait for one of its forks */
    uint64_t used_ms;
    TAILQ_ENTRY(ProfileSlot) link;
} ProfileSlot;

typedef struct Profiles {
    TAILQ_HEAD(SlotList, ProfileSlot) slots; /* the one used last comes first */
    unsigned count;
    ProfilesConfig config;
    uv_timer_t idle_timer;
    void (*changed)(void *context);
    void *context;
} Profiles;

void profiles_init(Profiles *profiles, uv_loop_t *loop, const ProfilesConfig *config,
                   void (*changed)(void *context), void *context);

/* NULL if no zygote is warming or ready for `spec`. */
ProfileSlot *profiles_find(const Profiles *profiles, const ProfileSpec *spec);
/* Finds or starts one. At the limit it retires an idle one; if none is idle, errno is EBUSY. */
ProfileSlot *profiles_obtain(Profiles *profiles, const ProfileSpec *spec);
void profiles_remove(Profiles *profiles, ProfileSlot *slot);
/* Retires those without a job. */
void profiles_remove_idle(Profiles *profiles);

/* Adds `profiles` to /v1/info. */
void profiles_describe(const Profiles *profiles, CoopJsonWriter *json);
