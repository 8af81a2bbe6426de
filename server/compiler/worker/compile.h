/* One run of NVRTC. */
#pragma once

#include "server/compiler/job.h"
#include "server/compiler/worker/cuda.h"

typedef struct HeaderSet {
    const char **names;
    const char **texts;
    int count, capacity;
} HeaderSet;

/* False without memory. The strings must outlive the set. */
bool header_set_add(HeaderSet *headers, const char *name, const char *text);

typedef struct Unit {
    const char *name;
    const char *source;
    HeaderSet headers;
    const OptionList *options;
    const char *const *expressions; /* whose lowered names are wanted; NULL, or ends with NULL */
    Format format;
} Unit;

typedef struct JobOutput {
    JobReport report;
    CoopBytes log;
    CoopBytes layout;  /* the lowered names, with a newline between two */
    CoopBytes kernels; /* of a link, as JSON */
    CoopBytes payload;
} JobOutput;

#define AUTO_OUTPUT AUTO(job_output_clear)

void job_output_clear(JobOutput *output);

/* Appends to the log, replaces the payload, and if it has expressions the layout. */
JobStatus unit_compile(const Nvrtc *nvrtc, const Unit *unit, JobOutput *output);

/* NVRTC names internal symbols at random unless it is given a seed. */
void options_add_seed(OptionList *options, const Toolchain *toolchain, uint32_t seed);
