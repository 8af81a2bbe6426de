/* NVRTC and nvJitLink, loaded at run time. coopd builds without CUDA's headers and hosts several versions, so
 * the few calls that it makes are declared here. Each returns 0 for success. */
#pragma once

#include "server/compiler/toolchain.h"

enum { NVRTC_OUT_OF_MEMORY = 1, NVRTC_COMPILATION_FAILED = 6 };

/* A pair of calls that gives the size of an output and then copies it. */
typedef struct CudaOutput {
    int (*size)(void *handle, size_t *size);
    int (*copy)(void *handle, char *data);
} CudaOutput;

typedef struct Nvrtc {
    int (*version)(int *major, int *minor);
    int (*count_architectures)(int *count);
    int (*list_architectures)(int *architectures);
    const char *(*describe)(int result);
    int (*create)(void **program, const char *source, const char *name, int header_count,
                  const char *const *headers, const char *const *header_names);
    int (*destroy)(void **program);
    int (*add_name)(void *program, const char *expression);
    int (*lowered_name)(void *program, const char *expression, const char **name);
    int (*compile)(void *program, int option_count, const char *const *options);
    int (*set_pch_heap)(size_t size); /* NULL before 12.8 */
    CudaOutput log, ptx, ltoir;
} Nvrtc;

enum { JITLINK_PTX = 2, JITLINK_LTOIR = 3 };

typedef struct JitLink {
    CoopCudaVersion version;
    int (*create)(void **link, uint32_t option_count, const char *const *options);
    int (*add)(void *link, int type, const void *data, size_t size, const char *name);
    int (*complete)(void *link);
    CudaOutput errors, ptx, cubin;
} JitLink;

/* On failure, dlerror() says why. */
bool nvrtc_load(const char *path, Nvrtc *nvrtc);
/* nvJitLink before 12.3 cannot tell its version, and is taken to be NVRTC's. */
bool jitlink_load(const char *path, CoopCudaVersion nvrtc, JitLink *jitlink);

/* Appends an output. Text loses the NULs at its end. */
bool cuda_output_read(const CudaOutput *output, void *handle, bool text, CoopBytes *bytes);
