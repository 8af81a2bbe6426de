/* Runs jobs, so many at a time, each in a fork of its profile's zygote. */
#pragma once

#include "server/compiler/profiles.h"
#include "server/compiler/queue.h"
#include "server/metrics.h"

typedef struct PoolConfig {
    unsigned workers;
    unsigned queue_size;
    uint64_t timeout_ms;
    ProfilesConfig profiles;
} PoolConfig;

typedef struct JobResult {
    const char *log;
    const char *layout;
    const char *kernels;
    const char *payload;
    size_t payload_size;
} JobResult;

typedef struct Job Job;

/* The owner fills in the first members and keeps the job until `done`, or until it is withdrawn. */
struct Job {
    ProfileSpec spec;
    CoopBytes message;
    char summary[160]; /* for the log */
    /* Called once, from the loop. With a NULL `result`, `problem` says why, and its log may be taken. */
    void (*done)(Job *job, const JobResult *result, CoopProblem *problem);
    bool (*is_awaited)(const Job *job);

    struct Pool *pool;
    Ticket ticket;           /* while it is queued */
    ProfileSlot *slot;       /* from then on */
    struct Channel *channel; /* once it has a fork */
    pid_t pid;
    uint64_t started_ms;
    bool retried;
    TAILQ_ENTRY(Job) link;
};

typedef struct PoolEvents {
    void (*stale)(void *context); /* a toolkit has changed; comes before the `done` of the job that saw it */
    void (*settled)(void *context); /* after every change of a job or a profile */
    void *context;
} PoolEvents;

typedef struct Pool Pool;

Pool *pool_new(uv_loop_t *loop, const PoolConfig *config, Metrics *metrics, const PoolEvents *events);
/* Fails the jobs that are left. */
void pool_free(Pool *pool);

/* False if the queue is full. */
bool pool_submit(Pool *pool, Job *job, uint64_t client, CoopProblem *problem);
/* True if the job was still queued. One that has begun goes on, since its result is worth keeping,
 * until another job needs its worker. */
bool pool_withdraw(Job *job);

Profiles *pool_profiles(Pool *pool);
