#include "server/metrics.h"

#include <inttypes.h>

const char *const source_names[SOURCE_COUNT] = {"memory", "pack", "disk", "shared", "joined", "compiled"};

static const char *const lookup_names[] = {"hit",   "miss",    "rejected", "pending",
                                           "fault", "timeout", "skipped"};
static const char *const write_names[] = {"stored", "fault", "dropped"};
static const char *const job_kind_names[] = {"compile", "link"};
static const char *const job_outcome_names[] = {"ok", "failed", "died", "timeout", "cancelled"};
static const double bucket_limits[LATENCY_BUCKETS] = {0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.05,
                                                      0.1,    0.25,    0.5,   1,      2.5,  10,    60};

void metrics_count_request(Metrics *metrics, const char *route, unsigned status)
{
    for (size_t i = 0; i < MAX_REQUEST_SERIES; i++) {
        if (metrics->requests[i].route &&
            (metrics->requests[i].route != route || metrics->requests[i].status != status))
            continue;
        metrics->requests[i].route = route;
        metrics->requests[i].status = status;
        metrics->requests[i].count++;
        return;
    }
}

void metrics_count_answer(Metrics *metrics, Source source, double seconds)
{
    size_t bucket = 0;
    while (bucket < LATENCY_BUCKETS && seconds > bucket_limits[bucket])
        bucket++;
    metrics->answers[source].buckets[bucket]++;
    metrics->answers[source].count++;
    metrics->answers[source].seconds += seconds;
}

typedef struct Page {
    CoopBytes text;
    const char *name; /* of the metric being written */
} Page;

static void begin(Page *page, const char *name, const char *type, const char *help)
{
    page->name = name;
    coop_bytes_printf(&page->text, "# HELP coopd_%s %s\n# TYPE coopd_%s %s\n", name, help, name, type);
}

/* `labels` is a format for what follows the metric's name. */
static PRINTF_LIKE(3) void sample(Page *page, uint64_t value, const char *labels, ...)
{
    coop_bytes_printf(&page->text, "coopd_%s", page->name);
    va_list arguments;
    va_start(arguments, labels);
    coop_bytes_vprintf(&page->text, labels, arguments);
    va_end(arguments);
    coop_bytes_printf(&page->text, " %" PRIu64 "\n", value);
}

static void single(Page *page, const char *name, const char *type, uint64_t value, const char *help)
{
    begin(page, name, type, help);
    sample(page, value, "%s", "");
}

static void print_requests(Page *page, const Metrics *metrics)
{
    begin(page, "requests_total", "counter", "Replies, by route and status.");
    for (size_t i = 0; i < MAX_REQUEST_SERIES && metrics->requests[i].route; i++)
        sample(page, metrics->requests[i].count, "{route=\"%s\",status=\"%u\"}", metrics->requests[i].route,
               metrics->requests[i].status);
    begin(page, "answers_total", "counter", "Artifacts served, by where they came from.");
    for (int source = 0; source < SOURCE_COUNT; source++)
        sample(page, metrics->answers[source].count, "{source=\"%s\"}", source_names[source]);

    begin(page, "request_seconds", "histogram", "From a request's arrival to its artifact.");
    for (int source = 0; source < SOURCE_COUNT; source++) {
        const char *name = source_names[source];
        uint64_t below = 0;
        for (int i = 0; i < LATENCY_BUCKETS; i++)
            sample(page, below += metrics->answers[source].buckets[i], "_bucket{source=\"%s\",le=\"%g\"}",
                   name, bucket_limits[i]);
        sample(page, metrics->answers[source].count, "_bucket{source=\"%s\",le=\"+Inf\"}", name);
        coop_bytes_printf(&page->text, "coopd_%s_sum{source=\"%s\"} %.6f\n", page->name, name,
                          metrics->answers[source].seconds);
        sample(page, metrics->answers[source].count, "_count{source=\"%s\"}", name);
    }
}

