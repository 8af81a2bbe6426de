#include "server/cache/breaker.h"

#include "server/log.h"

enum { FIRST_BACKOFF_MS = 250, LONGEST_BACKOFF_MS = 8000 };

static void set_tripped(Breaker *breaker, bool tripped)
{
    breaker->tripped = tripped;
    breaker->metrics->available = !tripped;
}

void breaker_init(Breaker *breaker, uv_loop_t *loop, const char *name, bool (*start_trial)(Breaker *breaker),
                  TierMetrics *metrics)
{
    *breaker = (Breaker){
        .backoff_ms = FIRST_BACKOFF_MS, .name = name, .start_trial = start_trial, .metrics = metrics};
    uv_timer_init(loop, &breaker->timer);
    set_tripped(breaker, false);
}

static void on_timer(uv_timer_t *timer)
{
    Breaker *breaker = CONTAINER_OF(timer, Breaker, timer);
    if (!breaker->start_trial(breaker))
        breaker_tried(breaker, false);
}

static void try_later(Breaker *breaker)
{
    uv_timer_start(&breaker->timer, on_timer, breaker->backoff_ms, 0);
    uint64_t doubled = 2 * breaker->backoff_ms;
    breaker->backoff_ms = doubled < LONGEST_BACKOFF_MS ? doubled : LONGEST_BACKOFF_MS;
}

bool breaker_trip(Breaker *breaker, const char *what)
{
    if (breaker->tripped)
        return false;
    log_warning("the %s tier %s, and is skipped until it recovers", breaker->name, what);
    set_tripped(breaker, true);
    try_later(breaker);
    return true;
}

void breaker_tried(Breaker *breaker, bool healthy)
{
    if (!healthy) {
        try_later(breaker);
        return;
    }
    log_info("the %s tier has recovered", breaker->name);
    set_tripped(breaker, false);
}

void breaker_served(Breaker *breaker)
{
    breaker->backoff_ms = FIRST_BACKOFF_MS;
}
