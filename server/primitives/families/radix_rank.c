#include "server/primitives/families/common.h"

static const Option radix_bits = {"radix_bits",  OPTION_NUMBER, "The bits of a digit.",
                                  .fallback = 4, .lowest = 1,   .highest = 8};

static const Extent extent_digits = {"ceil(2^radix_bits / threads)", .field = "radix_bits", .as_bits = true,
                                     .spread = true};

static const Param keys = {"keys", "This thread's keys.", .extent = &extent_items};
static const Param ranks = {"ranks", "Each key's position in the stable order of the digit.", "int32",
                            DIRECTION_OUT, .extent = &extent_items};
static const Param begin_bit = {"begin_bit", "The digit's lowest bit.", .range = &range_begin_bit,
                                .optional = true};
static const Param digit_prefix = {
    "digit_prefix", "For each digit, blocked, the number of keys ordered before it.",
    "int32",        DIRECTION_OUT,
    &extent_digits, .optional = true};

const Family radix_rank_family = {
    .op = "radix_rank",
    .summary = "Ranks a tile's keys by one digit, without moving them.",
    .example = "{'op': 'radix_rank', 'dtype': 'uint32', 'block_dim': 128, 'items_per_thread': 4, 'with': "
               "['begin_bit']}",
    .own = {"own/radix_rank.cuh", "own::RadixRank"},
    .cub = {"cub/radix_rank.cuh", "RadixRank"},
    .needs = IS_THE_BLOCK,
    .dtypes = KINDS_ORDERED,
    .max_tile = RADIX_MAX_TILE,
    .options = {&option_descending, &radix_bits},
    .params = {&keys, &ranks, &begin_bit, &digit_prefix},
};
