/* A launch: check it, choose its GPU and stream, make its arrays ready, and hand it to the driver. Nothing
 * reaches the GPU until every check has passed. */
#include "client/lib/launch/launch.h"

#include "client/lib/launch/packing.h"
#include "client/lib/launch/workspace.h"

#include <inttypes.h>
#include <limits.h>

enum { ATTRIBUTE_COOPERATIVE = 2, ATTRIBUTE_CLUSTER = 4, FUNCTION_LARGE_CLUSTERS = 14, EVENT_UNTIMED = 2 };
enum { LARGEST_PORTABLE_CLUSTER = 8, USUAL_SLOTS = 96 };

typedef struct Launching {
    CoopKernel *kernel;
    const Signature *signature;
    const CoopArgument *arguments;
    int count;
    CoopLaunchConfig config;
    unsigned cluster[3];
    bool is_cooperative;
    bool has_own_stream; /* the caller chose it, and so what waits for it */
    bool is_captured;
    int device;
    Loaded *loaded;
    Slot *slots;
    void **pointers;
} Launching;

/* A library that has a stream of its own is working on it; the default one is only where others stand. */
void *launch_stream(const CoopLaunch *launch, const CoopArgument *arguments, int count)
{
    void *stream = launch->stream;
    for (int i = 0; !launch->stream && i < count; i++)
        if (arguments[i].stream && (!stream || stream == COOP_DEFAULT_STREAM))
            stream = arguments[i].stream;
    return stream;
}

bool stream_is_capturing(void *stream)
{
    int status = 0;
    if (stream && stream != COOP_DEFAULT_STREAM)
        gpus_launching.capture_status(stream, &status);
    return status != 0;
}

/* `stated` is the kernel's own, if it has one, and then it is also the default. */
static CoopError *settle_shape(const Signature *signature, const char *what, const unsigned given[3],
                               const unsigned stated[3], unsigned shape[3])
{
    bool is_given = given[0] || given[1] || given[2];
    memcpy(shape, is_given ? given : stated, 3 * sizeof *shape);
    if (is_given && !(given[0] && given[1] && given[2]))
        return error_launch("%s: the %s is (%u, %u, %u), and no size may be 0", signature->info.name, what,
                            given[0], given[1], given[2]);
    if (!stated[0] || memcmp(shape, stated, 3 * sizeof *shape) == 0)
        return NULL;
    return error_new(COOP_ERROR_ARGUMENT, *what == 'b' ? "wrong_block_dim" : "wrong_cluster_dim",
                     "%s was built for %ss of (%u, %u, %u), but is launched with (%u, %u, %u)",
                     signature->info.name, what, stated[0], stated[1], stated[2], given[0], given[1],
                     given[2]);
}

static CoopError *grid_for_rows(const CoopKernelInfo *info, const CoopLaunch *launch, unsigned grid[3])
{
    if (!info->rows_per_block)
        return error_argument("%s does not work on rows, so the launch must give a grid", info->name);
    if (launch->grid[0])
        return error_argument("%s: the launch gives both rows and a grid; leave the grid out", info->name);
    int64_t blocks = info->cluster_dim[0] ? info->cluster_dim[0] : 1;
    if (launch->rows < 0 || (launch->rows - 1) / info->rows_per_block >= INT_MAX / blocks)
        return error_launch("%s: no grid holds %" PRId64 " rows", info->name, launch->rows);
    grid[0] = (unsigned)(((launch->rows ? launch->rows - 1 : 0) / info->rows_per_block + 1) * blocks);
    grid[1] = grid[2] = 1;
    return NULL;
}

static CoopError *configure(Launching *launching, const CoopLaunch *launch)
{
    static const unsigned any[3] = {0};
    const Signature *signature = launching->signature;
    const CoopKernelInfo *info = &signature->info;
    CoopLaunchConfig *config = &launching->config;
    /* A sum of no rows is still written. */
    bool is_on_rows = launch->rows || (signature->workspace_bytes && !launch->grid[0]);
    CoopError *error = is_on_rows        ? grid_for_rows(info, launch, config->grid)
                       : launch->grid[0] ? settle_shape(signature, "grid", launch->grid, any, config->grid)
                                         : NULL;
    if (error || (error = settle_shape(signature, "block", launch->block, info->block_dim, config->block)) ||
        (error = settle_shape(signature, "cluster", launch->cluster, info->cluster_dim, launching->cluster)))
        return error;
    if (!config->block[0])
        return error_argument("%s takes a block of any shape, so the launch must give one", info->name);
    for (int axis = 0; launching->cluster[0] && axis < 3; axis++)
        if (config->grid[axis] % launching->cluster[axis] != 0)
            return error_launch("%s: the grid's %u blocks along %c are not whole clusters of %u", info->name,
                                config->grid[axis], "xyz"[axis], launching -> cluster[axis]);
    size_t least = (size_t)info->dynamic_shared_bytes;
    size_t shared = launch->shared_bytes > least ? launch->shared_bytes : least;
    if (shared == 0 && signature->needs_dynamic_shared)
        return error_launch("%s has a dynamic shared array, but the launch gives it no bytes", info->name);
    config->shared = shared < UINT_MAX ? (unsigned)shared : UINT_MAX;
    config->stream = launch_stream(launch, launching->arguments, launching->count);
    launching->has_own_stream = launch->stream != NULL;
    launching->is_cooperative = launch->is_cooperative || signature->is_cooperative;
    return NULL;
}

