/* Runs one kernel on the first GPU, for `coopctl doctor` and the demo. */
#pragma once

#include "proto/host/driver.h"

typedef enum GpuState { GPU_READY, GPU_NO_DRIVER, GPU_NO_DEVICE, GPU_BROKEN } GpuState;

typedef struct Gpu {
    GpuState state;
    CoopDriver driver; /* unless there is none */
    char name[128];
    char arch[16];     /* such as "sm_90" */
    char failure[256]; /* why it is not ready, or why the last run failed */
} Gpu;

Gpu gpu_open(void);

typedef struct GpuLaunch {
    const void *cubin;
    const char *kernel; /* takes one pointer, to a copy of `data` */
    unsigned blocks, threads;
    void *data; /* copied back afterwards */
    size_t size;
} GpuLaunch;

bool gpu_run(Gpu *gpu, const GpuLaunch *launch);
