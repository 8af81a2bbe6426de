/* The driver, loaded at its first use, and the GPU and context that a launch goes to. */
#pragma once

#include "client/lib/error.h"
#include "proto/host/driver.h"

/* Valid once gpus_start has succeeded. */
extern CoopDriver gpus_driver;
extern CoopLaunchDriver gpus_launching;

CoopError *gpus_start(void);

/* NULL for a `result` of 0. Otherwise it says what was being done, and tells of a trap that may be behind it.
 */
CoopError *gpus_check(int result, const char *format, ...) PRINTF_LIKE(2);

typedef struct Visit {
    unsigned long long context_id; /* never reused, as a context's address is */
    bool has_pushed;
} Visit;

#define AUTO_VISIT AUTO(gpus_leave)

/* Makes a context of that GPU current: the one that is, or else its primary one. */
CoopError *gpus_enter(int device, Visit *visit);
void gpus_leave(Visit *visit);

/* Until the end of the scope, this thread's calls spoil no graph that is being captured. */
#define OUTSIDE_GRAPHS AUTO(gpus_swap_capture_mode) int capture_mode = gpus_relax_capture()
int gpus_relax_capture(void);
void gpus_swap_capture_mode(int *mode);

/* One of the driver's CUdevice_attribute. */
int gpus_attribute(int device, int attribute, int *value);

CoopError *gpus_choose(const CoopArgument *arguments, int count, int *device);
/* In the context of the chosen GPU. The place of an array that it cannot reach, or -1. */
int gpus_find_unreachable(const CoopArgument *arguments, int count);
