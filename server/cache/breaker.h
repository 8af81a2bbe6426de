/* Whether a tier is in use. Once tripped it is skipped, and tried less and less often until it answers. */
#pragma once

#include "server/loop.h"
#include "server/metrics.h"

typedef struct Breaker Breaker;

struct Breaker {
    bool tripped;
    uint64_t backoff_ms; /* before the next trial */
    const char *name;
    /* A trial is a lookup that nobody waits for. It ends in breaker_tried. False if it could not start. */
    bool (*start_trial)(Breaker *breaker);
    TierMetrics *metrics;
    uv_timer_t timer; /* its owner closes this */
};

void breaker_init(Breaker *breaker, uv_loop_t *loop, const char *name, bool (*start_trial)(Breaker *breaker),
                  TierMetrics *metrics);

/* `what` says what the tier did. False if it was tripped already. */
bool breaker_trip(Breaker *breaker, const char *what);
void breaker_tried(Breaker *breaker, bool healthy);
/* A real lookup was answered. Only that resets the back-off, or a store that passes trials alone would never
 * be left in peace. */
void breaker_served(Breaker *breaker);
