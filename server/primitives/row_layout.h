/* Chooses the threads that work on a row, and where they keep it. device/row/row.cuh describes the methods.
 */
#pragma once

#include "server/primitives/bundle.h"

enum { ROW_MAX_LOADS = 16, ROW_STATE_BYTES = 256 }; /* as in coop::RowState */
enum { ROW_MAX_SUMS = 4, ROW_MAX_RIVALS = 7 };

typedef struct RowLayout {
    RowMethod method;
    unsigned length, min_length, loads, sums;
    unsigned threads, blocks; /* a row has so many threads in each of so many blocks */
    unsigned block_threads;   /* more than `threads`, if a block has several rows */
    unsigned items;           /* of a thread in one tile */
    unsigned item_bytes;      /* in the memory that this_row's vectors are cut for */
    unsigned fixed_tiles;     /* 0 if each row has only as many as it fills */
    unsigned resident;        /* the blocks that a multiprocessor should have registers for, or 0 */
    unsigned skew_step;       /* a row's first vector begins a multiple of so many items before it */
    bool aligned, prechecked;
    bool keeps_common; /* a row that all share is kept like any other */
    unsigned shared_bytes, held_bytes, partial_bytes;
    unsigned workspace_bytes, zeroed_bytes; /* for each block of a launch, if there are sums */
} RowLayout;

/* Of a bundle that has rows. Fails if it has too many loads, or its row_layout cannot be had. */
bool row_layout_choose(const Bundle *bundle, unsigned capability, RowLayout *layout, CoopProblem *problem);
/* The next best, for a GPU that the table was not tuned on. Returns their count. */
size_t row_layout_rivals(const Bundle *bundle, unsigned capability, const RowLayout *chosen,
                         RowLayout rivals[ROW_MAX_RIVALS]);
