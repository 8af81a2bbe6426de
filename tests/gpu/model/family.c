#include "tests/gpu/model/family.h"

#include <string.h>

enum { MAX_SWEPT_TILE = 4096, MAX_SWEPT_SCRATCH = 96 << 10 };

const Family *const families[FAMILY_COUNT] = {
    &load_family,
    &store_family,
    &reduce_family,
    &inclusive_scan_family,
    &exclusive_scan_family,
    &reduce_batched_family,
    &exchange_family,
    &shuffle_family,
    &adjacent_difference_family,
    &discontinuity_family,
    &merge_sort_family,
    &radix_sort_family,
    &radix_rank_family,
    &topk_family,
    &histogram_family,
    &run_length_decode_family,
    &arg_reduce_family,
    &sort_family,
    &select_family,
    &reduce_by_key_family,
    &grid_prefix_family,
    &next_tile_family,
};

const char common_options[] =
    "dtype=int32|int8|int16|int64|uint8|uint16|uint32|uint64|float16|bfloat16|float32|float64|bool|"
    "complex64|complex128|opaque3/1|opaque12/4|opaque16/16 "
    "block_dim=32|1|17|11x3|48|4x4x4|8x3x4|128|20x10|256|32x32 "
    "items_per_thread=|2|3|4|7|8|16 "
    "storage=|caller auto_sync=|false abi=|numba format=|ptx|source lineinfo in_memory";

int family_index(const char *op)
{
    for (int i = 0; i < FAMILY_COUNT; i++)
        if (strcmp(families[i]->op, op) == 0)
            return i;
    errx(2, "no op \"%s\"", op);
}

const Family *family_of(const Spec *spec)
{
    return families[spec->family];
}

bool spec_is_storage_free(const Spec *spec)
{
    bool transfers = family_of(spec) == &load_family || family_of(spec) == &store_family;
    return is(spec, GROUP, "thread") || (transfers && !strstr(spec->values[ALGORITHM], "transpose"));
}

int spec_scratch_bound(const Spec *spec)
{
    if (spec_is_storage_free(spec))
        return 0;
    int size = (int)larger(spec_dtype(spec).size, dtype_named(word(spec, VALUE_DTYPE, "int8")).size);
    size = (int)larger(size, dtype_named(word(spec, MEMORY_DTYPE, "int8")).size);
    int copy = (number(spec, ITEMS_PER_THREAD, 1) + 1) * size;
    int own = family_of(spec)->scratch ? family_of(spec)->scratch(spec) : 0;
    /* Narrow values may be widened, and each group's slice is aligned. */
    int group_size = spec_group_size(spec) / spec_blocks(spec),
        each = (int)larger(larger(copy + size / 4, 8), own);
    return spec_threads(spec) / group_size * (int)round_up(group_size * each, 16) + 1024;
}

bool custom_operator_fits(const Spec *spec)
{
    Dtype dtype = spec_operand(spec);
    if (is(spec, OPERATION, "matrix"))
        return dtype.size == 4 || dtype.size == 8 || dtype.size == 16;
    return !is(spec, OPERATION, "affine") || dtype.kind != BOOLEAN;
}

bool has_ordered_dtype(const Spec *spec)
{
    return is_ordered(spec_dtype(spec));
}

bool spec_is_beyond_cub(const Spec *spec)
{
    static const Name options[] = {WARPS_PER_GROUP, CLUSTER_DIM, REVERSE, SORTED,  MEMORY_DTYPE,
                                   ADDRESSING,      STRIDE,      HEADS,   STATEFUL};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (has(spec, options[i]))
            return true;
    const Family *family = family_of(spec);
    return family->beyond_cub || is(spec, GROUP, "thread") ||
           (!is_block(spec) && family == &radix_sort_family);
}

int spec_last_barrier(const Spec *spec)
{
    return number(spec, FIRST_BARRIER, 1) + spec_threads(spec) / spec_group_size(spec) - 1;
}

static bool group_allowed(const Spec *spec)
{
    bool warp = is(spec, GROUP, "warp"), warps = is(spec, GROUP, "warps");
    if ((has(spec, WARP_WIDTH) && !warp) || (has(spec, FIRST_BARRIER) && !warps) ||
        has(spec, WARPS_PER_GROUP) != warps || has(spec, CLUSTER_DIM) != is(spec, GROUP, "cluster"))
        return false;
    if (warps)
        return spec_threads(spec) % spec_group_size(spec) == 0 && spec_last_barrier(spec) <= LAST_BARRIER;
    return !warp || spec_threads(spec) % 32 == 0;
}

/* Only then can it be had as source. */
static bool has_own_code(const Spec *spec)
{
    const Family *family = family_of(spec);
    bool folds =
        family == &reduce_family || family == &inclusive_scan_family || family == &exclusive_scan_family;
    return family != &radix_rank_family && family != &run_length_decode_family &&
           !(folds && has(spec, ALGORITHM));
}

bool spec_allowed(const Spec *spec)
{
    if (!group_allowed(spec) || (has(spec, STORAGE) && !is_block(spec)) ||
        (has(spec, AUTO_SYNC) && !has(spec, STORAGE)))
        return false;
    if (has(spec, STATEFUL) && !has_custom_operator(spec) && !has_custom_test(spec))
        return false;
    if (is(spec, FORMAT, "source") && !has_own_code(spec))
        return false;
    if (spec_threads(spec) * number(spec, ITEMS_PER_THREAD, 1) > MAX_SWEPT_TILE)
        return false;
    if (family_of(spec)->allows && !family_of(spec)->allows(spec))
        return false;
    return spec_scratch_bound(spec) <= (has(spec, STORAGE) ? MAX_SWEPT_SCRATCH : STATIC_SHARED_LIMIT);
}
