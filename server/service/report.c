#include "server/service/report.h"

#include "server/resources.h"
#include "server/service/ids.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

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

static void add_toolchain_ids(const Survey *survey, CoopJsonWriter *json)
{
    const Toolchain *toolchain = survey->toolchains;
    cJSON *entry = NULL;
    cJSON_ArrayForEach (entry, coop_json_member(json->root, "toolchains"))
        coop_json_string(json, entry, "id", toolchain_id(toolchain++).text);
}

char *report_info(const Service *service)
{
    AUTO_JSON_WRITER CoopJsonWriter json = coop_json_start();
    uint64_t uptime_seconds = (uv_now(service->loop) - service->started_ms) / 1000;
    coop_json_string(&json, json.root, "version", COOP_RELEASE);
    coop_json_string(&json, json.root, "build", id_of(service->calls.build).text);
    coop_json_number(&json, json.root, "pid", getpid());
    coop_json_number(&json, json.root, "uptime_seconds", (double)uptime_seconds);
    coop_json_bool(&json, json.root, "ready", warming_is_done(service->warming));
    coop_json_number(&json, json.root, "workers", service->options->pool.workers);
    inventory_describe(service->inventory, &json);
    add_toolchain_ids(inventory_survey(service->inventory), &json);
    cache_describe(service->builders.cache, &json);
    profiles_describe(pool_profiles(service->builders.pool), &json);
    describe_limits(service->options, &json);
    describe_answers(service->metrics, &json);
    return coop_json_print(&json);
}

static ToolchainLabels label_toolchain(const Toolchain *toolchain)
{
    ToolchainLabels labels;
    snprintf(labels.id, sizeof labels.id, "%s", toolchain_id(toolchain).text);
    snprintf(labels.nvrtc, sizeof labels.nvrtc, "%s", coop_cuda_version_text(toolchain->nvrtc).text);
    snprintf(labels.cccl, sizeof labels.cccl, "%s", toolchain_cccl_version(toolchain).text);
    return labels;
}

/* Two copies of one toolkit are one series. */
static bool is_listed(const Readings *readings, const char *id)
{
    for (unsigned i = 0; i < readings->toolchain_count; i++)
        if (strcmp(readings->toolchains[i].id, id) == 0)
            return true;
    return false;
}

static void list_toolchains(Inventory *inventory, Readings *readings)
{
    const Survey *survey =
        inventory_need_headers(inventory, HEADERS_OF_CUB) ? inventory_survey(inventory) : NULL;
    for (unsigned i = 0; survey && i < survey->count; i++) {
        ToolchainLabels labels = label_toolchain(&survey->toolchains[i]);
        if (!is_listed(readings, labels.id))
            readings->toolchains[readings->toolchain_count++] = labels;
    }
}

char *report_metrics(const Service *service)
{
    const Options *options = service->options;
    Id build = id_of(service->calls.build);
    CpuName cpu = cpu_name();
    Readings readings = {
        .build = build.text,
        .start_time = (uint64_t)service->start_time,
        .cpu = cpu.text,
        .workers = options->pool.workers,
        .queue_limit = options->pool.queue_size,
        .memory_limit = options->cache.memory_size,
        .disk_limit = options->cache.disk_size,
    };
    readings.has_disk_bytes =
        runner_size(cache_runner(service->builders.cache, SOURCE_DISK), &readings.disk_bytes);
    list_toolchains(service->inventory, &readings);
    return metrics_print(service->metrics, &readings);
}
