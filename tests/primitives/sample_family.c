/* A family that the daemon has never heard of, with and without scratch, on every group, and with results
 * that are a single value, an array and a pair. */
#include "server/primitives/families/common.h"

static const Option route = {
    "route",
    OPTION_CHOICE,
    "Whether items come from this thread or from the one at the opposite rank.",
    .device_enum = "SampleRoute",
    .choices = (const Choice[]){{"own", .storage_free = true}, {"opposite", .needs = SHARES_TILE}, {0}},
};

static const Option tag_dtype = {"tag_dtype", OPTION_DTYPE, "The type of the tags, if any are wanted.",
                                 .dtypes = KINDS_INTEGER};

static const Param tags = {"tags",        "Where each result stood in the tile.",
                           "tag_dtype",   DIRECTION_OUT,
                           &extent_items, .when = "tag_dtype"};

static const Param folded = {"folded", "This thread's results combined.", .direction = DIRECTION_OUT,
                             .extent = &extent_one, .optional = true};

static const Param bias = {"bias", "Added to every tag.", .range = &range_tile, .optional = true,
                           .when = "tag_dtype"};

static const Family sample_family = {
    .op = "sample",
    .summary = "Reverses each thread's items, or the whole tile.",
    .example = "{'op': 'sample', 'dtype': 'int32', 'block_dim': 64, 'route': 'opposite'}",
    .own = {"sample.cuh", "Sample"},
    .options = {&route, &tag_dtype, &option_operator},
    .params = {&param_items, &param_results, &tags, &folded, &bias},
};

extern const Family reduce_family;

const Family *const families[] = {&sample_family, &reduce_family, NULL};
