#include "server/service/service.h"

#include "server/log.h"
#include "server/service/ids.h"
#include "server/service/report.h"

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

static char *describe(Calls *calls)
{
    return report_info(CONTAINER_OF(calls, Service, calls));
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
        .start_time = time(NULL),
    };
    service->calls =
        (Calls){loop, .builders = &service->builders, .packs = options->packs, .describe = describe};
    TAILQ_INIT(&service->calls.parked);
    Builders *builders = &service->builders;
    if (!(builders->cache = cache_new(loop, &options->cache, metrics, problem)))
        return false;
    service->calls.claims = (Claims){loop, builders->cache, .turn_ms = options->pool.timeout_ms};
    service->calls.build = own_build_digest(builders->device_code);
    PoolEvents events = {on_toolkit_changed, on_pool_settled, service};
    if (!(service->calls.shortcuts = calloc(1, sizeof(Shortcuts))) ||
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
    free(service->calls.shortcuts);
    bool warming_stopped = warming_free(service->warming);
    return cache_free(service->builders.cache) && warming_stopped;
}

char *service_catalogue(void)
{
    AUTO_JSON_WRITER CoopJsonWriter json = coop_json_start();
    catalogue_describe(&json);
    return coop_json_print(&json);
}
