/* What a bundle does to each row, as far as its layout depends on that. */
#pragma once

#include "server/primitives/bundle.h"

enum { ROW_VECTOR_BYTES = 16 };

typedef struct RowWork {
    const Bundle *bundle;
    const Primitive *first; /* on a row; all have its row's fields */
    unsigned traits;        /* each a RowTrait */
    unsigned loads, sums;
    unsigned loaded_bytes;               /* for each column */
    unsigned narrowest, widest;          /* item in memory */
    unsigned first_bytes, largest_dtype; /* of the first load's items, and of any that are combined */
    unsigned selected;                   /* the most items that a topk gives */
    bool has_pairs;                      /* some memory has two items to a byte */
} RowWork;

RowWork row_work_of(const Bundle *bundle);

/* Whether all rows share what a load loads. */
bool row_is_common(const Primitive *load);
/* The length of the row that it works on, if that is one of k items; otherwise 0. */
unsigned row_fixed_length(const Primitive *primitive);
/* Of a topk: its k, or the longest row if that has fewer. */
unsigned row_selected(const Primitive *topk);
/* Whether two equal ones are still two functions, since each keeps something. */
bool row_has_own_memory(const Primitive *primitive);

static inline unsigned least(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static inline unsigned most(unsigned a, unsigned b)
{
    return a > b ? a : b;
}

static inline unsigned share(uint64_t count, uint64_t parts)
{
    return (unsigned)((count + parts - 1) / parts);
}

static inline unsigned whole_vectors(uint64_t bytes)
{
    return share(bytes, ROW_VECTOR_BYTES) * ROW_VECTOR_BYTES;
}
