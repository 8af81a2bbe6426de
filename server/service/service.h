/* What the daemon does, apart from how it is asked: it owns the inventory, the cache and the pool. */
#pragma once

#include "server/options.h"
#include "server/service/call.h"
#include "server/service/warming.h"

#include <time.h>

enum { MAX_BODY_SIZE = 1 << 20 };

typedef struct Service {
    uv_loop_t *loop;
    const Options *options;
    Metrics *metrics;
    Inventory *inventory;
    Builders builders;
    Warming *warming;
    Calls calls;
    uint64_t started_ms; /* by the loop's clock */
    time_t start_time;
} Service;

/* After either result, service_stop follows. */
bool service_start(Service *service, uv_loop_t *loop, const Options *options, Metrics *metrics,
                   CoopProblem *problem);
/* No call may be left. False if a thread is stuck, so that the process can only exit. */
bool service_stop(Service *service);

/* JSON for the caller to free, or NULL without memory. */
char *service_catalogue(void);
