/* From a request to CUDA source and a manifest. Pure functions: no I/O and no state.
 *
 *   JSON ─ bundle_parse ─> Bundle ─ plan_new ─> Plan ─> source
 *   source ─ (NVRTC) ─> layout ─ plan_set_layout ─> manifest
 */
#pragma once

#include "proto/digest.h"
#include "proto/json.h"
#include "server/primitives/implementation.h"

enum { BUNDLE_MAX_PRIMITIVES = 256, BUNDLE_MAX_STATIC_SCRATCH = 48 << 10 };

/* The validated, canonical primitives of a request, with its `abi`. Keeps no pointer into the JSON. */
typedef struct Bundle Bundle;

/* `other_fields` (ending with NULL) are the top-level fields that the caller reads; any further one is
 * refused. With `optional`, a request that names no primitive gives an empty bundle. */
Bundle *bundle_parse(const cJSON *request, const char *const *other_fields, bool optional,
                     CoopProblem *problem);
void bundle_free(Bundle *bundle);
size_t bundle_count(const Bundle *bundle);

/* The bundle's part of the request digest. Packs are found by it, so it never changes between releases. */
void bundle_hash(const Bundle *bundle, CoopHasher *hasher);

/* A few words for a log line, such as "load,reduce,store int32 128x4". */
void bundle_summarize(const Bundle *bundle, char *text, size_t size);

typedef struct PlanTarget {
    const char *arch;    /* "sm_90a" */
    unsigned capability; /* 90 */
    /* Why CUB cannot be used, or NULL. Own code then serves wherever it can, and the rest is refused. */
    const char *cub_absence;
    CoopCode cub_refusal;
    /* Of the device code and of what it needs of the toolchain. Default symbols depend on it. */
    CoopDigest environments[IMPLEMENTATION_COUNT];
    const char *const *symbols; /* NULL, or one for each primitive, in place of the default ones */
} PlanTarget;

/* What the bundle's unit would be. It does not depend on the target's environments. */
ImplementationKind bundle_implementation(const Bundle *bundle, const PlanTarget *target);

/* A bundle's symbols, scratch and source for one target. The bundle must outlive it. */
typedef struct Plan Plan;

Plan *plan_new(const Bundle *bundle, const PlanTarget *target, CoopProblem *problem);
void plan_free(Plan *plan);

ImplementationKind plan_implementation(const Plan *plan);
/* The most registers a thread with which its block can be launched. */
unsigned plan_max_registers(const Plan *plan);

/* C++ that declares every primitive. */
const char *plan_header(const Plan *plan);
/* A translation unit that begins with its implementation's prelude, and includes only device_headers. */
const char *plan_source(const Plan *plan);
/* The same functions as a new string that includes nothing, or NULL without memory. All must be own code. */
char *source_standalone(const Plan *plan);

/* Valid in every plan's source. Its lowered name spells out the bundle's scratch sizes and alignments. */
#define PLAN_LAYOUT_EXPRESSION "&coop::layout_carrier<coop_layout>"

/* Takes the lowered name of PLAN_LAYOUT_EXPRESSION. Fails if the static scratch is over the limit. */
bool plan_set_layout(Plan *plan, const char *lowered_name, CoopProblem *problem);

/* Adds abi, header, externs, shared_bytes, max_registers, max_shared_bytes, caller_storage and primitives to
 * the root of `manifest`. Sizes are null before plan_set_layout. */
void plan_describe(const Plan *plan, CoopJsonWriter *manifest);

/* Adds the body of GET /v1/primitives to the root of `catalogue`. */
void catalogue_describe(CoopJsonWriter *catalogue);
