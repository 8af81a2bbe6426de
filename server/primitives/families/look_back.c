/* The two ops that join the tiles of a grid in one pass. */
#include "server/primitives/families/common.h"

static int64_t last_tile(const Primitive *primitive)
{
    (void)primitive;
    return INT32_MAX;
}

static const Range range_tiles = {"0 to 2^31 - 1", .highest = last_tile};
static const Extent extent_state = {"as the manifest's state says", .unbounded = true};

static const Param state = {"state", "Global memory that the whole grid shares; zeroed before each launch.",
                            .direction = DIRECTION_INOUT, .extent = &extent_state, .untyped = true};
static const Param tile = {"tile", "This tile's number.", .range = &range_tiles};
static const Param aggregate = {"aggregate", "This tile's items combined; rank 0's counts.",
                                .extent = &extent_one};
static const Param prefix = {"prefix", "All earlier tiles' aggregates combined, in every thread.",
                             .direction = DIRECTION_OUT, .extent = &extent_one};
static const Param initial_value = {"initial_value", "A value that stands in front of the first tile.",
                                    .extent = &extent_one, .optional = true};
static const Param operator_state = {"operator_state", "Passed on to your operator.", STATE_OF_FUNCTIONS};
static const Param next = {"tile", "The next tile's number, in every thread.", "int64", DIRECTION_OUT,
                           .extent = &extent_one};

static bool check_first_tile(const Primitive *primitive, CoopProblem *problem)
{
    if (primitive_chose(primitive, "operator", "sum") || primitive_with(primitive, "initial_value"))
        return true;
    return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "with",
                            "a grid_prefix that is not a sum needs initial_value for its first tile");
}

const Family grid_prefix_family = {
    .op = "grid_prefix",
    .summary = "Publishes a tile's aggregate, and combines those of all earlier tiles.",
    .example = "{'op': 'grid_prefix', 'dtype': 'int32', 'block_dim': 128}",
    .own = {"own/look_back.cuh", "own::GridPrefix"},
    .needs = IS_THE_BLOCK,
    .looks_back = true,
    .options = {&option_operator},
    .params = {&state, &tile, &aggregate, &prefix, &initial_value, &operator_state},
    .check = check_first_tile,
};

const Family next_tile_family = {
    .op = "next_tile",
    .summary = "Takes the next tile's number, so that no look-back waits for a block that has not started.",
    .example = "{'op': 'next_tile', 'block_dim': 128}",
    .own = {"own/look_back.cuh", "own::NextTile"},
    .needs = IS_THE_BLOCK,
    .typeless = true,
    .looks_back = true,
    .params = {&state, &next},
};
