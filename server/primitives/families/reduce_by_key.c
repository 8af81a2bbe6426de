#include "server/primitives/families/common.h"

static const Option value_dtype = {"value_dtype", OPTION_DTYPE, "The type of the values.", .required = true};

static const Option combine = {
    "operator",
    OPTION_OPERATOR,
    "How two values combine: a built-in, or {\"symbol\": NAME} for an associative function of yours.",
    .choices = operator_choices,
    .operand = "value_dtype",
};

static const Param keys = {"keys", "This thread's keys.", .extent = &extent_items};
static const Param values = {"values", "This thread's values.", "value_dtype", .extent = &extent_items};
static const Param unique_keys = {"unique_keys", "The first key of each run; may be keys itself.",
                                  .direction = DIRECTION_OUT, .extent = &extent_items};
static const Param aggregates = {"aggregates", "Each run's values combined; may be values itself.",
                                 "value_dtype", DIRECTION_OUT, .extent = &extent_items};
static const Param count = {"count", "How many runs there are, in every thread.", "int32", DIRECTION_OUT,
                            .extent = &extent_one};
static const Param aggregate = {"aggregate",           "The last run's values combined, in every thread.",
                                "value_dtype",         DIRECTION_OUT,
                                .extent = &extent_one, .optional = true};

const Family reduce_by_key_family = {
    .op = "reduce_by_key",
    .summary = "Gives each run of equal keys once, with its values combined.",
    .example = "{'op': 'reduce_by_key', 'dtype': 'int32', 'value_dtype': 'float32', 'block_dim': 128, "
               "'items_per_thread': 4}",
    .own = {"own/reduce_by_key.cuh", "own::ReduceByKey"},
    .needs = SHARES_TILE,
    .options = {&value_dtype, &combine, &option_predicate},
    .params = {&keys, &values, &unique_keys, &aggregates, &count, &param_valid_items, &aggregate,
               &param_state},
};
