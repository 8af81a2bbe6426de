/* The cluster's tier: records in Valkey or Redis, S3, an HTTP server or a shared directory. */
#pragma once

#include "server/cache/tier.h"

typedef struct SharedConfig {
    const char *url;              /* --shared */
    const char *key_file;         /* --shared-key-file, or NULL */
    const char *credentials_file; /* --shared-credentials-file, or NULL */
    bool read_only;               /* --shared-read-only */
    uint64_t timeout_ms;          /* --shared-timeout: for one exchange with the store */
    uint64_t wait_ms;             /* --shared-wait: the longest wait for another node's compile */
    uint64_t expiry_ms;           /* --shared-expiry; 0 keeps records for ever */
} SharedConfig;

/* Checks the settings and reads the secrets, but does not dial. The process must ignore SIGPIPE. */
Tier *shared_tier_new(const SharedConfig *config, CoopProblem *problem);
