/* NVIDIA's Driver API, loaded at run time, so that all of coopd builds and starts without it. Its binary
 * interface is stable, and so the few calls in use are declared here. Each returns 0 for success. */
#pragma once

#include "proto/base.h"
#include "proto/version.h"

enum { COOP_DRIVER_IS_STUB = 34, COOP_DRIVER_NO_DEVICE = 100 };

typedef unsigned long long CoopDevicePointer;

typedef struct CoopDriver {
    CoopCudaVersion cuda; /* the newest that it runs */

    int (*init)(unsigned flags);
    int (*explain)(int result, const char **text);
    int (*count)(int *count);
    int (*device)(int *device, int ordinal);
    int (*name)(char *name, int size, int device);
    int (*attribute)(int *value, int attribute, int device);
    int (*retain)(void **context, int device);
    int (*release)(int device);
    int (*enter)(void *context);
    int (*load)(void **module, const void *image);
    int (*function)(void **function, void *module, const char *name);
    int (*allocate)(CoopDevicePointer *pointer, size_t size);
    int (*upload)(CoopDevicePointer to, const void *from, size_t size);
    int (*download)(void *to, CoopDevicePointer from, size_t size);
    int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                  unsigned block_y, unsigned block_z, unsigned shared, void *stream, void **arguments,
                  void **extra);
} CoopDriver;

typedef struct CoopGpu {
    char name[96];
    unsigned capability; /* 90 for sm_90 */
} CoopGpu;

/* Stores the address of `symbol` in the function pointer at `function`. On failure, dlerror() says why. */
bool coop_driver_bind(const char *symbol, void *function);
/* Binds all of the above, but does not call `init`. */
bool coop_driver_load(CoopDriver *driver);

/* Returns the result of the first call that fails, or 0. */
int coop_driver_describe(const CoopDriver *driver, int ordinal, CoopGpu *gpu);
/* Never NULL. */
const char *coop_driver_explain(const CoopDriver *driver, int result);
