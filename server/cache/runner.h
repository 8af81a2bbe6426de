/* Drives one blocking tier from the loop, so that whatever the tier does, it costs a request one deadline at
 * most. After a fault its breaker has the tier skipped. */
#pragma once

#include "server/cache/tier_call.h"
#include "server/metrics.h"

typedef struct Runner Runner;

/* Takes `tier`, also on failure. A `remote` tier is skipped after any fault, and a local one only when it
 * hangs, since its errors cost no time. */
Runner *runner_new(uv_loop_t *loop, Tier *tier, bool remote, TierMetrics *metrics);
/* False if a thread is stuck in the tier, and so nothing was freed. No call may still have a `done`. */
bool runner_free(Runner *runner);

const Tier *runner_tier(const Runner *runner);
/* False for NULL, and while the tier is skipped. */
bool runner_is_available(const Runner *runner);

/* These return NULL, and do not call `done`, if the tier is skipped. A put with no `done` has no deadline. */
TierCall *runner_get(Runner *runner, const TierQuery *query, TierDone done, void *context);
TierCall *runner_put(Runner *runner, CoopRecord *record, TierDone done, void *context);
TierCall *runner_lease(Runner *runner, const CoopDigest *key, LeaseAction action, TierDone done,
                       void *context);
/* `done` will not be called. */
void runner_forget(TierCall *call);

/* See Tier. Each does nothing for a NULL runner. */
void runner_abandon(Runner *runner, const CoopDigest *key);
void runner_touch(Runner *runner, const CoopDigest *key);
void runner_reload(Runner *runner);
bool runner_size(Runner *runner, uint64_t *bytes);
void runner_describe(Runner *runner, CoopJsonWriter *json, cJSON *list);

/* Whether writes are under way that are likely to end. */
bool runner_is_writing(const Runner *runner);
