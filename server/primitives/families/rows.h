/* What the families on a row share. */
#pragma once

#include "server/primitives/families/common.h"

#define ROW_EXAMPLE(fields) "{'group': 'row', 'row_length': 4096, " fields "}"

enum { ROW_MAX_K = 4096 };

extern const Extent extent_held, extent_partial, extent_row_in_memory;
extern const Param param_row, param_same_row, param_tile, param_partial, param_row_destination,
    param_row_stride;
extern const Option option_of_k, option_reverse_pass;

extern const Family row_topk_family, read_topk_family, next_row_family, open_sum_family, add_to_sum_family,
    store_sum_family;
