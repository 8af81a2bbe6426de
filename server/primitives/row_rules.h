/* The table that lays rows out. `make gpu-tune` times other layouts beside its choices. */
#pragma once

#include "server/primitives/row_shape.h"

typedef enum RowTrait {
    ROWS_ALIGNED = 1 << 0,   /* the request promises whole, aligned vectors */
    ROWS_FEW = 1 << 1,       /* too few to fill a GPU, so that the time is that of one row */
    ROWS_ONE_PASS = 1 << 2,  /* no item is needed twice */
    ROWS_IN_ORDER = 1 << 3,  /* the threads join in every tile, and not once a pass */
    ROWS_NARROW = 1 << 4,    /* an item in memory has fewer than 4 bytes */
    ROWS_SELECTED = 1 << 5,  /* there is a topk */
    ROWS_SUMMED = 1 << 6,    /* the rows are added up, so each team takes many */
    ROWS_SEVERAL = 1 << 7,   /* more than one array has a row of its own to load */
    ROWS_LOGSUMEXP = 1 << 8, /* its joins cost each warp as much as a tile does, so few warps are best */
    ROWS_SORTED = 1 << 9,    /* a topk's k is so large that ranking takes longer than reading */
} RowTrait;

/* A rule whose method has no room for the row, on the target, does not fit. */
typedef struct RowRule {
    unsigned with, without; /* traits */
    unsigned up_to;         /* bytes of all that one row loads, or 0 for any */
    RowMethod method;
    unsigned per_thread; /* the bytes that a thread should have */
    unsigned threads;    /* the most in a block */
    unsigned per_block;  /* past so many bytes a row takes more blocks, where there are clusters */
    unsigned blocks;     /* the most */
} RowRule;

/* The first that fits decides. The last fits all, and one of zeros follows it. */
extern const RowRule row_rules[];
