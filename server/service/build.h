/* A request with a toolchain chosen for it: what it is known by, and how to make it if no tier has it. */
#pragma once

#include "server/cache/cache.h"
#include "server/compiler/pool.h"
#include "server/service/request.h"

/* What every build needs. */
typedef struct Builders {
    Cache *cache;
    Pool *pool;
    CoopDigest device_code;
    /* Told of each profile that a compile needs. */
    void (*profile_used)(void *context, const ProfileSpec *spec);
    void *context;
} Builders;

typedef struct BuildSpec {
    const Builders *builders;
    Request *request;
    const Toolchain *toolchain; /* copied, since a new survey may replace it */
    Arch arch;
    bool confine;
    uint64_t client;
} BuildSpec;

typedef struct Build {
    Maker maker;
    const Builders *builders;
    Request *request;
    Arch arch;
    uint64_t client;
    Format format; /* of the artifact */
    Plan *plan;
    CoopIdentity identity;
    Job job;
} Build;

/* Of the C that writes sources and manifests and runs the compilers. The build generates it. */
extern const char source_digest[];

CoopDigest device_code_digest(void);

/* What the unit of the request's primitives would be, in `format`. */
ImplementationKind bundle_build_implementation(const BuildSpec *spec, Format format);
/* The format in which a link gets its primitives. */
Format link_build_format(const Request *request);

/* The primitives alone, in `format`. Free either kind through its maker. */
Build *bundle_build_new(const BuildSpec *spec, Format format, CoopProblem *problem);
/* The primitives and the caller's code. `packed` is a pack's record of the primitives, or NULL. */
Build *link_build_new(const BuildSpec *spec, CoopRecord *packed, CoopProblem *problem);

/* The body of /v1/plan, or NULL without memory. */
char *bundle_build_describe(const Build *build);
/* The end of a bundle's manifest, from where it describes the primitives, or NULL if it does not. */
const char *bundle_manifest_tail(const CoopRecord *record);

/* ---- For the two kinds of build ---- */

void build_init(Build *build, const BuildSpec *spec);
void build_clear(Build *build);
/* The digest is of something that the key covers, so that equal keys give equal bytes. */
uint32_t build_seed(CoopDigest digest);
/* Starts a manifest. `result` is NULL for a plan. */
CoopJsonWriter build_start_manifest(const Build *build, const JobResult *result);
/* Hands the cache a record of `manifest` and `result`, which frees the build. `tail` is NULL, or more members
 * for the manifest, as text up to and with its closing brace. */
void build_deliver(Build *build, const CoopJsonWriter *manifest, const char *tail, const JobResult *result);
