/* Times a launch on copies of all that it may write, which lie and overlap as the caller's arrays do. The
 * copies are made again before each run, since what a kernel wrote may be no input that it can take. */
#include "client/lib/launch/gpus.h"
#include "client/lib/launch/kernel.h"
#include "client/lib/launch/launch.h"
#include "client/lib/launch/packing.h"

enum { DEVICE_L2_BYTES = 38, ALIGNMENT = 256, MOST_RUNS = 9, ENOUGH_MILLISECONDS = 10 };

/* Of the caller's memory. Arrays that overlap are in one, which the first of them owns. */
typedef struct Stretch {
    Span span;
    int owner;
    bool is_copied, is_on_host;
    char *memory, *copy;
} Stretch;

typedef struct Rehearsal {
    CoopKernel *kernel;
    CoopLaunch launch;
    int count;
    CoopArgument *moved;
    Stretch *stretches; /* one for each argument */
    void *flusher; /* written before each run, so that the cache holds no array, and the GPU is not idle */
    size_t flushed;
    void *start, *end;
} Rehearsal;

static void clear_rehearsal(Rehearsal *rehearsal)
{
    for (int i = 0; rehearsal->stretches && i < rehearsal->count; i++)
        if (rehearsal->stretches[i].memory)
            gpus_launching.free(rehearsal->stretches[i].memory);
    if (rehearsal->flusher)
        gpus_launching.free(rehearsal->flusher);
    if (rehearsal->start)
        gpus_launching.free_event(rehearsal->start);
    if (rehearsal->end)
        gpus_launching.free_event(rehearsal->end);
    free(rehearsal->stretches);
    free(rehearsal->moved);
}

/* A launch copies each host array apart, so those overlap nothing. */
static bool must_join(const Stretch *a, const Stretch *b)
{
    return (a->is_copied || b->is_copied) && !a->is_on_host && !b->is_on_host && a->span.size &&
           b->span.size && a->span.start < b->span.start + b->span.size &&
           b->span.start < a->span.start + a->span.size;
}

static void join(Rehearsal *rehearsal, int first, int second)
{
    Stretch *a = &rehearsal->stretches[first];
    Stretch *b = &rehearsal->stretches[second];
    char *end = a->span.start + a->span.size;
    end = end > b->span.start + b->span.size ? end : b->span.start + b->span.size;
    a->span.start = a->span.start < b->span.start ? a->span.start : b->span.start;
    a->span.size = (size_t)(end - a->span.start);
    a->is_copied = true;
    b->span.size = 0;
    for (int i = 0; i < rehearsal->count; i++)
        if (rehearsal->stretches[i].owner == second)
            rehearsal->stretches[i].owner = first;
}

static void join_overlapping(Rehearsal *rehearsal)
{
    for (bool has_joined = true; has_joined;) {
        has_joined = false;
        for (int second = 1; second < rehearsal->count; second++) {
            for (int first = 0; first < second; first++) {
                if (!must_join(&rehearsal->stretches[first], &rehearsal->stretches[second]))
                    continue;
                join(rehearsal, first, second);
                has_joined = true;
            }
        }
    }
}

static CoopError *find_stretches(Rehearsal *rehearsal, const CoopArgument *arguments)
{
    const Signature *signature = rehearsal->kernel->signature;
    for (int i = 0; i < rehearsal->count; i++) {
        const Param *param = &signature->params[i];
        bool is_on_host = launch_copies(param, &arguments[i]);
        bool is_array = is_on_host || arguments[i].kind == COOP_ARGUMENT_ARRAY;
        if (!is_array && param->info.written && arguments[i].integer != 0)
            return refuse_argument(signature, i,
                                   "is a bare address, so what is written there cannot be copied");
        rehearsal->stretches[i] =
            (Stretch){is_array ? argument_span(&arguments[i]) : (Span){0}, i,
                      .is_copied = is_on_host || param->info.written, .is_on_host = is_on_host};
    }
    join_overlapping(rehearsal);
    return NULL;
}

static int move_arrays(Rehearsal *rehearsal, const CoopArgument *arguments, int device)
{
    int result = 0;
    for (int i = 0; result == 0 && i < rehearsal->count; i++) {
        Stretch *stretch = &rehearsal->stretches[rehearsal->stretches[i].owner];
        CoopArgument *moved = &rehearsal->moved[i];
        *moved = arguments[i];
        moved->stream = NULL;
        if (arguments[i].stream)
            result = gpus_launching.synchronize(arguments[i].stream);
        if (result != 0 || !stretch->is_copied || !stretch->span.size)
            continue;
        if (!stretch->memory && (result = gpus_launching.allocate((void **)&stretch->memory,
                                                                  stretch->span.size + ALIGNMENT)) != 0)
            break;
        stretch->copy =
            stretch->memory + (stretch->is_on_host ? 0 : (uintptr_t)stretch->span.start % ALIGNMENT);
        moved->kind = COOP_ARGUMENT_ARRAY;
        moved->has_device = true;
        moved->device = device;
        moved->data = stretch->copy + ((char *)moved->data - stretch->span.start);
    }
    return result;
}

