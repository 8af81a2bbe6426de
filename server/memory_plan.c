#include "server/memory_plan.h"

#include "server/log.h"

enum {
    DAEMON_BYTES = 288 << 20,  /* itself, and the bodies that it is receiving */
    PROFILE_BYTES = 256 << 20, /* a zygote with CUB's PCH */
    USEFUL_JOB_BYTES = 512 << 20,
    MEMORY_TIER_SHARE = 8,
};

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

void memory_plan_fit(Options *options, MemoryChoices chosen, uint64_t limit)
{
    PoolConfig *pool = &options->pool;
    uint64_t *job_memory = &pool->profiles.job_memory;
    if (!chosen.memory_size)
        options->cache.memory_size = smaller(options->cache.memory_size, limit / MEMORY_TIER_SHARE);
    uint64_t others =
        options->cache.memory_size + DAEMON_BYTES + (uint64_t)pool->profiles.limit * PROFILE_BYTES;
    /* Few daemons fill all of that, and jobs must have something. */
    uint64_t for_jobs = limit - smaller(others, limit / 2);
    if (*job_memory <= for_jobs / pool->workers)
        return;

    uint64_t fitting = for_jobs / (chosen.job_memory ? *job_memory : USEFUL_JOB_BYTES);
    if (!chosen.workers)
        pool->workers = fitting ? (unsigned)smaller(pool->workers, fitting) : 1;
    if (!chosen.job_memory)
        *job_memory = smaller(*job_memory, for_jobs / pool->workers);
    unsigned long long job_mib = *job_memory >> 20;
    unsigned long long limit_mib = limit >> 20;
    if (*job_memory > for_jobs / pool->workers)
        log_warning("--workers %u with --compile-memory %lluM can pass the cgroup's %llu MiB, and then one "
                    "job may get the daemon killed",
                    pool->workers, job_mib, limit_mib);
    else
        log_info("using --workers %u and --compile-memory %lluM, to stay within the cgroup's %llu MiB",
                 pool->workers, job_mib, limit_mib);
}
