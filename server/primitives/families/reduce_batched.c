#include "server/primitives/families/common.h"

static const Option layout = {
    "layout",
    OPTION_CHOICE,
    "How the batches' results are spread over the lanes.",
    .device_enum = "Arrangement",
    .choices = (const Choice[]){{.name = "striped"}, {.name = "blocked"}, {0}},
};

static const Extent extent_results = {"ceil(items_per_thread / warp_width)", .field = "items_per_thread",
                                      .spread = true};

static const Param results = {"results",
                              "This lane's share of the results; a slot with no batch is left alone.",
                              .direction = DIRECTION_OUT, .extent = &extent_results};

const Family reduce_batched_family = {
    .op = "reduce_batched",
    .summary = "Reduces slot b across a warp's lanes, for every b.",
    .example = "{'op': 'reduce_batched', 'group': 'warp', 'dtype': 'float32', 'block_dim': 128, "
               "'items_per_thread': 8}",
    .own = {"own/reduce_batched.cuh", "own::ReduceBatched"},
    .only_shuffles = true,
    .needs = HAS_BARRIER | IN_ONE_WARP,
    .options = {&option_operator, &layout},
    .params = {&param_items, &results, &param_state},
};
