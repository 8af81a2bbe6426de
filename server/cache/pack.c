#include "server/cache/pack.h"

#include "proto/host/store.h"
#include "server/log.h"
#include "server/resources.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

enum { DEADLINE_MS = 5000 };

typedef struct PackTier {
    Tier tier;
    const char *const *directories;
} PackTier;

typedef struct Search {
    const TierQuery *query;
    CoopRecord *best;
    TierOutcome outcome; /* if there is none */
} Search;

static bool is_exact(const Search *search, const CoopRecord *record)
{
    return record && search->query->has_key && coop_digest_equal(&record->key, &search->query->key);
}

/* This daemon's own build first, then the newest compiler, and then the lowest key so that all nodes agree.
 */
static bool is_better(const Search *search, const CoopRecord *record)
{
    if (!search->best || is_exact(search, record) || is_exact(search, search->best))
        return !is_exact(search, search->best);
    int newer = coop_cuda_version_compare(record->identity.producer, search->best->identity.producer);
    return newer > 0 || (newer == 0 && memcmp(&record->key, &search->best->key, sizeof record->key) < 0);
}

static cJSON *parse_manifest(const CoopRecord *record)
{
    AUTO_PROBLEM CoopProblem problem = {0};
    return coop_json_parse(record->manifest, record->manifest_size, &problem);
}

/* Release 0.1 knew a header by its name alone. Its links end with their log, and state no max_registers. A
 * later link of that release's primitives states none either, but has its log before them. */
static bool may_hold_wrong_header(const TierQuery *query, const CoopRecord *record)
{
    if (!query->has_namesakes)
        return false;
    AUTO_JSON cJSON *manifest = parse_manifest(record);
    const cJSON *log = coop_json_member(manifest, "log");
    return !log || (!log->next && !coop_json_member(manifest, "max_registers"));
}

/* A caller's source may mean something else on another CPU. A link that names none was made on x86. */
static bool suits_this_cpu(const TierQuery *query, const CoopRecord *record)
{
    if (!query->has_source)
        return true;
    AUTO_JSON cJSON *manifest = parse_manifest(record);
    const cJSON *cpu = coop_json_member(coop_json_member(manifest, "toolchain"), "cpu");
    return manifest && strcmp(cJSON_IsString(cpu) ? cpu->valuestring : "x86_64", cpu_name().text) == 0;
}

static void consider(Search *search, const char *path, const CoopDigest *key)
{
    const TierQuery *query = search->query;
    const char *damage = NULL;
    AUTO_RECORD CoopRecord *record = path ? coop_record_read(path, key, &damage) : NULL;
    if (record && query->has_request && !coop_digest_equal(&record->identity.request, &query->request))
        damage = "it answers another request";
    if (damage) {
        log_warning("passing over %s, as %s", path, damage);
        search->outcome = TIER_REJECTED;
    } else if (!record && errno != ENOENT && errno != ENOTDIR) {
        search->outcome = TIER_FAULT;
    } else if (record && may_hold_wrong_header(query, record)) {
        log_warning("passing over %s, as release 0.1 may have given it the wrong one of two headers", path);
    } else if (record && coop_linker_accepts(query->linker, record->identity.producer) &&
               is_better(search, record) && suits_this_cpu(query, record)) {
        coop_record_unref(search->best);
        search->best = TAKE(record);
    }
}

/* With a request, its directory lists the candidates. With a key alone, any request's directory may hold it.
 */
static void search_pack(Search *search, const char *pack)
{
    const TierQuery *query = search->query;
    AUTO_FREE char *directory =
        query->has_request ? coop_pack_request_path(pack, &query->request) : strdup(pack);
    DIR *listing = directory ? opendir(directory) : NULL;
    if (!listing) {
        search->outcome = errno == ENOENT ? search->outcome : TIER_FAULT;
        return;
    }
    for (struct dirent *entry; !is_exact(search, search->best) && (entry = readdir(listing));) {
        CoopDigest key = query->key;
        if (entry->d_name[0] == '.' || (query->has_request && !coop_record_name_key(entry->d_name, &key)))
            continue;
        AUTO_FREE char *path = query->has_request ? coop_format("%s/%s", directory, entry->d_name)
                                                  : coop_format("%s/%s/%s" COOP_RECORD_SUFFIX, directory,
                                                                entry->d_name, coop_digest_hex(&key).text);
        consider(search, path, &key);
    }
    closedir(listing);
}

static TierOutcome get(Tier *tier, const TierQuery *query, CoopRecord **record)
{
    Search search = {.query = query, .outcome = TIER_MISS};
    for (const char *const *pack = CONTAINER_OF(tier, PackTier, tier)->directories; *pack; pack++)
        search_pack(&search, *pack);
    *record = search.best;
    return search.best ? TIER_HIT : search.outcome;
}

static void describe(Tier *tier, CoopJsonWriter *json, cJSON *entry)
{
    cJSON *list = coop_json_array(json, entry, "directories");
    for (const char *const *pack = CONTAINER_OF(tier, PackTier, tier)->directories; *pack; pack++)
        coop_json_string(json, list, NULL, *pack);
}

static void free_tier(Tier *tier)
{
    free(CONTAINER_OF(tier, PackTier, tier));
}

Tier *pack_tier_new(const char *const *directories)
{
    PackTier *packs = malloc(sizeof *packs);
    if (!packs)
        return NULL;
    *packs =
        (PackTier){{"pack", DEADLINE_MS, .get = get, .describe = describe, .free = free_tier}, directories};
    return &packs->tier;
}
