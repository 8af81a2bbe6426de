/* What the daemon counts. Only the loop touches it. */
#pragma once

#include "proto/bytes.h"
#include "server/compiler/job.h"

/* Where an answer came from, in the order in which they are tried. */
typedef enum Source {
    SOURCE_MEMORY,
    SOURCE_PACK,
    SOURCE_DISK,
    SOURCE_SHARED,
    SOURCE_JOINED,
    SOURCE_COMPILED,
    SOURCE_COUNT,
} Source;

enum { TIER_COUNT = SOURCE_JOINED };

extern const char *const source_names[SOURCE_COUNT];

/* Begins as TierOutcome does. */
typedef enum LookupOutcome {
    LOOKUP_HIT,
    LOOKUP_MISS,
    LOOKUP_REJECTED,
    LOOKUP_PENDING,
    LOOKUP_FAULT,
    LOOKUP_TIMEOUT,
    LOOKUP_SKIPPED,
    LOOKUP_OUTCOME_COUNT,
} LookupOutcome;

typedef enum WriteOutcome { WRITE_STORED, WRITE_FAULT, WRITE_DROPPED, WRITE_OUTCOME_COUNT } WriteOutcome;

typedef enum JobOutcome {
    OUTCOME_OK,
    OUTCOME_FAILED,
    OUTCOME_DIED,
    OUTCOME_TIMEOUT,
    OUTCOME_CANCELLED,
    OUTCOME_COUNT,
} JobOutcome;

typedef struct TierMetrics {
    bool present;
    bool available;
    uint64_t lookups[LOOKUP_OUTCOME_COUNT];
    uint64_t writes[WRITE_OUTCOME_COUNT];
    uint64_t writes_queued;
} TierMetrics;

enum { LATENCY_BUCKETS = 14, MAX_REQUEST_SERIES = 128 };

typedef struct Metrics {
    struct {
        const char *route; /* a constant, never the client's text */
        unsigned status;
        uint64_t count;
    } requests[MAX_REQUEST_SERIES];
    struct {
        uint64_t buckets[LATENCY_BUCKETS + 1];
        uint64_t count;
        double seconds;
    } answers[SOURCE_COUNT];
    TierMetrics tiers[TIER_COUNT];
    uint64_t jobs[JOB_KIND_COUNT][OUTCOME_COUNT];
    uint64_t pch_fallbacks;
    uint64_t queue_depth;
    uint64_t jobs_running;
    uint64_t connections;
    uint64_t memory_bytes;
} Metrics;

typedef struct ToolchainLabels {
    char id[16], nvrtc[24], cccl[24];
} ToolchainLabels;

/* What is not counted as it happens, but read at each scrape. */
typedef struct Readings {
    const char *build;
    uint64_t start_time;
    ToolchainLabels toolchains[MAX_TOOLCHAINS]; /* the first is the default */
    unsigned toolchain_count;
    const char *cpu; /* that they run on */
    uint64_t workers, queue_limit;
    uint64_t memory_limit, disk_limit;
    bool has_disk_bytes;
    uint64_t disk_bytes;
} Readings;

void metrics_count_request(Metrics *metrics, const char *route, unsigned status);
void metrics_count_answer(Metrics *metrics, Source source, double seconds);

/* Prometheus text, or NULL without memory. */
char *metrics_print(const Metrics *metrics, const Readings *readings);
