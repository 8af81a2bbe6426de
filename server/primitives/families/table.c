/* Every op, in the catalogue's order. X(name) stands for the Family name_family. */
#include "server/primitives/family.h"

#define EACH_FAMILY(X)                                                                                       \
    X(load)                                                                                                  \
    X(store)                                                                                                 \
    X(reduce)                                                                                                \
    X(inclusive_scan)                                                                                        \
    X(exclusive_scan)                                                                                        \
    X(reduce_batched)                                                                                        \
    X(exchange)                                                                                              \
    X(shuffle)                                                                                               \
    X(adjacent_difference)                                                                                   \
    X(discontinuity)                                                                                         \
    X(merge_sort)                                                                                            \
    X(radix_sort)                                                                                            \
    X(radix_rank)                                                                                            \
    X(topk)                                                                                                  \
    X(histogram)                                                                                             \
    X(run_length_decode)                                                                                     \
    X(arg_reduce)                                                                                            \
    X(sort)                                                                                                  \
    X(select)                                                                                                \
    X(reduce_by_key)                                                                                         \
    X(grid_prefix)                                                                                           \
    X(next_tile)

#define DECLARE(name) extern const Family name##_family;
#define LIST(name) &name##_family,

EACH_FAMILY(DECLARE)

const Family *const families[] = {EACH_FAMILY(LIST) NULL};
