#include "server/service/service.h"

#include "server/log.h"

#include <unistd.h>

static void on_inventory_changed(void *context)
{
    Service *service = context;
    calls_resume(&service->calls);
    warming_advance(service->warming);
}

static void on_toolkit_changed(void *context)
{
    Service *service = context;
    if (inventory_survey(service->inventory))
        log_info("a toolkit's files have changed; looking at them again");
    inventory_refresh(service->inventory);
    profiles_remove_idle(pool_profiles(service->builders.pool));
}

static void on_pool_settled(void *context)
{
    warming_advance(((Service *)context)->warming);
}

static void on_profile_used(void *context, const ProfileSpec *spec)
{
    warming_note(((Service *)context)->warming, spec);
}

static void describe_limits(const Options *options, CoopJsonWriter *json)
{
    const struct {
        const char *name;
        double value;
    } limits[] = {
        {"body_bytes", MAX_BODY_SIZE},
        {"link_body_bytes", COOP_LINK_MAX_BODY},
        {"json_depth", COOP_JSON_MAX_DEPTH},
        {"json_values", COOP_JSON_MAX_VALUES},
        {"primitives", BUNDLE_MAX_PRIMITIVES},
        {"static_scratch_bytes", BUNDLE_MAX_STATIC_SCRATCH},
        {"link_inputs", COOP_LINK_MAX_INPUTS},
        {"queue_size", options->pool.queue_size},
        {"compile_seconds", (double)options->pool.timeout_ms / 1000},
        {"compile_memory_bytes", (double)options->pool.profiles.job_memory},
        {"profiles", options->pool.profiles.limit},
        {"connections", options->max_connections},
        {"client_seconds", (double)options->client_timeout_ms / 1000},
    };
    cJSON *object = coop_json_object(json, json->root, "limits");
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        coop_json_number(json, object, limits[i].name, limits[i].value);
}

static void describe_answers(const Metrics *metrics, CoopJsonWriter *json)
{
    cJSON *object = coop_json_object(json, json->root, "answers");
    for (Source source = 0; source < SOURCE_COUNT; source++)
        coop_json_number(json, object, source_names[source], (double)metrics->answers[source].count);
}

static char *describe(Calls *calls)
{
    const Service *service = CONTAINER_OF(calls, Service, calls);
    AUTO_JSON_WRITER CoopJsonWriter json = coop_json_start();
    uint64_t uptime_seconds = (uv_now(service->loop) - service->started_ms) / 1000;
    coop_json_string(&json, json.root, "version", COOP_RELEASE);
    coop_json_number(&json, json.root, "pid", getpid());
    coop_json_number(&json, json.root, "uptime_seconds", (double)uptime_seconds);
    coop_json_bool(&json, json.root, "ready", warming_is_done(service->warming));
    coop_json_number(&json, json.root, "workers", service->options->pool.workers);
    inventory_describe(service->inventory, &json);
    cache_describe(service->builders.cache, &json);
    profiles_describe(pool_profiles(service->builders.pool), &json);
    describe_limits(service->options, &json);
    describe_answers(service->metrics, &json);
    return coop_json_print(&json);
}

bool service_start(Service *service, uv_loop_t *loop, const Options *options, Metrics *metrics,
                   CoopProblem *problem)
{
    *service = (Service){
        .loop = loop,
        .options = options,
        .metrics = metrics,
        .builders = {.device_code = device_code_digest(),
                     .profile_used = on_profile_used,
                     .context = service},
        .started_ms = uv_now(loop),
    };
    service->calls =
        (Calls){loop, .builders = &service->builders, .packs = options->packs, .describe = describe};
    TAILQ_INIT(&service->calls.parked);
    Builders *builders = &service->builders;
    if (!(builders->cache = cache_new(loop, &options->cache, metrics, problem)))
        return false;
    service->calls.claims = (Claims){loop, builders->cache, .turn_ms = options->pool.timeout_ms};
    CoopHasher hasher = coop_hasher_start(source_digest);
    coop_hasher_bytes(&hasher, &builders->device_code, sizeof(CoopDigest));
    service->calls.build = coop_hasher_finish(&hasher);
    PoolEvents events = {on_toolkit_changed, on_pool_settled, service};
    if (!(service->calls.aliases = calloc(1, sizeof(Aliases))) ||
        !(builders->pool = pool_new(loop, &options->pool, metrics, &events)) ||
        !(service->inventory = inventory_new(loop, options->toolkits, on_inventory_changed, service)))
        return coop_fail_memory(problem);
    service->calls.inventory = service->inventory;
    WarmingConfig warming = {options->warm, options->cache.disk_size ? options->cache.directory : NULL,
                             .hash_headers = options->cache.shared.url != NULL};
    service->warming = warming_new(loop, &warming, service->inventory, pool_profiles(builders->pool));
    if (!service->warming)
        return coop_fail_memory(problem);
    return true;
}

bool service_stop(Service *service)
{
    claims_clear(&service->calls.claims);
    pool_free(service->builders.pool);
    inventory_free(service->inventory);
    free(service->calls.aliases);
    bool warming_stopped = warming_free(service->warming);
    return cache_free(service->builders.cache) && warming_stopped;
}

char *service_catalogue(void)
{
    AUTO_JSON_WRITER CoopJsonWriter json = coop_json_start();
    catalogue_describe(&json);
    return coop_json_print(&json);
}
