/* COOP_TRACE: the requests that were answered, one JSON object a line, which is a request list for coopctl.
 * Many processes can append to one file. A repeated line is harmless, and happens only when they race. */
#pragma once

#include "client/lib/request.h"

typedef struct Trace {
    const char *path; /* NULL when tracing is off */
    void *seen;       /* a tsearch tree of the lines' digests, under process_lock */
} Trace;

/* Fails if the file cannot be written, so that a wrong path shows at once. */
CoopError *trace_open(Trace *trace, const char *path);
void trace_close(Trace *trace);

/* Writes `arch`, unless it is NULL, in place of the request's own, which may be "native". A failure costs the
 * line, not the call; the next equal request tries again. */
void trace_note(Trace *trace, const CoopRequest *request, const char *arch);
