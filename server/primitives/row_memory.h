/* Where a layout's loads, shortlists and sums lie: in dynamic shared memory, and in a launch's workspace. */
#pragma once

#include "server/primitives/row_layout.h"

/* Of a primitive that has memory of its own. */
typedef struct RowPlace {
    unsigned load, sum;    /* how many of each come before it */
    unsigned stage, pitch; /* its start in shared memory, and the bytes of each of a block's teams there */
    unsigned slots;        /* its start in the workspace, for each block of the grid */
} RowPlace;

/* A topk's, as device/row/topk.cuh uses it. */
typedef struct RowShortlist {
    unsigned places;
    unsigned slack; /* what narrowing may leave beside the best */
    bool overflows; /* a row can have more items than it holds */
} RowShortlist;

unsigned row_tiles(const RowLayout *layout, unsigned length);
/* Of the bundle's member at `index`. With its count, `stage` and `slots` are where all end. */
RowPlace row_place(const RowLayout *layout, const Bundle *bundle, size_t index);
RowShortlist row_shortlist(const RowLayout *layout, const Primitive *topk);
/* The bytes of the type in which its items are summed or compared. */
unsigned row_operand_bytes(const Primitive *primitive);