static int set_stage(Rehearsal *rehearsal, const CoopArgument *arguments, int device)
{
    int cache = 0;
    int result = gpus_attribute(device, DEVICE_L2_BYTES, &cache);
    rehearsal->flushed = 2 * (size_t)cache;
    if (result == 0)
        result = gpus_launching.allocate(&rehearsal->flusher, rehearsal->flushed);
    if (result == 0)
        result = gpus_launching.new_event(&rehearsal->start, 0);
    if (result == 0)
        result = gpus_launching.new_event(&rehearsal->end, 0);
    return result ? result : move_arrays(rehearsal, arguments, device);
}

static CoopError *run_once(const Rehearsal *rehearsal, float *milliseconds)
{
    const CoopLaunchDriver *driver = &gpus_launching;
    const char *name = rehearsal->kernel->signature->info.name;
    void *stream = rehearsal->launch.stream;
    int result = 0;
    for (const Stretch *each = rehearsal->stretches; each < rehearsal->stretches + rehearsal->count; each++)
        if (result == 0 && each->copy)
            result = driver->copy(each->copy, each->span.start, each->span.size, stream);
    if (result == 0)
        result = driver->fill(rehearsal->flusher, 0, rehearsal->flushed, stream);
    if (result == 0)
        result = driver->record(rehearsal->start, stream);
    CoopError *error = gpus_check(result, "copying %s's arrays", name);
    if (error ||
        coop_launch(rehearsal->kernel, &rehearsal->launch, rehearsal->moved, rehearsal->count, &error))
        return error;
    result = driver->record(rehearsal->end, stream);
    if (result == 0)
        result = driver->synchronize(stream);
    if (result == 0)
        result = driver->milliseconds(milliseconds, rehearsal->start, rehearsal->end);
    return gpus_check(result, "timing %s", name);
}

static int compare_times(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* The median. The first run loads the code, and does not count. */
static CoopError *time_runs(const Rehearsal *rehearsal, double *microseconds)
{
    float times[MOST_RUNS] = {0};
    size_t runs = 0;
    CoopError *error = run_once(rehearsal, times);
    for (float spent = 0; !error && runs < MOST_RUNS && spent < ENOUGH_MILLISECONDS; spent += times[runs++])
        error = run_once(rehearsal, &times[runs]);
    qsort(times, runs, sizeof *times, compare_times);
    if (!error)
        *microseconds = 1000.0 * times[(runs - 1) / 2];
    return error;
}

static CoopError *check_arguments(const Signature *signature, const CoopArgument *arguments, int count)
{
    AUTO_FREE Slot *slots = calloc(signature->slots + 1, sizeof(Slot) + sizeof(void *));
    return slots ? pack_arguments(signature, arguments, count, slots, (void **)(slots + signature->slots))
                 : error_memory();
}

static CoopError *rehearse(CoopKernel *kernel, CoopLaunch launch, const CoopArgument *arguments, int count,
                           double *microseconds)
{
    const char *name = kernel->signature->info.name;
    int device = 0;
    AUTO_VISIT Visit visit = {0};
    CoopError *error = check_arguments(kernel->signature, arguments, count);
    if (error || (error = gpus_choose(arguments, count, &device)) || (error = gpus_enter(device, &visit)))
        return error;
    launch.stream = launch_stream(&launch, arguments, count);
    if (stream_is_capturing(launch.stream))
        return error_new(COOP_ERROR_ARGUMENT, "capturing", "%s cannot be timed while a graph is captured",
                         name);
    OUTSIDE_GRAPHS;
    AUTO(clear_rehearsal)
    Rehearsal rehearsal = {kernel, launch, count, .moved = calloc((size_t)count + 1, sizeof(CoopArgument)),
                           .stretches = calloc((size_t)count + 1, sizeof(Stretch))};
    if (!rehearsal.moved || !rehearsal.stretches)
        return error_memory();
    if ((error = find_stretches(&rehearsal, arguments)) ||
        (error = gpus_check(set_stage(&rehearsal, arguments, device), "making copies of %s's arrays", name)))
        return error;
    return time_runs(&rehearsal, microseconds);
}

CoopStatus coop_rehearse(CoopKernel *kernel, const CoopLaunch *launch, const CoopArgument *arguments,
                         int count, double *microseconds, CoopError **error)
{
    if (!kernel || !launch || !microseconds || (count > 0 && !arguments))
        return error_deliver(
            error_argument("coop_rehearse needs a kernel, a launch, its arguments and a place for the time"),
            error);
    return error_deliver(rehearse(kernel, *launch, arguments, count, microseconds), error);
}
