/* A race is one job, and the kernels that are timed doing it. */
#pragma once

#include "tests/gpu/harness/toolchain.h"
#include "tests/gpu/model/spec.h"

/* The heading under which a race is summed up, besides that of all. */
typedef enum Heading {
    ANY_RACE,
    KEYS_TO_32_BITS,
    PAIRS_OF_16_BITS,
    PAIRS_OF_32_BITS,
    WARP_SORT,
    FLOAT_EXTREME,
    PARTIAL_FOLD,
    ARG_MAX,
    WARP_TOP_8,
    RANKING,
    DECODING,
    REVERSE_SCAN,
    SEGMENTED_SCAN,
    ALIGNED_ROWS,
    SKEWED_ROWS, /* one item short, and packed, so that they are aligned only to their dtype */
} Heading;

typedef enum Role {
    DEFAULT, /* what the spec gets; every race's first entrant */
    PLAIN,   /* the same without valid_items, reverse and heads */
    ON_CUB,  /* written on the class `name` */
    METHOD,  /* own code, made to use the method `name` */
    CUBS,    /* "implementation": "cub" */
    COPY     /* the driver's copy of as many bytes */
} Role;

typedef struct Entrant {
    Role role;
    const char *name;
    /* Once it is timed. */
    float microseconds; /* the median; 0 if it took no part */
    int registers, local_bytes;
} Entrant;

enum { MAX_ENTRANTS = 8 };

typedef struct Race {
    Spec spec;
    Heading heading;
    int count;
    Entrant entrants[MAX_ENTRANTS];
    MethodName method; /* the default's; known once it is built */
} Race;

/* In memory that forked workers share. */
typedef struct Races {
    Race *at;
    int count;
} Races;

/* Those of gpu-bench, or of gpu-tune, whose name contains `only`. */
Races races_list(bool tuning, const char *only);
void race_name(const Race *race, CoopBytes *name);
/* Whether it copies rows through memory, with a load and a store. */
bool race_copies(const Race *race);

/* entrants.c */
void race_enter(Race *race, bool tuning);

/* kernels.c. Each entrant's kernel is in a cubin of its own, but those on CUB share one. */
bool race_build(Race *race, const char *directory, const char *arch, CoopBytes *report);
char *entrant_path(const Race *race, int entrant, const char *directory, const char *arch);

/* timing.c */
bool race_time(Race *race, const char *directory, const char *arch, CoopBytes *report);

/* report.c */
void report_bench(const Races *races);
/* In the form that tests/bench/recorded.py reads. */
void save_speeds(const Races *races, const char *path);
void report_tuning(const Races *races);
