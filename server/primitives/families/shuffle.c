#include "server/primitives/families/common.h"

static const Option mode = {
    "mode",
    OPTION_CHOICE,
    "up and down move the tile by one item; offset and rotate read the thread at a distance.",
    .required = true,
    .device_enum = "ShuffleMode",
    .choices =
        (const Choice[]){{.name = "up"}, {.name = "down"}, {.name = "offset"}, {.name = "rotate"}, {0}},
};

static const Param distance = {"distance", "Added to this thread's rank; it may differ between threads.",
                               .when = "mode", .when_choices = {"offset", "rotate"}};

static bool check(const Primitive *primitive, CoopProblem *problem)
{
    if (!primitive_takes(primitive, &distance) || primitive->shape.items_per_thread == 1)
        return true;
    return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "items_per_thread",
                            "the offset and rotate modes take 1, got %u", primitive->shape.items_per_thread);
}

const Family shuffle_family = {
    .op = "shuffle",
    .summary = "Shifts items between threads; a result with no source is left alone.",
    .example = "{'op': 'shuffle', 'dtype': 'int32', 'block_dim': 128, 'mode': 'rotate'}",
    .own = {"own/shuffle.cuh", "own::Shuffle"},
    .needs = IS_THE_BLOCK,
    .options = {&mode},
    .params = {&param_items, &param_results, &distance},
    .check = check,
};