static int wait_for(void *waiter, void *awaited)
{
    const CoopLaunchDriver *driver = &gpus_launching;
    void *event = NULL;
    int result = driver->new_event(&event, EVENT_UNTIMED);
    if (result != 0)
        return result;
    result = driver->record(event, awaited);
    if (result == 0)
        result = driver->wait(waiter, event, 0);
    driver->free_event(event);
    return result;
}

/* Has the launch's stream wait for its arrays' others, or those for it. A graph cannot wait for what is
 * outside. */
static int join_streams(const Launching *launching, bool is_before)
{
    void *own = launching->config.stream;
    void *joined = own;
    int result = 0;
    for (int i = 0; result == 0 && !launching->is_captured && i < launching->count; i++) {
        void *other = launching->arguments[i].stream;
        if (other && other != own && other != joined)
            result = is_before ? wait_for(own, joined = other) : wait_for(joined = other, own);
    }
    return result;
}

static int zero_states(const Launching *launching)
{
    int result = 0;
    for (int i = 0; result == 0 && i < launching->count; i++) {
        const Param *param = &launching->signature->params[i];
        if (!param->info.state || param->is_dropped || !argument_is_array(&launching->arguments[i]))
            continue;
        Span span = argument_span(&launching->arguments[i]);
        result = span.size ? gpus_launching.fill(span.start, 0, span.size, launching->config.stream) : 0;
    }
    return result;
}

static int start_with_workspace(const Launching *launching, CoopLaunchConfig *config)
{
    const Signature *signature = launching->signature;
    Slot *slot = launching->pointers[signature->workspace_slot] =
        &launching->slots[signature->workspace_slot];
    slot->address = NULL;
    int result =
        workspace_limit_grid(signature, launching->loaded, launching->device, launching->cluster[0], config);
    if (result == 0)
        result = workspace_take(signature, launching->loaded, launching->device, config, &slot->address);
    if (result == 0)
        result = gpus_launching.launch(config, launching->loaded->function, launching->pointers, NULL);
    if (slot->address)
        gpus_launching.free_on(slot->address, config->stream);
    return result;
}

static int start_kernel(const Launching *launching)
{
    CoopLaunchAttribute attributes[2];
    CoopLaunchConfig config = launching->config;
    const unsigned *cluster = launching->cluster;
    config.attributes = attributes;
    if (launching->is_cooperative)
        attributes[config.attribute_count++] = (CoopLaunchAttribute){ATTRIBUTE_COOPERATIVE, .value = {1}};
    if (cluster[0])
        attributes[config.attribute_count++] =
            (CoopLaunchAttribute){ATTRIBUTE_CLUSTER, .value = {cluster[0], cluster[1], cluster[2]}};
    if (cluster[0] * cluster[1] * cluster[2] > LARGEST_PORTABLE_CLUSTER)
        gpus_launching.set_function_attribute(launching->loaded->function, FUNCTION_LARGE_CLUSTERS, 1);
    if (launching->signature->workspace_bytes)
        return start_with_workspace(launching, &config);
    return gpus_launching.launch(&config, launching->loaded->function, launching->pointers, NULL);
}

static CoopError *enqueue(const Launching *launching)
{
    int result = join_streams(launching, true);
    if (result == 0)
        result = zero_states(launching);
    if (result == 0)
        result = start_kernel(launching);
    if (result == 0 && !launching->has_own_stream)
        result = join_streams(launching, false);
    if (result == 0)
        return NULL;
    const unsigned *grid = launching->config.grid;
    const unsigned *block = launching->config.block;
    return gpus_check(result, "launching %s with a grid of (%u, %u, %u) and blocks of (%u, %u, %u)",
                      launching->signature->info.name, grid[0], grid[1], grid[2], block[0], block[1],
                      block[2]);
}

bool launch_copies(const Param *param, const CoopArgument *argument)
{
    return argument->kind == COOP_ARGUMENT_HOST_ARRAY && param->info.pointer && !param->is_dropped;
}

