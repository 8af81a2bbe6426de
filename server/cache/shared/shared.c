/* What all stores have in common: seals, the lease protocol, and telling the operator what goes wrong. */
#include "server/cache/shared/shared.h"

#include "server/cache/shared/clock.h"
#include "server/cache/shared/leases.h"
#include "server/cache/shared/seal.h"
#include "server/log.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { REPEAT_FAULT_AFTER_MS = 60000 };

typedef struct Scheme {
    const char *name;
    bool (*open)(const StoreSettings *settings, Store **store, CoopProblem *problem);
} Scheme;

const char *const lease_action_names[] = {"take", "check", "renew", "release", NULL};

static const Scheme SCHEMES[] = {
    {"redis", redis_store_open},  {"rediss", redis_tls_store_open},
    {"valkey", redis_store_open}, {"valkeys", redis_tls_store_open},
    {"http", http_store_open},    {"https", http_store_open},
    {"s3", s3_store_open},        {"file", file_store_open},
    {"node", node_store_open},
};

typedef struct SharedTier {
    Tier tier;
    char *shown_url;
    uint64_t wait_ms;
    bool is_through_node;
    Secrets *secrets;
    Store *store;
    Leases *leases; /* NULL if this node takes none */

    pthread_mutex_t lock; /* guards the rest */
    char last_fault[800];
    uint64_t last_fault_ms; /* when it was logged */
} SharedTier;

static SharedTier *shared_of(Tier *tier)
{
    return CONTAINER_OF(tier, SharedTier, tier);
}

/* A store that stays down is tried again and again, which is not news. */
static void report_fault(SharedTier *shared, const char *action, const CoopProblem *problem)
{
    char fault[sizeof shared->last_fault];
    snprintf(fault, sizeof fault, "cannot %s: %.750s", action, problem->detail);
    for (char *c = fault; *c; c++)
        *c = (char)((unsigned char)*c < 0x80 ? *c : '?');

    pthread_mutex_lock(&shared->lock);
    uint64_t now = monotonic_ms();
    bool news = strcmp(fault, shared->last_fault) != 0 || now - shared->last_fault_ms > REPEAT_FAULT_AFTER_MS;
    if (news) {
        memcpy(shared->last_fault, fault, sizeof fault);
        shared->last_fault_ms = now;
    }
    pthread_mutex_unlock(&shared->lock);
    if (news)
        log_warning("shared tier %s: %s", shared->shown_url, fault);
}

/* Sets `*damage` for TIER_REJECTED. */
static TierOutcome fetch(SharedTier *shared, const CoopDigest *key, CoopRecord **record, const char **damage)
{
    AUTO_PROBLEM CoopProblem problem = {0};
    AUTO_BYTES CoopBytes value = {0};
    StoreStatus status = shared->store->get(shared->store, key, &value, &problem);
    if (status == STORE_ABSENT)
        return TIER_MISS;
    if (status != STORE_DONE) {
        report_fault(shared, "read", &problem);
        return TIER_FAULT;
    }
    SealKeys keys;
    secrets_copy_keys(shared->secrets, &keys);
    CoopRecord *opened = seal_open(&keys, &value, key, damage);
    if (!opened)
        return *damage ? TIER_REJECTED : TIER_FAULT;
    *record = opened;
    return TIER_HIT;
}

/* Decides who compiles a key that is missing. A read-only node waits for others, but nobody waits for it. */
static TierOutcome contend(SharedTier *shared, const TierQuery *query, TierOutcome miss, CoopRecord **record,
                           const char **damage)
{
    AUTO_PROBLEM CoopProblem problem = {0};
    /* A Python frontend must first load its compiler. */
    enum { CALLERS_SLOWNESS = 6 };
    uint64_t wait_ms = shared->wait_ms * (query->is_for_caller ? CALLERS_SLOWNESS : 1);
    StoreStatus status = shared->leases
                             ? leases_take(shared->leases, &query->key, wait_ms, &problem)
                             : shared->store->lease(shared->store, &query->key, LEASE_CHECK, &problem);
    if (status == STORE_LEASED)
        return query->waited_ms < wait_ms ? TIER_PENDING : miss;
    if (status == STORE_FAULT) {
        /* A store that is full, or a replica, still serves what it has. */
        report_fault(shared, "take a lease", &problem);
        return miss;
    }
    /* The last holder may have stored its record and let go since the first look. */
    TierOutcome outcome = fetch(shared, &query->key, record, damage);
    if (shared->leases && (outcome == TIER_HIT || outcome == TIER_FAULT))
        leases_release(shared->leases, &query->key);
    return outcome;
}

static TierOutcome shared_get(Tier *tier, const TierQuery *query, CoopRecord **record)
{
    SharedTier *shared = shared_of(tier);
    if (!query->has_key)
        return TIER_MISS;
    const char *damage = NULL;
    TierOutcome outcome = fetch(shared, &query->key, record, &damage);
    bool missing = outcome == TIER_MISS || outcome == TIER_REJECTED;
    if (missing && query->will_compile && shared->store->lease && shared->wait_ms > 0)
        outcome = contend(shared, query, outcome, record, &damage);
    if (outcome == TIER_REJECTED)
        log_warning("shared tier %s: rejected %s: %s", shared->shown_url, coop_digest_hex(&query->key).text,
                    damage);
    return outcome;
}

static void shared_abandon(Tier *tier, const CoopDigest *key)
{
    if (shared_of(tier)->leases)
        leases_release(shared_of(tier)->leases, key);
}

