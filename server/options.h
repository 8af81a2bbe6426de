/* The daemon's settings, from its arguments and from COOPD_* variables. */
#pragma once

#include "server/cache/cache.h"
#include "server/compiler/pool.h"

enum { MAX_REPEATS = 32 };

typedef struct Options {
    /* Each list ends with NULL. */
    const char *listen[MAX_REPEATS + 1];
    const char *toolkits[MAX_REPEATS + 1];
    const char *warm[MAX_REPEATS + 1];
    const char *packs[MAX_REPEATS + 1];
    CacheConfig cache;
    PoolConfig pool;
    const char *token_file;
    const char *metrics_token_file;
    const char *tls_cert;
    const char *tls_key;
    unsigned max_connections;
    uint64_t client_timeout_ms;
    uint64_t drain_timeout_ms;
    uint64_t idle_exit_ms; /* 0 for never */
    CoopBytes strings;     /* pointers to what was allocated for the above */
} Options;

typedef enum OptionsResult { OPTIONS_RUN, OPTIONS_PRINTED, OPTIONS_BAD } OptionsResult;

/* Prints help or the version if asked to. `options` must not move afterwards, and is cleared in any case. */
OptionsResult options_parse(int count, char **arguments, Options *options, CoopProblem *problem);
void options_clear(Options *options);