static bool is_copied(const Launching *launching, int place)
{
    return launch_copies(&launching->signature->params[place], &launching->arguments[place]);
}

typedef struct Copy {
    Span host;
    char *memory;
} Copy;

/* Makes `argument` an array on the GPU. */
static int copy_in(CoopArgument *argument, Copy *copy, void *stream)
{
    copy->host = argument_span(argument);
    argument->kind = COOP_ARGUMENT_ARRAY;
    if (copy->host.size == 0)
        return 0;
    int result = gpus_launching.allocate((void **)&copy->memory, copy->host.size);
    if (result != 0)
        return result;
    argument->data = copy->memory + ((char *)argument->data - copy->host.start);
    return gpus_launching.upload(copy->memory, copy->host.start, copy->host.size, stream);
}

static CoopError *run_on_copies(const Launching *original, CoopArgument *moved, Copy *copies)
{
    Launching launching = *original;
    const Signature *signature = launching.signature;
    void *stream = launching.config.stream;
    int result = 0;
    for (int i = 0; result == 0 && i < launching.count; i++) {
        moved[i] = original->arguments[i];
        result = is_copied(original, i) ? copy_in(&moved[i], &copies[i], stream) : 0;
    }
    launching.arguments = moved;
    CoopError *error = gpus_check(result, "copying %s's arrays to the GPU", signature->info.name);
    if (error ||
        (error = pack_arguments(signature, moved, launching.count, launching.slots, launching.pointers)) ||
        (error = enqueue(&launching)))
        return error;
    for (int i = 0; result == 0 && i < launching.count; i++)
        if (copies[i].memory && signature->params[i].info.written)
            result =
                gpus_launching.download(copies[i].host.start, copies[i].memory, copies[i].host.size, stream);
    return gpus_check(result ? result : gpus_launching.synchronize(stream), "running %s",
                      signature->info.name);
}

static CoopError *run_with_host_arrays(const Launching *launching)
{
    AUTO_FREE CoopArgument *moved = calloc((size_t)launching->count, sizeof *moved);
    AUTO_FREE Copy *copies = calloc((size_t)launching->count, sizeof *copies);
    if (!moved || !copies)
        return error_memory();
    CoopError *error = run_on_copies(launching, moved, copies);
    for (int i = 0; i < launching->count; i++)
        if (copies[i].memory)
            gpus_launching.free(copies[i].memory);
    return error;
}

static CoopError *run(Launching *launching)
{
    int device = 0;
    AUTO_VISIT Visit visit = {0};
    CoopError *error = gpus_choose(launching->arguments, launching->count, &device);
    if (error || (error = gpus_enter(device, &visit)))
        return error;
    int unreachable = gpus_find_unreachable(launching->arguments, launching->count);
    if (unreachable >= 0)
        return refuse_argument(launching->signature, unreachable,
                               "is on another GPU, which GPU %d cannot reach", device);
    if ((error = kernel_load(launching->kernel, visit.context_id, &launching->loaded)) ||
        (error = kernel_allow_shared(launching->kernel, launching->loaded, launching->config.shared)))
        return error;
    launching->device = device;
    launching->is_captured = stream_is_capturing(launching->config.stream);
    if (launching->is_captured)
        launching->kernel->module->is_in_graph = true;
    for (int i = 0; i < launching->count; i++)
        if (is_copied(launching, i))
            return launching->is_captured ? refuse_argument(launching->signature, i,
                                                            "is on the host, so it cannot be in a graph")
                                          : run_with_host_arrays(launching);
    return enqueue(launching);
}

CoopStatus coop_launch(CoopKernel *kernel, const CoopLaunch *launch, const CoopArgument *arguments, int count,
                       CoopError **error)
{
    if (!kernel || !launch || (count > 0 && !arguments))
        return error_deliver(error_argument("coop_launch needs a kernel, a launch and its arguments"), error);
    Slot slots[USUAL_SLOTS];
    void *pointers[USUAL_SLOTS];
    size_t needed = kernel->signature->slots;
    AUTO_FREE Slot *more = needed > USUAL_SLOTS ? calloc(needed, sizeof(Slot) + sizeof(void *)) : NULL;
    if (needed > USUAL_SLOTS && !more)
        return error_deliver(error_memory(), error);
    Launching launching = {kernel,
                           kernel->signature,
                           arguments,
                           count,
                           .slots = more ? more : slots,
                           .pointers = more ? (void **)(more + needed) : pointers};
    CoopError *failure = configure(&launching, launch);
    if (!failure)
        failure = pack_arguments(kernel->signature, arguments, count, launching.slots, launching.pointers);
    return error_deliver(failure || launching.config.grid[0] == 0 ? failure : run(&launching), error);
}
