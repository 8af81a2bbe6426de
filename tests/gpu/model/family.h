/* What the contract says of each op. Nothing here is taken from the daemon's tables or its device code. */
#pragma once

#include "tests/gpu/model/trial.h"

typedef struct Family {
    const char *op;
    /* The values to try, as "name=a|b|c ...". An empty one leaves the field out; a bare name means "=|true".
     */
    const char *options;
    /* Likewise, fewer values of which every combination is tried: CUB picks its code by three or four of them
     * at once, which pairs can miss. May be NULL. */
    const char *crossed;
    /* The op's own rules on which values go together. NULL if it has none. */
    bool (*allows)(const Spec *spec);
    /* Declares the parameters, in the ABI's order. */
    void (*declare)(Trial *trial);
    /* Replaces those random arguments of one call that need a meaning. May be NULL. */
    void (*prepare)(Call *call);
    /* The reference: states what one call leaves in its arguments. */
    void (*expect)(const Call *call);
    /* At most this many bytes of scratch a thread. NULL for about one copy of its items. */
    int (*scratch)(const Spec *spec);
    bool beyond_cub;
} Family;

#define WITHIN_A_BLOCK "warp_width=|1|2|4|8|16 warps_per_group=|1|2|4 first_barrier=|7 "
#define EVERY_GROUP "group=|warp|thread|warps|cluster cluster_dim=|3|2x2 " WITHIN_A_BLOCK
#define BLOCKS_AND_WARPS "group=|warp|warps " WITHIN_A_BLOCK
#define VALUE_DTYPES "value_dtype=|int32|uint8|float16|int64|opaque12/4 "

enum { FAMILY_COUNT = 22, STATIC_SHARED_LIMIT = 48 << 10, LAST_BARRIER = 15 };

extern const Family load_family, store_family, reduce_family, inclusive_scan_family, exclusive_scan_family,
    reduce_batched_family, exchange_family, shuffle_family, adjacent_difference_family, discontinuity_family,
    merge_sort_family, radix_sort_family, radix_rank_family, topk_family, histogram_family,
    run_length_decode_family, arg_reduce_family, sort_family, select_family, reduce_by_key_family,
    grid_prefix_family, next_tile_family;
extern const Family *const families[FAMILY_COUNT];

/* The options that every op has. */
extern const char common_options[];

int family_index(const char *op);
const Family *family_of(const Spec *spec);

/* Whether the contract promises that the spec works, and it is small enough for the sweep. */
bool spec_allowed(const Spec *spec);
/* Whether it asks for something that CUB has no code for. */
bool spec_is_beyond_cub(const Spec *spec);
/* The highest named barrier that a group of warps takes. */
int spec_last_barrier(const Spec *spec);
bool spec_is_storage_free(const Spec *spec);
/* A bound on the scratch of all the block's groups, to plan with before anything is compiled. */
int spec_scratch_bound(const Spec *spec);
/* Whether the spec's operator, if it is a custom one, is defined on its dtype. */
bool custom_operator_fits(const Spec *spec);
/* The rule of the ops that need ordered items. */
bool has_ordered_dtype(const Spec *spec);
