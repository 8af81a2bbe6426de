/* What a zygote prepares once, and each of its forks inherits. */
#pragma once

#include "server/compiler/message.h"
#include "server/compiler/worker/compile.h"

typedef struct Prepared {
    ProfileSpec spec;
    Nvrtc nvrtc;
    JitLink jitlink;   /* for links */
    HeaderSet headers; /* for primitives: the device code */
    bool has_pch;      /* on PCH_FD */
} Prepared;

/* Each kind of job has a step that the zygote takes, which explains a failure in `output`, and one that a
 * fork takes. */
JobStatus bundle_job_prepare(Prepared *prepared, JobOutput *output);
/* Only saves time, so the zygote does it after it has made the first fork. */
void bundle_job_rehearse(const Prepared *prepared);
JobStatus bundle_job_run(const Prepared *prepared, MessageReader *request, JobOutput *output);

JobStatus link_job_prepare(Prepared *prepared, JobOutput *output);
JobStatus link_job_run(const Prepared *prepared, MessageReader *request, JobOutput *output);
