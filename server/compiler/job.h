/* The work that a zygote's forks do, as both ends see it.
 *
 *   compile = source CompileSettings
 *   link    = LinkSettings expressions {InputType name path data}
 *   reply   = JobReport log layout kernels payload
 */
#pragma once

#include "server/compiler/toolchain.h"
#include "server/primitives/implementation.h"

typedef enum JobKind { JOB_COMPILE, JOB_LINK, JOB_KIND_COUNT } JobKind;
typedef enum Format { FORMAT_LTOIR, FORMAT_PTX, FORMAT_CUBIN, FORMAT_SOURCE } Format;
typedef enum InputType { INPUT_CUDA, INPUT_HEADER, INPUT_PTX, INPUT_LTOIR } InputType;

extern const char *const format_names[];

typedef struct Target {
    Arch arch;
    Format format;
    bool lineinfo;
} Target;

/* What one zygote is prepared for. A PCH is tied to its options, so there each target needs a zygote of its
 * own. Any other serves all targets of a toolchain, and its target is left zero. */
typedef struct ProfileSpec {
    JobKind kind;
    Toolchain toolchain;
    ImplementationKind implementation;
    Target target;
    bool confine;
    bool without_pch; /* though the toolchain could make one */
} ProfileSpec;

ProfileSpec profile_for_compiles(const Toolchain *toolchain, ImplementationKind implementation,
                                 Target target);
bool target_equal(Target a, Target b);
bool profile_spec_equal(const ProfileSpec *a, const ProfileSpec *b);

typedef struct CompileSettings {
    Target target;
    uint32_t seed;
} CompileSettings;

enum { LINK_MAX_EXPRESSIONS = 256 };

typedef struct LinkOptions {
    bool ftz, prec_div, prec_sqrt, fma, debug, fast_math, default_device;
    unsigned max_registers; /* 0 for no limit */
    unsigned std;
} LinkOptions;

typedef struct LinkSettings {
    Arch arch;
    Format format;
    bool lineinfo;
    LinkOptions options;
    bool with_headers; /* the sources may include the toolchain's headers */
    Fingerprint headers;
    uint32_t seed;
} LinkSettings;

typedef enum JobStatus {
    JOB_DONE,
    JOB_COMPILE_FAILED,
    JOB_LINK_FAILED,
    JOB_OUT_OF_MEMORY,
    JOB_STALE,   /* the toolkit's files are no longer those that the key covers */
    JOB_NO_ROOM, /* TMPDIR filled up while a PCH was made or used */
    JOB_BROKEN,  /* the worker could not do its part; the log says why */
} JobStatus;

typedef struct JobReport {
    uint32_t status;       /* a JobStatus */
    uint32_t pch_fallback; /* nonzero if the headers were parsed although there is a PCH */
} JobReport;

/* A worker finds the headers under fixed descriptors, since NVRTC's output depends on the include path. */
enum { WORKER_SOCKET_FD = 3, CCCL_FD = 40, INCLUDE_FD = 41, PCH_FD = 42 };

/* NVRTC's options for the primitives of one profile, apart from the PCH and the seed. */
typedef struct OptionList {
    const char *items[48];
    int count;
    char storage[2 * TOOLKIT_PATH_SIZE];
    size_t used;
} OptionList;

void option_add(OptionList *options, const char *format, ...) PRINTF_LIKE(2);
/* The options that every NVRTC run for this target has. */
void options_add_target(OptionList *options, const Toolchain *toolchain, Arch arch, bool lineinfo);
void options_add_includes(OptionList *options);
void options_for_unit(OptionList *options, const ProfileSpec *spec, Target target);
