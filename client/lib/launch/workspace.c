#include "client/lib/launch/workspace.h"

#include "proto/bytes.h"

#include <pthread.h>

enum { DEVICE_MULTIPROCESSORS = 16, POOL_PINNED = 1, POOL_ON_DEVICE = 1, POOL_RELEASE_THRESHOLD = 4 };
enum { MOST_BYTES = 128 << 20 }; /* of a launch that has a choice, and that a pool keeps */

typedef struct Pool {
    unsigned long long context_id;
    void *handle;
} Pool;

static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;
static CoopBytes pools;

static int count_resident(void *function, int device, unsigned cluster, const CoopLaunchConfig *config,
                          int *blocks)
{
    int each = (int)cluster;
    int result = cluster > 1
                     ? gpus_launching.resident_clusters(blocks, function, config)
                     : gpus_launching.resident_blocks(&each, function, (int)config->block[0], config->shared);
    if (result == 0 && cluster <= 1)
        result = gpus_attribute(device, DEVICE_MULTIPROCESSORS, blocks);
    *blocks *= each;
    return result;
}

int workspace_limit_grid(const Signature *signature, Loaded *loaded, int device, unsigned cluster,
                         CoopLaunchConfig *config)
{
    cluster = cluster ? cluster : 1;
    if (!loaded->resident) {
        int blocks = 0;
        int result = count_resident(loaded->function, device, cluster, config, &blocks);
        if (result != 0)
            return result;
        size_t affordable = MOST_BYTES / signature->workspace_bytes;
        size_t clusters = ((size_t)blocks < affordable ? (size_t)blocks : affordable) / cluster;
        loaded->resident = (unsigned)(clusters ? clusters : 1) * cluster;
    }
    if (config->grid[0] > loaded->resident)
        config->grid[0] = loaded->resident;
    return 0;
}

/* The driver's own pool gives its memory back whenever a stream is waited for, which the next launch would
 * pay. */
static int find_pool(unsigned long long context_id, int device, void **handle)
{
    for (const Pool *pool = (const Pool *)pools.data; pool && (char *)pool < pools.data + pools.size;
         pool++) {
        if (pool->context_id == context_id) {
            *handle = pool->handle;
            return 0;
        }
    }
    OUTSIDE_GRAPHS;
    CoopPoolProperties properties = {.kind = POOL_PINNED, .location = POOL_ON_DEVICE, .device = device};
    int result = gpus_launching.new_pool(handle, &properties);
    if (result != 0)
        return result;
    coop_bytes_append(&pools, &(Pool){context_id, *handle}, sizeof(Pool));
    return gpus_launching.set_pool_attribute(*handle, POOL_RELEASE_THRESHOLD, &(uint64_t){MOST_BYTES});
}

int workspace_take(const Signature *signature, const Loaded *loaded, int device,
                   const CoopLaunchConfig *config, void **memory)
{
    void *pool = NULL;
    pthread_mutex_lock(&pools_lock);
    int result = find_pool(loaded->context_id, device, &pool);
    pthread_mutex_unlock(&pools_lock);
    size_t blocks = config->grid[0];
    if (result == 0)
        result =
            gpus_launching.allocate_on(memory, blocks * signature->workspace_bytes, pool, config->stream);
    return result ? result
                  : gpus_launching.fill(*memory, 0, blocks * signature->zeroed_bytes, config->stream);
}
