#include "server/primitives/families/common.h"

static const Option algorithm = {
    "algorithm",
    OPTION_CHOICE,
    "How memory is accessed. striped gives or takes striped items, the others blocked ones.",
    .device_enum = "TransferAlgorithm",
    .choices =
        (const Choice[]){{"direct", .storage_free = true},
                         {"striped", HAS_BARRIER, .storage_free = true},
                         {"vectorize", HAS_BARRIER, .storage_free = true},
                         {"transpose", .needs = SHARES_TILE},
                         {"warp_transpose", IS_THE_BLOCK, .without_whole_warps = "transpose"},
                         {"warp_transpose_timesliced", IS_THE_BLOCK, .without_whole_warps = "transpose"},
                         {0}},
};

static const Option memory_dtype = {"memory_dtype", OPTION_DTYPE,
                                    "The type in memory, if it is not the items'. It converts as in C.",
                                    .own_only = true, .dtypes = KINDS_IN_MEMORY};

static const Option addressing = {
    "addressing",
    OPTION_CHOICE,
    "Whether the pointer is to the tiles of all the block's groups, or to this group's own.",
    .own_only = true,
    .device_enum = "Addressing",
    .choices = (const Choice[]){{.name = "block"}, {.name = "group"}, {0}},
};

/* Any further, and the address would wrap round to valid memory. */
static int64_t last_element(const Primitive *primitive)
{
    return INT64_MAX / primitive_memory_dtype(primitive).size;
}

static int64_t longest_stride(const Primitive *primitive)
{
    return last_element(primitive) / primitive_tile(primitive) / shape_instances(&primitive->shape);
}

static const Range range_offset = {"0 or more", .highest = last_element};
static const Range range_stride = {"any, if the tiles span less than 2^63 bytes", 1, longest_stride,
                                   .mirrored = true};

static const Param offset = {"offset", "Elements to skip before the first group's tile.",
                             .range = &range_offset, .optional = true};
static const Param stride = {"stride", "Elements between neighbours in memory.", .range = &range_stride,
                             .own_only = true, .optional = true};
static const Param source = {"source", "The memory to read.", .extent = &extent_tile,
                             .dtype_override = "memory_dtype"};
static const Param destination = {"destination", "The memory to write.", .direction = DIRECTION_OUT,
                                  .extent = &extent_tile, .dtype_override = "memory_dtype"};
static const Param loaded = {"items", "This thread's items.", .direction = DIRECTION_OUT,
                             .extent = &extent_items, .filled = true};
static const Param oob_default = {"oob_default", "The value for slots past the valid items.",
                                  .extent = &extent_one, .optional = true, .needs = "valid_items"};

static bool converts(const Primitive *primitive)
{
    return primitive_value(primitive, "memory_dtype")->dtype.name != NULL;
}

static const DeviceCode *load_variant(const Primitive *primitive)
{
    static const DeviceCode converted = {"own/converted.cuh", "own::ConvertedLoad"};
    return converts(primitive) ? &converted : NULL;
}

static const DeviceCode *store_variant(const Primitive *primitive)
{
    static const DeviceCode converted = {"own/converted.cuh", "own::ConvertedStore"};
    return converts(primitive) ? &converted : NULL;
}

/* A thread must have both items of each byte. */
static bool check_pairs(const Primitive *primitive, CoopProblem *problem)
{
    if (primitive->shape.items_per_thread % 2)
        return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "items_per_thread",
                                "must be even for float4, which has two items to a byte; got %u",
                                primitive->shape.items_per_thread);
    if (primitive_chose(primitive, "algorithm", "striped"))
        return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "algorithm",
                                "striped would give a byte of float4 to two threads; use blocked items");
    return !primitive_with(primitive, "stride") ||
           primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "with",
                            "float4 has two items to a byte, so it takes no stride");
}

static bool check(const Primitive *primitive, CoopProblem *problem)
{
    bool in_pairs = primitive_memory_dtype(primitive).kind == KIND_FLOAT4;
    unsigned elements = primitive_tile(primitive) / (in_pairs ? 2 : 1);
    if (in_pairs && !check_pairs(primitive, problem))
        return false;
    if (primitive->shape.aligned && elements * primitive_memory_dtype(primitive).size % 16 != 0)
        return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "aligned",
                                "a tile of %u items of %u bytes is not whole vectors of 16", elements,
                                primitive_memory_dtype(primitive).size);
    if (!converts(primitive) || primitive->shape.dtype.kind != KIND_OPAQUE)
        return true;
    return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "memory_dtype",
                            "only numbers convert, but dtype is opaque; leave it out");
}

const Family load_family = {
    .op = "load",
    .summary = "Reads a tile from memory into the threads' items.",
    .example = "{'op': 'load', 'dtype': 'int32', 'block_dim': 128, 'items_per_thread': 4, 'algorithm': "
               "'warp_transpose', 'with': ['valid_items', 'oob_default']}",
    .own = {"own/load_store.cuh", "own::Load"},
    .cub = {"cub/load_store.cuh", "Load"},
    .suits_cub = primitive_uses_scratch,
    .variant = load_variant,
    .takes_aligned = true,
    .options = {&algorithm, &memory_dtype, &addressing},
    .params = {&source, &loaded, &param_valid_items, &oob_default, &offset, &stride},
    .check = check,
};

const Family store_family = {
    .op = "store",
    .summary = "Writes the threads' items to a tile in memory.",
    .example = "{'op': 'store', 'dtype': 'int32', 'block_dim': 128, 'items_per_thread': 4, 'algorithm': "
               "'vectorize', 'with': ['valid_items']}",
    .own = {"own/load_store.cuh", "own::Store"},
    .cub = {"cub/load_store.cuh", "Store"},
    .suits_cub = primitive_uses_scratch,
    .variant = store_variant,
    .takes_aligned = true,
    .options = {&algorithm, &memory_dtype, &addressing},
    .params = {&destination, &param_items, &param_valid_items, &offset, &stride},
    .check = check,
};
