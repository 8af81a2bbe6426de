/* There is no index, so the size of the cache is known only by walking it. A janitor thread does that after
 * the first write, and again whenever the writes since then may have filled the cache. It also walks,
 * removing no record, when the size is asked for and the last count is old. Start-up, hits and scrapes never
 * depend on the number of records.
 *
 * The directory may turn out to be a cluster's shared store. Other nodes' records are then left alone: those
 * with a signature always, and all once the directory has a store's mark. */
#include "server/cache/disk.h"

#include "proto/host/files.h"
#include "proto/host/store.h"
#include "server/log.h"
#include "server/task_queue.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

/* Pruning goes a tenth below the limit. As much again, written by this daemon, also calls for a walk, since
 * other daemons may have been writing too. */
enum { DEADLINE_MS = 2000, SLACK_DIVISOR = 10 };
/* A count stands for a multiple of the time that it took, so a large or slow cache is walked seldom. */
enum { REST_FACTOR = 100, SHORTEST_REST_MS = 1000, LONGEST_REST_MS = 3600000 };

typedef struct DiskTier {
    Tier tier;
    const char *directory;
    uint64_t limit;
    atomic_bool stopping;
    atomic_bool has_met_cluster;
    atomic_int last_error; /* of a write, so that each kind is logged once */

    pthread_mutex_t mutex; /* guards all below */
    bool janitor_running;
    bool has_pruned;
    uint64_t kept_bytes;    /* by the last pruning */
    uint64_t written_bytes; /* since that began */
    bool wants_count;
    bool has_size;          /* the last walk, of either kind, succeeded */
    uint64_t size;          /* what it found, and what has been written since */
    uint64_t next_count_ms; /* by task_clock_ms */
    unsigned references;    /* the owner's and the janitor's */
} DiskTier;

static void release(DiskTier *disk)
{
    bool last = --disk->references == 0;
    pthread_mutex_unlock(&disk->mutex);
    if (last)
        free(disk);
}

static bool needs_pruning(const DiskTier *disk)
{
    return disk->written_bytes > 0 &&
           (!disk->has_pruned || disk->kept_bytes + disk->written_bytes > disk->limit ||
            disk->written_bytes > disk->limit / SLACK_DIVISOR);
}

static bool needs_walk(const DiskTier *disk)
{
    return !disk->stopping && (disk->wants_count || needs_pruning(disk));
}

/* Without `prunes` it only counts, and clears away unfinished writes. False if the size is not known. */
static bool walk(DiskTier *disk, bool prunes, uint64_t *bytes)
{
    if (coop_is_shared_store(disk->directory))
        return false;
    CoopPruned pruned = {0};
    CoopPruning how = {prunes ? disk->limit : UINT64_MAX, disk->limit - disk->limit / SLACK_DIVISOR, true,
                       &disk->stopping};
    if (!coop_cache_prune(disk->directory, &how, &pruned)) {
        if (prunes)
            log_warning("%s cannot be pruned: %s", disk->directory, strerror(errno));
        return false;
    }
    *bytes = pruned.kept_bytes;
    return true;
}

static void *janitor(void *argument)
{
    DiskTier *disk = argument;
    pthread_mutex_lock(&disk->mutex);
    while (needs_walk(disk)) {
        bool prunes = needs_pruning(disk);
        if (prunes)
            disk->written_bytes = 0;
        pthread_mutex_unlock(&disk->mutex);
        uint64_t began_ms = task_clock_ms();
        uint64_t bytes = 0;
        bool has_size = walk(disk, prunes, &bytes);
        uint64_t ended_ms = task_clock_ms();

        pthread_mutex_lock(&disk->mutex);
        if (prunes) {
            disk->has_pruned = true;
            disk->kept_bytes = bytes;
        }
        disk->wants_count = false;
        disk->has_size = has_size;
        disk->size = bytes;
        uint64_t rest_ms = SHORTEST_REST_MS + REST_FACTOR * (ended_ms - began_ms);
        disk->next_count_ms = ended_ms + (rest_ms < LONGEST_REST_MS ? rest_ms : LONGEST_REST_MS);
    }
    disk->janitor_running = false;
    release(disk);
    return NULL;
}

/* With the mutex held. */
static void wake_janitor(DiskTier *disk)
{
    pthread_t thread;
    if (disk->janitor_running || !needs_walk(disk) || pthread_create(&thread, NULL, janitor, disk) != 0)
        return;
    pthread_detach(thread);
    disk->janitor_running = true;
    disk->references++;
}

