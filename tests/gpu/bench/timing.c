/* Checks that a race's kernels agree, and times them. */
#include "proto/host/files.h"
#include "tests/gpu/bench/races.h"
#include "tests/gpu/harness/gpu.h"
#include "tests/gpu/kernels/bench_shape.h"
#include "tests/gpu/model/family.h"

#include <stdio.h>
#include <string.h>

enum { WARM_UPS = 2, REPEATS = 11, CHECKED_BYTES = GRID_THREADS * sizeof(uint32_t) };

typedef struct Track {
    Race *race;
    CUdeviceptr source, destination;
    int valid, pitch, blocks;
    size_t copied_bytes;
    Kernel kernels[MAX_ENTRANTS];
    bool takes_part[MAX_ENTRANTS];
    CUevent events[REPEATS * MAX_ENTRANTS + 1];
} Track;

static void track_clear(Track *track)
{
    for (int i = 0; i < MAX_ENTRANTS; i++)
        kernel_unload(&track->kernels[i]);
    for (size_t i = 0; i < COUNT_OF(track->events) && track->events[i]; i++)
        driver.cuEventDestroy(track->events[i]);
}

/* The memory is made once, and lasts as long as the process's context. */
static bool find_memory(Track *track, CoopBytes *report)
{
    static CUdeviceptr memory;
    if (!memory) {
        AUTO_FREE uint32_t *words = must(malloc(MEMORY_BYTES));
        for (uint32_t i = 0; i < MEMORY_BYTES / sizeof *words; i++)
            words[i] = i * 0x9e3779b9;
        if (!gpu_open(report) || !GPU(report, cuMemAlloc, &memory, 2 * (size_t)MEMORY_BYTES) ||
            !GPU(report, cuMemcpyHtoD, memory, words, MEMORY_BYTES))
            return false;
    }
    track->source = memory;
    track->destination = memory + MEMORY_BYTES;
    return true;
}

static void lay_out(Track *track)
{
    const Spec *spec = &track->race->spec;
    int items = number(spec, ITEMS_PER_THREAD, 1), tile = spec_group_size(spec) * items;
    track->valid = tile - 1;
    track->blocks = GRID_THREADS / spec_threads(spec);
    if (!race_copies(track->race))
        return;
    int size = spec_dtype(spec).size, rows = ROWS_AT_ONCE(items * size);
    track->valid = has(spec, VALID_ITEMS) ? tile - 1 : tile;
    track->pitch = track->race->heading == SKEWED_ROWS ? track->valid : tile;
    track->blocks = MEMORY_BYTES / (rows * track->pitch * size);
    track->copied_bytes = (size_t)track->blocks * rows * track->valid * size;
}

static bool launch(Track *track, int entrant, CoopBytes *report)
{
    if (!track->takes_part[entrant])
        return true;
    if (track->race->entrants[entrant].role == COPY)
        return GPU(report, cuMemcpyDtoDAsync, track->destination, track->source, track->copied_bytes, NULL);
    void *arguments[] = {&track->source, &track->destination, &track->valid, &track->pitch};
    return kernel_launch(&track->kernels[entrant], arguments, report);
}

static bool load(Track *track, int entrant, const char *path, CoopBytes *report)
{
    AUTO_BYTES CoopBytes cubin = {0};
    if (!coop_read_file(path, 1 << 30, &cubin))
        err(2, "%s", path);
    char name[24];
    snprintf(name, sizeof name, "kernel%d", entrant);
    Entrant *who = &track->race->entrants[entrant];
    Kernel *kernel = &track->kernels[entrant];
    *kernel = (Kernel){
        .blocks = track->blocks, .block_dim = {spec_threads(&track->race->spec), 1, 1}, .name = name};
    int most_threads = 0;
    bool loaded =
        kernel_load(kernel, cubin.data, report) &&
        GPU(report, cuFuncGetAttribute, &most_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
            kernel->function) &&
        GPU(report, cuFuncGetAttribute, &who->registers, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel->function) &&
        GPU(report, cuFuncGetAttribute, &who->local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
            kernel->function);
    kernel->name = NULL;
    track->takes_part[entrant] = most_threads > 1;
    return loaded;
}

/* The plain request has other results, and a top-k has no fixed order unless it is sorted. */
static bool agree(Track *track, CoopBytes *report)
{
    const Race *race = track->race;
    AUTO_FREE char(*written)[CHECKED_BYTES] = must(malloc(2 * sizeof *written));
    bool is_fixed = family_of(&race->spec) != &topk_family || has(&race->spec, SORTED);
    for (int i = 0; i < race->count && is_fixed; i++) {
        if (!track->takes_part[i] || race->entrants[i].role == COPY || race->entrants[i].role == PLAIN)
            continue;
        if (!GPU(report, cuMemsetD8, track->destination, 0, CHECKED_BYTES) || !launch(track, i, report) ||
            !GPU(report, cuMemcpyDtoH, written[i > 0], track->destination, CHECKED_BYTES))
            return false;
        if (i > 0 && memcmp(written[0], written[1], CHECKED_BYTES) != 0) {
            coop_bytes_printf(report, "    %s gives other results than the default\n",
                              race->entrants[i].name);
            return false;
        }
    }
    return true;
}

static bool mark(CUevent *event, CoopBytes *report)
{
    return GPU(report, cuEventCreate, event, 0) && GPU(report, cuEventRecord, *event, NULL);
}

static int compare_times(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* The entrants take turns, and all is queued behind the warm-up, so that no time includes the host's. */
static bool time_all(Track *track, CoopBytes *report)
{
    int count = track->race->count;
    bool ok = true;
    for (int i = 0; i < WARM_UPS * count; i++)
        ok = ok && launch(track, i % count, report);
    ok = ok && mark(&track->events[0], report);
    for (int i = 0; i < REPEATS * count; i++)
        ok = ok && launch(track, i % count, report) && mark(&track->events[i + 1], report);
    ok = ok && GPU(report, cuStreamSynchronize, NULL);
    for (int entrant = 0; ok && entrant < count; entrant++) {
        float times[REPEATS] = {0};
        for (int i = 0; i < REPEATS; i++) {
            const CUevent *start = &track->events[i * count + entrant];
            ok = ok && GPU(report, cuEventElapsedTime, &times[i], start[0], start[1]);
        }
        qsort(times, REPEATS, sizeof *times, compare_times);
        track->race->entrants[entrant].microseconds =
            track->takes_part[entrant] ? 1000 * times[REPEATS / 2] : 0;
    }
    return ok;
}

bool race_time(Race *race, const char *directory, const char *arch, CoopBytes *report)
{
    AUTO(track_clear) Track track = {.race = race};
    lay_out(&track);
    if (!find_memory(&track, report))
        return false;
    for (int i = 0; i < race->count; i++) {
        AUTO_FREE char *path = entrant_path(race, i, directory, arch);
        if (race->entrants[i].role == COPY)
            track.takes_part[i] = true;
        else if (!load(&track, i, path, report))
            return false;
    }
    return agree(&track, report) && time_all(&track, report);
}
