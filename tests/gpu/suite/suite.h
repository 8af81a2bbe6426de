/* The parts of gpu-test. Each prints its failures and a line of totals, and returns how many jobs failed. */
#pragma once

#include "tests/gpu/harness/gpu.h"
#include "tests/gpu/suite/bundle.h"

typedef struct Suite {
    GpuInfo gpu;
    bool link_only;
    const char *arch;           /* of the primitives; kernels are linked for the GPU's */
    const char *directory;      /* for built bundles */
    const char *only;           /* a spec's text must contain this */
    const char *implementation; /* that the part at hand asks for: "auto" or "cub" */
    Specs given;                /* in place of the sweep's own */
    uint64_t seed;
    int sample;    /* one job in this many is done */
    int sanitized; /* how many specs of each op compute-sanitizer sees, at least */
} Suite;

/* Whether the job is in the sample. */
static inline bool is_sampled(const Suite *suite, int job)
{
    return (job + suite->seed) % suite->sample == 0;
}

/* Clusters need sm_90. */
static inline bool suits_arch(const Suite *suite, const Spec *spec)
{
    return !has(spec, CLUSTER_DIM) || strtol(suite->arch + sizeof "sm_" - 1, NULL, 10) >= 90;
}

/* The pairwise specs and the chosen ones: alone, in their bundles, and under compute-sanitizer. */
int run_sweep(const Suite *suite);
int run_traps(const Suite *suite);
int run_cases(const Suite *suite);
int run_mutants(const Suite *suite);
int run_explanations(const Suite *suite);
int run_launches(const Suite *suite);
int run_look_back(const Suite *suite);

/* Appends the specs on either side of each change of method, which it finds by asking for plans. */
void add_threshold_specs(Specs *specs, const char *arch);

/* Specs that the pairwise choice cannot reach, and specs that must trap. Both end with NULL. */
extern const char *const chosen_specs[], *const trapping_specs[];

/* ---- Built kernels in a process of their own, which is what compute-sanitizer needs ---- */

enum { REPLAY_CLEAN = 0, REPLAY_WRONG = 1, REPLAY_FLAGGED = 3 };

/* The body of `gpu-test --replay FILE...` and of `--replay-apart`. */
int replay_here(char *const *paths, int count, bool apart);
/* Starts that under `tool`, or bare if it is NULL, and returns its status. */
int replay(const char *tool, char *const *paths, int count, CoopBytes *output);
/* Runs the files under each tool, and frees their paths. */
int run_sanitizers(const char *label, char **paths, int count);

/* A case's cubin is in a file of this name, followed by its number. Any other file is a bundle. */
#define CASE_FILE "case-"
bool replay_case(const char *path, CoopBytes *report);
