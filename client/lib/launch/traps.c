#include "client/lib/launch/traps.h"

#include "client/lib/launch/gpus.h"
#include "proto/cxx_tokens.h"
#include "proto/map.h"

#include <inttypes.h>
#include <stdio.h>

/* The name of each variable that wants the address holds this. A cubin has one for each copy of the code. */
static const char VARIABLE[] = "coopd_trap_report";

enum { REGISTER_PORTABLE = 1, REGISTER_MAPPED = 2, STREAM_NON_BLOCKING = 1, PAGE = 1 << 16 };

/* device/checks.cuh writes it, as does coopclient's code for Numba. Stored kernels fix its layout. */
typedef struct Report {
    int64_t value, lowest, highest, unused;
    char op[32]; /* written last */
    char name[96];
} Report;

/* Not the driver's memory, which goes with its context. It is never freed. */
static Report *_Atomic report;

static void *device_address(void)
{
    if (!report) {
        Report *made = aligned_alloc(PAGE, PAGE);
        report = made ? memset(made, 0, PAGE) : NULL;
    }
    void *address = NULL;
    if (report && gpus_launching.host_address(&address, report, 0) != 0 &&
        gpus_launching.register_host(report, PAGE, REGISTER_PORTABLE | REGISTER_MAPPED) == 0)
        gpus_launching.host_address(&address, report, 0);
    return address;
}

/* On a stream of its own, which waits for no kernel and is in no graph. */
static void set_variable(void *library, const char *symbol)
{
    const CoopLaunchDriver *driver = &gpus_launching;
    void *variable = NULL;
    void *stream = NULL;
    size_t size = 0;
    if (driver->variable(&variable, &size, library, symbol) != 0 || size != sizeof(void *))
        return;
    void *address = device_address();
    if (!address || driver->new_stream(&stream, STREAM_NON_BLOCKING) != 0)
        return;
    driver->upload(variable, &address, size, stream);
    driver->synchronize(stream);
    driver->free_stream(stream);
}

void traps_arm(void *library, const CoopRecord *record)
{
    CoopMap seen = {0};
    const char *end = record->payload + record->payload_size;
    for (const char *at = record->payload;
         (at = memmem(at, (size_t)(end - at), VARIABLE, sizeof VARIABLE - 1));) {
        const char *start = at;
        while (start > record->payload && coop_cxx_begins_word(start - 1))
            start--;
        at = coop_cxx_skip_token(at);
        AUTO_FREE char *symbol = strndup(start, (size_t)(at - start));
        if (symbol && !coop_map_find(&seen, symbol)) {
            coop_map_mark(&seen, symbol);
            set_variable(library, symbol);
        }
    }
    coop_map_clear(&seen);
}

const char *coop_last_trap(void)
{
    static _Thread_local char text[256];
    if (!report || !report->op[0])
        return NULL;
    const Report seen = *report;
    int used = snprintf(text, sizeof text, "%.*s: %.*s is %" PRId64, (int)sizeof seen.op, seen.op,
                        (int)sizeof seen.name, seen.name, seen.value);
    char *rest = text + used;
    size_t room = sizeof text - (size_t)used;
    if (seen.lowest == INT64_MIN)
        snprintf(rest, room, ", and must be at most %" PRId64, seen.highest);
    else if (seen.highest == INT64_MAX)
        snprintf(rest, room, ", and must be at least %" PRId64, seen.lowest);
    else
        snprintf(rest, room, ", outside its range of %" PRId64 " to %" PRId64, seen.lowest, seen.highest);
    return text;
}
