#include "server/primitives/families/common.h"

static const Option mode = {
    "mode",
    OPTION_CHOICE,
    "The arrangement to leave and the one to reach.",
    .required = true,
    .device_enum = "ExchangeMode",
    .choices =
        (const Choice[]){
            {.name = "striped_to_blocked"},
            {.name = "blocked_to_striped"},
            {.name = "scatter_to_striped"},
            {"warp_striped_to_blocked", IS_THE_BLOCK, .without_whole_warps = "striped_to_blocked"},
            {"blocked_to_warp_striped", IS_THE_BLOCK, .without_whole_warps = "blocked_to_striped"},
            {"scatter_to_blocked", .needs = IS_THE_BLOCK},
            {0}},
};

static const Option time_slicing = {"time_slicing", OPTION_FLAG,
                                    "Whether warps take turns in one warp's scratch.", .needs = IS_THE_BLOCK};

#define FOR_SCATTERS .when = "mode", .when_choices = {"scatter_to_striped", "scatter_to_blocked"}

static const Param ranks = {
    "ranks", "Each item's place in the tile. A negative one skips the item; one past the tile traps.",
    "int32", .extent = &extent_items, FOR_SCATTERS};
static const Param flags = {"flags",       "An item whose flag is 0 is skipped, whatever its rank.",
                            "int32",       .extent = &extent_items,
                            .flags = true, .optional = true,
                            FOR_SCATTERS};

static bool suits_cub(const Primitive *primitive)
{
    return !primitive_takes(primitive, &ranks) || primitive_value(primitive, "time_slicing")->number;
}

const Family exchange_family = {
    .op = "exchange",
    .summary = "Rearranges a tile among the threads.",
    .example = "{'op': 'exchange', 'dtype': 'int32', 'block_dim': 128, 'items_per_thread': 4, 'mode': "
               "'striped_to_blocked'}",
    .own = {"own/exchange.cuh", "own::Exchange"},
    .cub = {"cub/exchange.cuh", "Exchange"},
    .suits_cub = suits_cub,
    .needs = SHARES_TILE,
    .options = {&mode, &time_slicing},
    .params = {&param_items, &param_results, &ranks, &flags},
};
