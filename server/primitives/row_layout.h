/* Chooses the threads that work on a row, and where they keep it. device/row/row.cuh describes the methods.
 */
#pragma once

#include "server/primitives/bundle.h"

enum { ROW_MAX_LOADS = 16, ROW_STATE_BYTES = 240 }; /* as in coop::RowState */

typedef struct RowLayout {
    RowMethod method;
    unsigned length, min_length, loads;
    unsigned threads, blocks; /* a row has so many threads in each of so many blocks */
    unsigned block_threads;   /* more than `threads`, if a block has several rows */
    unsigned items;           /* of a thread in one tile */
    unsigned item_bytes;      /* in the memory that this_row's vectors are cut for */
    unsigned fixed_tiles;     /* 0 if each row has only as many as it fills */
    bool aligned, prechecked;
    bool keeps_common; /* a row that all share is kept like any other */
    unsigned shared_bytes, held_bytes, partial_bytes;
} RowLayout;

/* Where a load stages its rows, in dynamic shared memory. */
typedef struct RowStage {
    unsigned load; /* its place among the bundle's */
    unsigned start, pitch;
} RowStage;

/* Of a bundle that has rows. Fails if it has too many loads, or its row_layout cannot be had. */
bool row_layout_choose(const Bundle *bundle, unsigned capability, RowLayout *layout, CoopProblem *problem);
/* Of the bundle's member at `index`. With its count, `start` is where all stages end. */
RowStage row_layout_stage(const RowLayout *layout, const Bundle *bundle, size_t index);
/* Adds launch and row_layout to the root of `manifest`. */
void row_layout_describe(const RowLayout *layout, CoopJsonWriter *manifest);
