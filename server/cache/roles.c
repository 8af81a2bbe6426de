#include "server/cache/roles.h"

#include "proto/host/paths.h"
#include "proto/host/store.h"
#include "proto/path.h"
#include "server/cache/shared/url.h"

#include <limits.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 1, MOST_LINKS = 40 };

/* As realpath, for a path that need not exist yet. It is absolute. */
static char *resolve(const char *path, int links)
{
    char real[PATH_MAX];
    if (realpath(path, real))
        return strdup(real);
    const char *name = basename(path);
    AUTO_FREE char *above = name > path + 1 ? strndup(path, (size_t)(name - path - 1)) : strdup("/");
    AUTO_FREE char *parent = above && strcmp(above, path) != 0 ? resolve(above, links) : NULL;
    AUTO_FREE char *joined = parent ? coop_format("%s/%s", parent, name) : NULL;
    if (!joined)
        return NULL;
    coop_path_normalize(joined);
    ssize_t length = links < MOST_LINKS ? readlink(joined, real, sizeof real - 1) : -1;
    if (length < 0)
        return TAKE(joined);
    real[length] = '\0';
    AUTO_FREE char *target = coop_path_beside(joined, real);
    return target ? resolve(target, links + 1) : NULL;
}

static char *locate(const char *directory, const char *inside)
{
    AUTO_FREE char *path = coop_format("%s%s", directory, inside);
    AUTO_FREE char *absolute = path ? coop_path_absolute(path) : NULL;
    return absolute ? resolve(absolute, 0) : NULL;
}

static bool stat_prefix(const char *path, size_t length, struct stat *status)
{
    AUTO_FREE char *prefix = length ? strndup(path, length) : strdup("/");
    return prefix && stat(prefix, status) == 0;
}

/* By inodes as far as `outer` exists, since a bind mount gives a directory a second path. */
static bool holds(const char *outer, const char *inner)
{
    struct stat anchor;
    const char *rest = outer + strlen(outer);
    while (rest && !stat_prefix(outer, (size_t)(rest - outer), &anchor))
        rest = memrchr(outer, '/', (size_t)(rest - outer));
    for (const char *at = inner + strlen(inner); rest && at; at = memrchr(inner, '/', (size_t)(at - inner))) {
        struct stat status;
        if (coop_starts_with(at, rest) && strchr("/", at[strlen(rest)]) &&
            stat_prefix(inner, (size_t)(at - inner), &status) && status.st_dev == anchor.st_dev &&
            status.st_ino == anchor.st_ino)
            return true;
    }
    return false;
}

static bool is_within(const char *inner, const char *inner_part, const char *outer, const char *outer_part)
{
    AUTO_FREE char *inside = locate(inner, inner_part);
    AUTO_FREE char *outside = locate(outer, outer_part);
    return inside && outside && holds(outside, inside);
}

/* The records may be a link to somewhere else. */
static bool overlap(const char *a, const char *b)
{
    static const char *const parts[] = {"", "/records"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        for (size_t j = 0; j < COUNT_OF(parts); j++)
            if (is_within(a, parts[i], b, parts[j]) || is_within(b, parts[j], a, parts[i]))
                return true;
    return false;
}

/* NULL unless the store is a directory. A bad URL is refused later, with its reason. */
static char *shared_directory(const char *text)
{
    AUTO(store_url_clear) StoreUrl url = {0};
    CoopProblem ignored = {0};
    if (!text || !store_url_parse(text, &url, &ignored) || strcmp(url.scheme, "file") != 0 || !url.path[0])
        return NULL;
    return store_url_decode(url.path, strlen(url.path));
}

static bool check_pack(const char *pack, const char *directory, const char *option, CoopProblem *problem)
{
    if (!directory || !is_within(pack, "", directory, "/records"))
        return true;
    return coop_fail(problem, COOP_CODE_INVALID_VALUE,
                     "--pack %s lies among the records of %s %s, where pruning would remove its own; move it",
                     pack, option, directory);
}

static bool check(const CacheConfig *config, CoopProblem *problem)
{
    const char *cache = config->disk_size ? config->directory : NULL;
    AUTO_FREE char *shared = shared_directory(config->shared.url);
    if (cache && shared && overlap(cache, shared))
        return coop_fail(problem, COOP_CODE_INVALID_VALUE,
                         "--cache-dir %s and --shared file://%s are one directory, or one holds the other; "
                         "give each its own, as the cache's records are pruned",
                         cache, shared);
    if (cache && coop_is_shared_store(cache))
        return coop_fail(
            problem, COOP_CODE_INVALID_VALUE,
            "--cache-dir %s is a cluster's shared store; name it in --shared, and give the cache "
            "its own directory. If it is one no longer, remove its file " COOP_SHARED_STORE_MARK,
            cache);
    for (const char *const *pack = config->packs; *pack; pack++)
        if (!check_pack(*pack, cache, "--cache-dir", problem) ||
            !check_pack(*pack, shared, "--shared", problem))
            return false;
    return true;
}

/* A thread that hangs outlives the options, so it has copies. */
typedef struct Inquiry {
    CacheConfig config;
    CoopBytes packs; /* of pointers */
    CoopProblem problem;
} Inquiry;

static void *inquire(void *argument)
{
    Inquiry *inquiry = argument;
    check(&inquiry->config, &inquiry->problem);
    return NULL;
}

static void clear_inquiry(Inquiry *inquiry)
{
    free((char *)inquiry->config.directory);
    free((char *)inquiry->config.shared.url);
    for (size_t i = 0; i < inquiry->packs.size / sizeof(char *); i++)
        free(((char **)inquiry->packs.data)[i]);
    coop_bytes_clear(&inquiry->packs);
}

static char *copy_of(const char *text, bool *failed)
{
    char *copy = text ? strdup(text) : NULL;
    *failed |= text && !copy;
    return copy;
}

static bool prepare(Inquiry *inquiry, const CacheConfig *config)
{
    bool failed = false;
    inquiry->config = (CacheConfig){.disk_size = config->disk_size,
                                    .directory = copy_of(config->directory, &failed),
                                    .shared.url = copy_of(config->shared.url, &failed)};
    for (const char *const *pack = config->packs; coop_bytes_reserve(&inquiry->packs, sizeof *pack); pack++) {
        coop_bytes_append(&inquiry->packs, &(char *){copy_of(*pack, &failed)}, sizeof *pack);
        if (!*pack)
            break;
    }
    inquiry->config.packs = (const char *const *)inquiry->packs.data;
    return !failed && !inquiry->packs.failed;
}

bool roles_check(const CacheConfig *config, CoopProblem *problem)
{
    static Inquiry inquiry;
    pthread_t thread;
    if (!prepare(&inquiry, config) || pthread_create(&thread, NULL, inquire, &inquiry) != 0) {
        clear_inquiry(&inquiry);
        return check(config, problem);
    }
    /* glibc 2.28 can join only by the wall clock. Setting that during the wait only moves the wait's end. */
    struct timespec due;
    clock_gettime(CLOCK_REALTIME, &due);
    due.tv_sec += PATIENCE_SECONDS;
    if (pthread_timedjoin_np(thread, NULL, &due) != 0) {
        pthread_detach(thread);
        return true;
    }
    clear_inquiry(&inquiry);
    *problem = inquiry.problem;
    return problem->code == COOP_CODE_NONE;
}
