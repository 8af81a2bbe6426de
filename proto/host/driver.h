/* NVIDIA's Driver API, loaded at run time, so that all of coopd builds and starts without it. Its binary
 * interface is stable, and so the few calls in use are declared here. Each returns 0 for success. */
#pragma once

#include "proto/base.h"
#include "proto/version.h"

enum { COOP_DRIVER_IS_STUB = 34, COOP_DRIVER_NO_DEVICE = 100 };

typedef struct CoopDriver {
    CoopCudaVersion cuda; /* the newest that it runs */

    int (*init)(unsigned flags);
    int (*explain)(int result, const char **text);
    int (*count)(int *count);
    int (*device)(int *device, int ordinal);
    int (*name)(char *name, int size, int device);
    int (*attribute)(int *value, int attribute, int device);
} CoopDriver;

/* CUlaunchAttribute and CUlaunchConfig. */
typedef struct CoopLaunchAttribute {
    unsigned id, padding;
    unsigned value[16];
} CoopLaunchAttribute;

typedef struct CoopLaunchConfig {
    unsigned grid[3], block[3], shared;
    void *stream;
    CoopLaunchAttribute *attributes;
    unsigned attribute_count;
} CoopLaunchConfig;

/* CUmemPoolProps. */
typedef struct CoopPoolProperties {
    int kind, handles, location, device;
    void *reserved[9];
} CoopPoolProperties;

/* What only a launch needs. An address on a GPU is 64 bits, as a pointer is. */
typedef struct CoopLaunchDriver {
    int (*retain)(void **context, int device);
    int (*enter)(void *context);
    int (*push)(void *context);
    int (*pop)(void **context);
    int (*current_device)(int *device);
    int (*context_id)(void *context, unsigned long long *id);

    int (*load)(void **library, const void *image, void *jit_options, void *jit_values, unsigned jit_count,
                void *options, void *values, unsigned count);
    int (*unload)(void *library);
    int (*kernel)(void **kernel, void *library, const char *symbol);
    int (*variable)(void **address, size_t *size, void *library, const char *symbol);
    int (*function)(void **function, void *kernel);
    int (*function_attribute)(int *value, int attribute, void *function);
    int (*set_function_attribute)(void *function, int attribute, int value);
    int (*launch)(const CoopLaunchConfig *config, void *function, void **arguments, void **extra);
    int (*resident_blocks)(int *blocks, void *function, int threads,
                           size_t shared); /* on one multiprocessor */
    int (*resident_clusters)(int *clusters, void *function, const CoopLaunchConfig *config);

    int (*allocate)(void **address, size_t size);
    int (*free)(void *address);
    int (*new_pool)(void **pool, const CoopPoolProperties *properties);
    int (*set_pool_attribute)(void *pool, int attribute, void *value);
    int (*allocate_on)(void **address, size_t size, void *pool, void *stream);
    int (*free_on)(void *address, void *stream);
    int (*copy)(void *to, const void *from, size_t size, void *stream);
    int (*upload)(void *to, const void *from, size_t size, void *stream);
    int (*download)(void *to, const void *from, size_t size, void *stream);
    int (*fill)(void *address, unsigned char byte, size_t size, void *stream);
    int (*register_host)(void *memory, size_t size, unsigned flags);
    int (*host_address)(void **address, void *memory, unsigned flags);
    int (*pointer_attribute)(void *value, int attribute, void *address);
    int (*pointer_attributes)(unsigned count, int *attributes, void **values, void *address);

    int (*new_stream)(void **stream, unsigned flags);
    int (*free_stream)(void *stream);
    int (*synchronize)(void *stream);
    int (*capture_status)(void *stream, int *status);
    int (*swap_capture_mode)(int *mode);
    int (*new_event)(void **event, unsigned flags);
    int (*free_event)(void *event);
    int (*record)(void *event, void *stream);
    int (*milliseconds)(float *between, void *start, void *end);
    int (*wait)(void *stream, void *event, unsigned flags);
} CoopLaunchDriver;

typedef struct CoopGpu {
    char name[96];
    unsigned capability; /* 90 for sm_90 */
} CoopGpu;

/* Stores the address of `symbol` in the function pointer at `function`. On failure, dlerror() says why. */
bool coop_driver_bind(const char *symbol, void *function);
/* These bind all of a struct's calls, but do not call `init`. */
bool coop_driver_load(CoopDriver *driver);
bool coop_driver_load_launching(CoopLaunchDriver *driver);

/* Returns the result of the first call that fails, or 0. */
int coop_driver_describe(const CoopDriver *driver, int ordinal, CoopGpu *gpu);
/* Never NULL. */
const char *coop_driver_explain(const CoopDriver *driver, int result);
