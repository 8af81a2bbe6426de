/* Whether a tier is in use. Once tripped it is skipped, and probed less and less often until it answers. */
#pragma once

#include "server/loop.h"
#include "server/metrics.h"

typedef struct Breaker Breaker;

struct Breaker {
    bool tripped;
    uint64_t backoff_ms; /* before the next probe */
    const char *name;
    /* Starts a probe, which ends in breaker_probed. False if it could not start. */
    bool (*probe)(Breaker *breaker);
    TierMetrics *metrics;
    uv_timer_t timer; /* its owner closes this */
};

void breaker_init(Breaker *breaker, uv_loop_t *loop, const char *name, bool (*probe)(Breaker *breaker),
                  TierMetrics *metrics);

/* `what` says what the tier did. False if it was tripped already. */
bool breaker_trip(Breaker *breaker, const char *what);
void breaker_probed(Breaker *breaker, bool healthy);
/* A real lookup was answered. Only that resets the back-off, or a store that passes probes alone would never
 * be left in peace. */
void breaker_served(Breaker *breaker);