static void account(DiskTier *disk, uint64_t size)
{
    pthread_mutex_lock(&disk->mutex);
    disk->written_bytes += size;
    disk->size += size;
    wake_janitor(disk);
    pthread_mutex_unlock(&disk->mutex);
}

/* Eviction goes by modification time, since access times are often not kept. */
static void mark_used(const char *path)
{
    if (path)
        utimensat(AT_FDCWD, path, NULL, 0);
}

static bool is_a_clusters(DiskTier *disk, const char *path)
{
    if (!coop_is_shared_store(disk->directory) && !coop_record_file_is_signed(path))
        return false;
    if (!atomic_exchange(&disk->has_met_cluster, true))
        log_error("%s holds a shared store's records, which are left alone; give --cache-dir a directory of "
                  "its own",
                  disk->directory);
    return true;
}

static TierOutcome get(Tier *tier, const TierQuery *query, CoopRecord **record)
{
    DiskTier *disk = CONTAINER_OF(tier, DiskTier, tier);
    AUTO_FREE char *path = coop_cache_record_path(disk->directory, &query->key);
    const char *damage = NULL;
    if (path && (*record = coop_record_read(path, &query->key, &damage))) {
        mark_used(path);
        return TIER_HIT;
    }
    if (!damage)
        return errno == ENOENT ? TIER_MISS : TIER_FAULT;
    if (is_a_clusters(disk, path))
        return TIER_MISS;
    log_warning("removing %s, as %s", path, damage);
    unlink(path);
    return TIER_REJECTED;
}

/* The directory itself is private if coopd makes it, since records are code that will run. */
static bool write_record(DiskTier *disk, const CoopRecord *record)
{
    AUTO_FREE char *path = coop_cache_record_path(disk->directory, &record->key);
    if (path && is_a_clusters(disk, path)) {
        errno = EPERM;
        return false;
    }
    return path && coop_make_directories(disk->directory, 0700) && coop_record_write(path, record);
}

static bool put(Tier *tier, const CoopRecord *record)
{
    DiskTier *disk = CONTAINER_OF(tier, DiskTier, tier);
    int error = write_record(disk, record) ? 0 : errno;
    if (atomic_exchange(&disk->last_error, error) != error && error)
        log_warning("cannot write to %s: %s", disk->directory, strerror(error));
    if (!error)
        account(disk, record->size);
    return !error;
}

static void touch(Tier *tier, const CoopDigest *key)
{
    AUTO_FREE char *path = coop_cache_record_path(CONTAINER_OF(tier, DiskTier, tier)->directory, key);
    mark_used(path);
}

static bool report_size(Tier *tier, uint64_t *bytes)
{
    DiskTier *disk = CONTAINER_OF(tier, DiskTier, tier);
    pthread_mutex_lock(&disk->mutex);
    disk->wants_count = task_clock_ms() >= disk->next_count_ms;
    wake_janitor(disk);
    bool has_size = disk->has_size;
    *bytes = disk->size;
    pthread_mutex_unlock(&disk->mutex);
    return has_size;
}

static void describe(Tier *tier, CoopJsonWriter *json, cJSON *entry)
{
    const DiskTier *disk = CONTAINER_OF(tier, DiskTier, tier);
    coop_json_string(json, entry, "directory", disk->directory);
    coop_json_number(json, entry, "limit_bytes", (double)disk->limit);
}

/* The janitor may be stuck in a hung file system, so it is not waited for. */
static void free_tier(Tier *tier)
{
    DiskTier *disk = CONTAINER_OF(tier, DiskTier, tier);
    disk->stopping = true;
    pthread_mutex_lock(&disk->mutex);
    release(disk);
}

Tier *disk_tier_new(const char *directory, uint64_t limit)
{
    size_t size = strlen(directory) + 1;
    DiskTier *disk = malloc(sizeof *disk + size);
    if (!disk)
        return NULL;
    *disk = (DiskTier){
        .tier = {"disk", DEADLINE_MS, .get = get, .put = put, .touch = touch, .size = report_size,
                 .describe = describe, .free = free_tier},
        .directory = memcpy(disk + 1, directory, size),
        .limit = limit,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .references = 1,
    };
    return &disk->tier;
}