static TierOutcome shared_lease(Tier *tier, const CoopDigest *key, LeaseAction action)
{
    SharedTier *shared = shared_of(tier);
    AUTO_PROBLEM CoopProblem problem = {0};
    StoreStatus status = shared->store->lease(shared->store, key, action, &problem);
    if (status == STORE_FAULT)
        report_fault(shared, "use a job's lease", &problem);
    return status == STORE_FAULT ? TIER_FAULT : status == STORE_LEASED ? TIER_PENDING : TIER_HIT;
}

static bool shared_put(Tier *tier, const CoopRecord *record)
{
    SharedTier *shared = shared_of(tier);
    SealKeys keys;
    secrets_copy_keys(shared->secrets, &keys);
    AUTO_PROBLEM CoopProblem problem = {0};
    AUTO_BYTES CoopBytes value = {0};
    bool stored = false;
    if (seal_record(&keys, record, &value))
        stored = shared->store->put(shared->store, &record->key, &value, &problem) == STORE_DONE;
    else
        coop_fail_memory(&problem);
    if (!stored)
        report_fault(shared, "write", &problem);
    shared_abandon(tier, &record->key);
    return stored;
}

static void shared_reload(Tier *tier)
{
    AUTO_PROBLEM CoopProblem problem = {0};
    if (secrets_reload(shared_of(tier)->secrets, &problem))
        log_info("shared tier: read its keys and credentials again");
    else
        log_error("shared tier: keeping the old keys and credentials: %s", problem.detail);
}

static void shared_describe(Tier *tier, CoopJsonWriter *json, cJSON *entry)
{
    SharedTier *shared = shared_of(tier);
    SealKeys keys;
    secrets_copy_keys(shared->secrets, &keys);
    coop_json_string(json, entry, "url", shared->shown_url);
    coop_json_bool(json, entry, "read_only", !tier->put);
    if (!shared->is_through_node) {
        coop_json_bool(json, entry, "authenticated", keys.count > 0);
        coop_json_number(json, entry, "keys", (double)keys.count);
    }
    coop_json_bool(json, entry, "leases", shared->store->lease && shared->wait_ms > 0);
    coop_json_number(json, entry, "expiry_seconds", (double)shared->store->expiry_ms / 1000);
    pthread_mutex_lock(&shared->lock);
    coop_json_string(json, entry, "last_fault", shared->last_fault[0] ? shared->last_fault : NULL);
    pthread_mutex_unlock(&shared->lock);
}

static void shared_free(Tier *tier)
{
    SharedTier *shared = shared_of(tier);
    /* A hung mount must not hold up the exit. */
    if (!leases_free(shared->leases, 3 * tier->deadline_ms))
        return;
    if (shared->store)
        shared->store->free(shared->store);
    secrets_free(shared->secrets);
    free(shared->shown_url);
    free(shared);
}

static const Scheme *find_scheme(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(SCHEMES); i++)
        if (strcmp(name, SCHEMES[i].name) == 0)
            return &SCHEMES[i];
    return NULL;
}

static bool configure(SharedTier *shared, const SharedConfig *config, CoopProblem *problem)
{
    AUTO(store_url_clear) StoreUrl url = {0};
    if (!store_url_parse(config->url, &url, problem))
        return false;
    const Scheme *scheme = find_scheme(url.scheme);
    if (!scheme)
        return refuse_url(problem,
                          "%.20s:// is unknown; use redis://, rediss://, s3://, http://, https:// or file://",
                          url.scheme);
    if (config->timeout_ms == 0)
        return coop_fail(problem, COOP_CODE_INVALID_VALUE, "--shared-timeout: must be at least 1ms");
    SecretSources sources = {config->key_file, config->credentials_file, url.user, url.password,
                             .aws = scheme->open == s3_store_open};
    /* The node's daemon has the secrets, and checks each signature. */
    shared->is_through_node = scheme->open == node_store_open;
    if (shared->is_through_node)
        sources.key_file = sources.credentials_file = NULL;
    shared->secrets = secrets_new(&sources, problem);
    if (!shared->secrets)
        return false;
    if (!scheme->open(&(StoreSettings){config, &url, shared->secrets}, &shared->store, problem))
        return false;
    shared->shown_url = TAKE(url.shown);
    shared->tier.lease = shared->store->lease ? shared_lease : NULL;
    if (config->read_only || !shared->store->lease)
        return true;
    shared->leases = leases_new(shared->store);
    if (!shared->leases)
        return coop_fail_memory(problem);
    return true;
}

Tier *shared_tier_new(const SharedConfig *config, CoopProblem *problem)
{
    SharedTier *shared = malloc(sizeof *shared);
    if (!shared) {
        coop_fail_memory(problem);
        return NULL;
    }
    *shared = (SharedTier){
        .tier =
            {
                .name = "shared",
                .deadline_ms = config->timeout_ms,
                .put_deadline_ms = UPLOAD_TIMEOUTS * config->timeout_ms,
                .get = shared_get,
                .put = config->read_only ? NULL : shared_put,
                .abandon = shared_abandon,
                .reload = shared_reload,
                .describe = shared_describe,
                .free = shared_free,
            },
        .wait_ms = config->wait_ms,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (!configure(shared, config, problem)) {
        shared_free(&shared->tier);
        return NULL;
    }
    if (config->key_file)
        seal_prepare();
    else if (!shared->is_through_node)
        log_warning(
            "shared tier %s: records are not authenticated, so whoever can write there can run code on "
            "this node's GPUs; set --shared-key-file",
            shared->shown_url);
    return &shared->tier;
}
