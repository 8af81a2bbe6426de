#include "server/primitives/families/common.h"

static const Option algorithm = {
    "algorithm",
    OPTION_CHOICE,
    "How a block scans its threads.",
    IS_THE_BLOCK,
    .device_enum = "ScanAlgorithm",
    .choices = (const Choice[]){{.name = "raking"},
                                {"raking_memoize", .cub_only = true},
                                {"warp_scans", .without_whole_warps = "raking", .cub_only = true},
                                {0}},
};

static const Option reverse = {"reverse", OPTION_FLAG,
                               "Whether to scan from the last valid item to the first.", .own_only = true};

static const Param heads = {"heads",          "Not 0 for an item at which the scan starts again.",
                            "int32",          .extent = &extent_items,
                            .own_only = true, .flags = true,
                            .optional = true};
static const Param initial_value = {"initial_value", "A value that stands in front of the first item.",
                                    .extent = &extent_one, .optional = true};
static const Param running_prefix = {
    "running_prefix",
    "Stands in front of the first item; on return, the value to carry into the next tile.",
    .direction = DIRECTION_INOUT,
    .extent = &extent_one,
    .optional = true,
    .excludes = "initial_value",
    .unless = "heads"};
static const Param aggregate = {"aggregate", "The valid items alone, combined, in every thread.",
                                .direction = DIRECTION_OUT, .extent = &extent_one, .optional = true};

/* Marks carry the segments' heads. Backwards they also carry the gap that the invalid items leave in front,
 * unless an identity can fill it. */
static bool needs_marks(const Primitive *primitive)
{
    bool has_identity =
        !primitive_value(primitive, "operator")->function.text[0] &&
        (primitive->shape.dtype.kind != KIND_COMPLEX || primitive_chose(primitive, "operator", "sum"));
    return primitive_with(primitive, "heads") || (primitive_value(primitive, "reverse")->number &&
                                                  primitive_with(primitive, "valid_items") && !has_identity);
}

static const DeviceCode *inclusive_variant(const Primitive *primitive)
{
    static const DeviceCode marked = {"own/marked_scan.cuh", "own::MarkedInclusiveScan"};
    return needs_marks(primitive) ? &marked : NULL;
}

static const DeviceCode *exclusive_variant(const Primitive *primitive)
{
    static const DeviceCode marked = {"own/marked_scan.cuh", "own::MarkedExclusiveScan"};
    return needs_marks(primitive) ? &marked : NULL;
}

static bool check_first_result(const Primitive *primitive, CoopProblem *problem)
{
    if (primitive_chose(primitive, "operator", "sum") || primitive_with(primitive, "initial_value"))
        return true;
    if (primitive_with(primitive, "heads"))
        return primitive_refuse(
            primitive, problem, COOP_CODE_INVALID_VALUE, "with",
            "an exclusive scan that is not a sum needs initial_value for each segment's first result");
    if (!primitive_with(primitive, "running_prefix"))
        return primitive_refuse(
            primitive, problem, COOP_CODE_INVALID_VALUE, "with",
            "an exclusive scan that is not a sum needs initial_value or running_prefix for "
            "its first result");
    return true;
}

const Family inclusive_scan_family = {
    .op = "inclusive_scan",
    .sum_alias = "inclusive_sum",
    .summary = "Combines each item with all that come before it.",
    .example = "{'op': 'inclusive_scan', 'dtype': 'int32', 'block_dim': 128, 'items_per_thread': 4, 'with': "
               "['aggregate']}",
    .own = {"own/scan.cuh", "own::InclusiveScan"},
    .cub = {"cub/scan.cuh", "InclusiveScan"},
    .variant = inclusive_variant,
    .only_shuffles = true,
    .options = {&option_operator, &algorithm, &reverse},
    .params = {&param_items, &param_results, &param_valid_items, &initial_value, &running_prefix, &aggregate,
               &heads, &param_state},
};

const Family exclusive_scan_family = {
    .op = "exclusive_scan",
    .sum_alias = "exclusive_sum",
    .summary = "Gives each item the combination of all that come before it.",
    .example = "{'op': 'exclusive_scan', 'dtype': 'int32', 'block_dim': 128, 'items_per_thread': 4, 'with': "
               "['running_prefix']}",
    .own = {"own/scan.cuh", "own::ExclusiveScan"},
    .cub = {"cub/scan.cuh", "ExclusiveScan"},
    .variant = exclusive_variant,
    .only_shuffles = true,
    .options = {&option_operator, &algorithm, &reverse},
    .params = {&param_items, &param_results, &param_valid_items, &initial_value, &running_prefix, &aggregate,
               &heads, &param_state},
    .check = check_first_result,
};
