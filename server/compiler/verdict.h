/* What the end of a job means to the client that asked for it. */
#pragma once

#include "server/compiler/channel.h"
#include "server/compiler/pool.h"

typedef struct Verdict {
    JobOutcome outcome;
    JobResult result;    /* for OUTCOME_OK; points into the reply */
    CoopProblem problem; /* otherwise */
    bool pch_fallback;
    bool stale;
    bool no_room; /* worth trying again without a PCH */
} Verdict;

/* A worker may have run a caller's code, so nothing in `reply` is trusted. */
void verdict_read(Verdict *verdict, JobKind kind, ChannelEnd end, const CoopBytes *reply,
                  const PoolConfig *config);
void verdict_stale(Verdict *verdict);
