/* A spec is one specialisation of a primitive, and the way in which the test calls it. As text:
 *
 *   spec = op { " " name [ "=" value ] }       a bare name means "=true"
 *
 * such as "reduce block_dim=8x3x4 group=warp warp_width=8 dtype=int64 valid_items in_place". */
#pragma once

#include "proto/bytes.h"
#include "tests/gpu/model/dtype.h"

/* clang-format off */
typedef enum Name {
    /* Fields that the primitives of a bundle share. */
    BLOCK_DIM, CLUSTER_DIM, ABI, FORMAT, LINEINFO, IMPLEMENTATION,
    /* Fields of a primitive. */
    GROUP, WARP_WIDTH, WARPS_PER_GROUP, FIRST_BARRIER, DTYPE, ITEMS_PER_THREAD, STORAGE, AUTO_SYNC, ALGORITHM,
    OPERATION, BROADCAST, LAYOUT, MODE, TIME_SLICING, PREDICATE, COMPARATOR, DESCENDING, VALUE_DTYPE, RADIX_BITS,
    BINS, COUNTER_DTYPE, DECODED_ITEMS_PER_THREAD, LENGTH_DTYPE, REVERSE, SORTED, MEMORY_DTYPE, ADDRESSING, CHECKS,
    /* Parameters that `with` asks for. */
    VALID_ITEMS, OOB_DEFAULT, OFFSET, INITIAL_VALUE, RUNNING_PREFIX, AGGREGATE, FLAGS, PREDECESSOR, SUCCESSOR,
    BEGIN_BIT, END_BIT, DIGIT_PREFIX, RELATIVE_OFFSETS, STRIDE, HEADS, INDICES,
    /* The test's own: results written over the items; arguments in global memory, not in local variables;
     * functions that take a state; and "PARAMETER:VALUE", an argument or a launch's cluster_dim that must trap. */
    IN_PLACE, IN_MEMORY, STATEFUL, TRAP,
    /* The other parameters. */
    SOURCE, DESTINATION, ITEMS, RESULT, RESULTS, RANKS, DISTANCE, TAILS, KEYS, VALUES, K, SAMPLES, COUNTS,
    LENGTHS, TOTAL, INDEX, COUNT, VALUE_RESULTS, UNIQUE_KEYS, AGGREGATES, STATE, OPERATOR_STATE, TILE, PREFIX,
    NAME_COUNT,
    FIRST_FIELD = GROUP, FIRST_WITH = VALID_ITEMS, FIRST_UNSENT = IN_PLACE, OPTION_COUNT = SOURCE
} Name;
/* clang-format on */

enum { WORD_SIZE = 28 };

/* Holds no pointer, so it can be written to a file for another process. */
typedef struct Spec {
    int family;
    char values[OPTION_COUNT][WORD_SIZE]; /* "" where the field is not sent */
} Spec;

typedef struct Specs {
    Spec *at;
    int count;
} Specs;

extern const char *const names[NAME_COUNT];
/* Ends the program if there is no such name. */
Name name_of(const char *text, size_t length);

Spec spec_parse(const char *text);
/* Writes the op and the options before `end`. */
void spec_print(CoopBytes *text, const Spec *spec, Name end);
void spec_set(Spec *spec, Name name, const char *value);
void specs_add(Specs *specs, const Spec *spec);

bool has(const Spec *spec, Name name);
bool is(const Spec *spec, Name name, const char *value);
bool starts(const Spec *spec, Name name, const char *prefix);
const char *word(const Spec *spec, Name name, const char *absent);
int number(const Spec *spec, Name name, int absent);

bool is_block(const Spec *spec);
/* Whether the operator is one of kernels/operators.h. */
bool has_custom_operator(const Spec *spec);
/* Whether it has a comparator or a predicate, which is then that file's too. */
bool has_custom_test(const Spec *spec);
Dtype spec_dtype(const Spec *spec);
/* The type that the operator works on. */
Dtype spec_operand(const Spec *spec);
/* Of BLOCK_DIM or CLUSTER_DIM. */
void spec_dimensions(const Spec *spec, Name name, int dimensions[3]);
/* Of a block. */
int spec_threads(const Spec *spec);
/* Of a cluster; 1 for the other groups. */
int spec_blocks(const Spec *spec);
int spec_group_size(const Spec *spec);