static void print_tiers(Page *page, const TierMetrics *tiers)
{
    begin(page, "tier_lookups_total", "counter", "Lookups, by tier and outcome.");
    for (int tier = 0; tier < TIER_COUNT; tier++)
        for (int i = 0; tiers[tier].present && i < LOOKUP_OUTCOME_COUNT; i++)
            sample(page, tiers[tier].lookups[i], "{tier=\"%s\",outcome=\"%s\"}", source_names[tier],
                   lookup_names[i]);
    begin(page, "tier_writes_total", "counter", "Records written, by tier and outcome.");
    for (int tier = 0; tier < TIER_COUNT; tier++)
        for (int i = 0; tiers[tier].present && i < WRITE_OUTCOME_COUNT; i++)
            sample(page, tiers[tier].writes[i], "{tier=\"%s\",outcome=\"%s\"}", source_names[tier],
                   write_names[i]);
    begin(page, "tier_writes_queued", "gauge", "Records that are waiting to be written, or being written.");
    for (int tier = 0; tier < TIER_COUNT; tier++)
        if (tiers[tier].present)
            sample(page, tiers[tier].writes_queued, "{tier=\"%s\"}", source_names[tier]);
    begin(page, "tier_available", "gauge", "0 while a tier is skipped after a fault.");
    for (int tier = 0; tier < TIER_COUNT; tier++)
        if (tiers[tier].present)
            sample(page, tiers[tier].available, "{tier=\"%s\"}", source_names[tier]);
}

static void print_identity(Page *page, const Readings *readings)
{
    begin(page, "build_info", "gauge", "Daemons of different builds share no keys.");
    sample(page, 1, "{version=\"" COOP_RELEASE "\",build=\"%s\"}", readings->build);
    begin(page, "toolkit_info", "gauge", "Each toolkit. Daemons need equal ones to share all keys.");
    for (unsigned i = 0; i < readings->toolchain_count; i++) {
        const ToolchainLabels *labels = &readings->toolchains[i];
        sample(page, 1, "{toolkit=\"%s\",nvrtc=\"%s\",cccl=\"%s\",cpu=\"%s\",default=\"%s\"}", labels->id,
               labels->nvrtc, labels->cccl, readings->cpu, i == 0 ? "true" : "false");
    }
    single(page, "start_time_seconds", "gauge", readings->start_time,
           "When the daemon started, in Unix time.");
}

static void print_sizes(Page *page, const Metrics *metrics, const Readings *readings)
{
    single(page, "memory_tier_bytes", "gauge", metrics->memory_bytes, "The size of the records in memory.");
    single(page, "memory_tier_limit_bytes", "gauge", readings->memory_limit, "The value of --memory-size.");
    if (readings->has_disk_bytes)
        single(page, "disk_tier_bytes", "gauge", readings->disk_bytes, "The size of the records on disk.");
    if (readings->disk_limit)
        single(page, "disk_tier_limit_bytes", "gauge", readings->disk_limit, "The value of --cache-size.");
}

char *metrics_print(const Metrics *metrics, const Readings *readings)
{
    Page page = {0};
    print_identity(&page, readings);
    print_requests(&page, metrics);
    print_tiers(&page, metrics->tiers);
    print_sizes(&page, metrics, readings);
    begin(&page, "jobs_total", "counter", "Compiles and links, by outcome.");
    for (int kind = 0; kind < JOB_KIND_COUNT; kind++)
        for (int i = 0; i < OUTCOME_COUNT; i++)
            sample(&page, metrics->jobs[kind][i], "{kind=\"%s\",outcome=\"%s\"}", job_kind_names[kind],
                   job_outcome_names[i]);
    single(&page, "pch_fallbacks_total", "counter", metrics->pch_fallbacks,
           "Compiles that parsed the headers although NVRTC supports a PCH.");
    single(&page, "queue_depth", "gauge", metrics->queue_depth, "Jobs that wait for a worker.");
    single(&page, "queue_limit", "gauge", readings->queue_limit, "The value of --queue-size.");
    single(&page, "workers", "gauge", readings->workers, "Jobs that can run at once.");
    single(&page, "jobs_running", "gauge", metrics->jobs_running, "Jobs that have a worker.");
    single(&page, "connections", "gauge", metrics->connections, "Open connections.");
    return coop_bytes_take(&page.text);
}
