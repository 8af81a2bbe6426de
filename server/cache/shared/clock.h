/* Deadlines, which are times of monotonic_ms. */
#pragma once

#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

/* CLOCK_MONOTONIC, from any thread. */
static inline uint64_t monotonic_ms(void)
{
    return uv_hrtime() / 1000000;
}

/* 0 once the deadline has passed. */
static inline int milliseconds_until(uint64_t deadline_ms)
{
    uint64_t now = monotonic_ms();
    uint64_t left = deadline_ms > now ? deadline_ms - now : 0;
    return left < INT_MAX ? (int)left : INT_MAX;
}

/* Waits until the socket is ready for the `events` of poll, or broken. False if the deadline comes first. */
static inline bool wait_for_socket(int fd, short events, uint64_t deadline_ms)
{
    struct pollfd wanted = {.fd = fd, .events = events};
    for (int left; (left = milliseconds_until(deadline_ms)) > 0;)
        if (poll(&wanted, 1, left) > 0)
            return true;
    return false;
}
