/* One blocking call of a tier, on its way through one of that tier's task queues. */
#pragma once

#include "server/cache/tier.h"
#include "server/task_queue.h"

typedef enum Verb { VERB_GET, VERB_TRIAL, VERB_LEASE, VERB_PUT, VERB_TOUCH, VERB_RELOAD } Verb;

/* Called once, from the loop. For a hit, `record` is lent; it is NULL otherwise, and after a put. */
typedef void (*TierDone)(void *context, TierOutcome outcome, CoopRecord *record);

typedef struct TierCall {
    Verb verb;
    TierQuery query;
    LeaseAction action;
    CoopRecord *record; /* what a put stores, or a get found */
    TierDone done;      /* set while someone waits for it */
    void *context;

    struct Runner *runner;
    bool overdue; /* its waiter was told that it failed */
    TAILQ_ENTRY(TierCall) link;

    Task task;
    Tier *tier;
    TaskQueue *queue;
    uint64_t submitted_ms;
    TierOutcome outcome; /* once it has run; TIER_HIT for a put that worked */
} TierCall;

/* Whether it goes with the reads, which an upload must not hold up. */
bool tier_call_reads(const TierCall *call);

/* Queues a copy of `wanted`, which `finished` must free. NULL if memory or threads ran out. */
TierCall *tier_call_submit(const TierCall *wanted, Tier *tier, TaskQueue *queue,
                           void (*finished)(Task *task));

/* Whether it is past the tier's deadline. One that waits its turn is not, while the queue makes progress. */
bool tier_call_is_late(const TierCall *call);
