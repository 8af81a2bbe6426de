/* What the daemon knows of the compilers and GPUs on this machine. These are plain values with no pointers,
 * because the scouts that find them are other processes of the same binary. */
#pragma once

#include "proto/digest.h"
#include "proto/host/driver.h"
#include "proto/json.h"
#include "proto/version.h"
#include "server/compiler/arch.h"

enum { TOOLKIT_PATH_SIZE = 1024, MAX_TOOLCHAINS = 16, MAX_ARCHITECTURES = 64, MAX_GPUS = 64 };

typedef struct ToolkitFiles {
    char root[TOOLKIT_PATH_SIZE]; /* as given to --toolkit, or as discovered */
    char nvrtc[TOOLKIT_PATH_SIZE];
    char nvjitlink[TOOLKIT_PATH_SIZE]; /* "" if there is none; primitives need only NVRTC */
    char cccl[TOOLKIT_PATH_SIZE];      /* the directory that holds cub/; "" without it or `include` */
    char include[TOOLKIT_PATH_SIZE];   /* CUDA's own headers, or "" */
} ToolkitFiles;

typedef struct Fingerprint {
    CoopDigest contents; /* equal for equal files on any machine; goes into keys */
    CoopDigest stamp;    /* of inodes and times: a quick way to tell that `contents` still holds */
} Fingerprint;

/* The headers that are read only once something needs them. */
typedef enum Headers {
    HEADERS_OF_CUB,     /* all that a primitive on CUB can include */
    HEADERS_OF_CALLERS, /* all that a caller's code can */
    HEADERS_COUNT
} Headers;

typedef struct Toolchain {
    ToolkitFiles files;
    CoopCudaVersion nvrtc;
    CoopCudaVersion nvjitlink;
    unsigned cccl; /* CCCL_VERSION, or 0 without CCCL */
    unsigned architectures[MAX_ARCHITECTURES];
    unsigned architecture_count;
    Fingerprint compiler; /* of NVRTC */
    Fingerprint linker;   /* of nvJitLink */
    Fingerprint headers[HEADERS_COUNT];
} Toolchain;

typedef struct Survey {
    Toolchain toolchains[MAX_TOOLCHAINS]; /* the first is the default */
    unsigned count;
    char missing[640]; /* what the toolkits lack */
    unsigned broken;   /* toolkits that were found, and whose NVRTC does not work */
    char help[256];    /* what to do if there is none */
    bool confined;     /* whether this kernel can confine a worker */
    char confinement[160];
} Survey;

typedef struct GpuList {
    CoopGpu gpus[MAX_GPUS];
    unsigned count;
    CoopCudaVersion driver;
    char absence[160]; /* why there are none */
} GpuList;

bool toolchain_at_least(const Toolchain *toolchain, unsigned major, unsigned minor);
bool toolchain_has_pch(const Toolchain *toolchain);
/* Why it cannot compile CUB, or NULL. */
const char *toolchain_cub_absence(const Toolchain *toolchain);
bool toolchain_check_arch(const Toolchain *toolchain, Arch arch, CoopProblem *problem);
/* "none" without CUB's headers. */
CoopVersionText toolchain_cccl_version(const Toolchain *toolchain);
/* Adds the versions that a manifest and /v1/info share to `object`; `with_linker`, the CPU too. */
void toolchain_describe(const Toolchain *toolchain, bool with_linker, CoopJsonWriter *json, cJSON *object);

/* The newest toolchain whose LTO-IR `linker` can take, or the default one if `linker` is not stated. One
 * that has CCCL goes before any that has not. */
const Toolchain *survey_choose(const Survey *survey, CoopCudaVersion linker, CoopProblem *problem);

/* The architecture that "native" stands for. */
bool gpus_native(const GpuList *list, Arch *arch, CoopProblem *problem);
