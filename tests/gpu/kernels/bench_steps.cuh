// One step for each op; see bench.cuh.
#pragma once

#define STEP                                                                                                 \
    template <class Cub>                                                                                     \
    INLINE void step(typename Cub::TempStorage &scratch, T(&items)[ITEMS], int valid)

#if defined(SORTS)
constexpr int ROUNDS = 4;
#else
constexpr int ROUNDS = 16;
#endif

#if defined(op_reduce)
STEP
{
    T total = 0;
#if !defined(ON_CUB)
    primitive0(items, &total VALID);
#else
    EACH_ITEM items[i] = IS_VALID(i) ? items[i] : IDENTITY;
    total = CUB.Reduce(ThreadReduce(items, Operator()), Operator());
#if !defined(broadcast_false)
    if constexpr (GROUP_SIZE <= 32) {
        total = __shfl_sync(~0u, total, 0, GROUP_SIZE);
    } else {
        __shared__ T slot;
        if (RANK == 0)
            slot = total;
        __syncthreads();
        total = slot;
    }
#endif
#endif
    EACH_ITEM items[i] = 0;
#if defined(broadcast_false)
    if (RANK == 0)
#endif
        items[0] = total;
}

#elif defined(op_arg_reduce)
STEP
{
#if !defined(ON_CUB)
    T best;
    long long index;
    primitive0(items, &best, &index);
#else
    KeyValuePair<int, T> mine(RANK * ITEMS, items[0]);
    EACH_ITEM mine = items[i] > mine.value ? KeyValuePair<int, T>(RANK * ITEMS + i, items[i]) : mine;
    mine = CUB.Reduce(mine, ArgMax());
    __shared__ T best;
    __shared__ int index;
    if (RANK == 0)
        best = mine.value, index = mine.key;
    __syncthreads();
#endif
    EACH_ITEM items[i] = 0;
    items[0] = __int_as_float(__float_as_int(best) + int(index));
}

#elif defined(heads_true)
// One item in eight is a head.
STEP
{
    int heads[ITEMS];
    EACH_ITEM heads[i] = (*(unsigned *)&items[i] & 0x700000) == 0;
    primitive0(items, items, heads);
}

#elif defined(op_exclusive_scan) && defined(aggregate_true)
STEP
{
    T start = valid, total;
#if !defined(ON_CUB)
    primitive0(items, items, &start, &total);
#else
    CUB.ExclusiveScan(items, items, start, Operator(), total);
#endif
    items[0] += total;
}

#elif defined(op_inclusive_scan) || defined(op_exclusive_scan)
STEP
{
#if !defined(ON_CUB)
    primitive0(items, items VALID);
#else
    T results[ITEMS];
#if defined(group_warp) && defined(op_inclusive_scan)
    CUB.InclusiveSum(items[0], results[0]);
#elif defined(group_warp)
    CUB.ExclusiveSum(items[0], results[0]);
#elif defined(op_inclusive_scan)
    CUB.InclusiveScan(items, results, Operator());
#else
    CUB.ExclusiveSum(items, results);
#endif
    EACH_ITEM items[i] = IS_VALID(i) ? results[i] : items[i];
#endif
}

#elif defined(op_reduce_batched)
// CUB has no such class, so its user reduces slot by slot.
STEP
{
    T mine = 0;
    int lane = RANK;
#if !defined(ON_CUB)
    primitive0(items, &mine);
#else
    EACH_ITEM
    {
        T total = __shfl_sync(~0u, CUB.Sum(items[i]), 0);
        mine = lane == i ? total : mine;
    }
#endif
    EACH_ITEM items[i] = i == 0 && lane < ITEMS ? mine : 0;
}

#elif defined(op_exchange) && defined(mode_scatter_to_striped)
STEP
{
    int ranks[ITEMS];
    EACH_ITEM ranks[i] = (RANK * ITEMS + i) * unsigned(valid) % TILE;
#if !defined(ON_CUB)
    primitive0(items, items, ranks);
#else
    CUB.ScatterToStripedGuarded(items, items, ranks);
#endif
}

#elif defined(op_exchange)
STEP
{
#if !defined(ON_CUB)
    primitive0(items, items);
#elif defined(mode_striped_to_blocked)
    CUB.StripedToBlocked(items, items);
#elif defined(mode_blocked_to_striped)
    CUB.BlockedToStriped(items, items);
#else
    CUB.BlockedToWarpStriped(items, items);
#endif
}

#elif defined(op_shuffle) && defined(mode_rotate)
STEP
{
#if !defined(ON_CUB)
    primitive0(items, items, 3);
#else
    CUB.Rotate(items[0], items[0], 3);
#endif
}

#elif defined(op_shuffle)
STEP
{
#if !defined(ON_CUB)
    primitive0(items, items);
#else
    CUB.Up(items, items);
#endif
}

#elif defined(op_adjacent_difference)
STEP
{
#if !defined(ON_CUB)
    primitive0(items, items VALID);
#elif defined(valid_items_true)
    CUB.SubtractLeftPartialTile(items, items, ::cuda::std::minus<>(), valid);
#else
    CUB.SubtractLeft(items, items, ::cuda::std::minus<>());
#endif
}

#elif defined(op_discontinuity)
STEP
{
    int heads[ITEMS], tails[ITEMS];
    EACH_ITEM items[i] >>= 30;
#if !defined(ON_CUB)
    primitive0(items, heads, tails);
#else
    CUB.FlagHeadsAndTails(heads, tails, items, ::cuda::std::not_equal_to<>());
#endif
    EACH_ITEM items[i] = 2 * heads[i] + tails[i];
}

#elif defined(SORTS)
#ifdef sorted_true
#define BEST 8
#else
#define BEST (valid / 16)
#endif

// CUB has no top-k, so its user sorts. A partial tile is padded, which is faster than CUB's own way.
template <class Cub, class... Values>
INLINE void sort(typename Cub::TempStorage &scratch, T (&items)[ITEMS], int valid, Values &...values)
{
#if !defined(ON_CUB) && defined(op_topk)
    primitive0(items, values..., BEST);
#elif !defined(ON_CUB)
    primitive0(items, values... VALID);
#else
    EACH_ITEM items[i] = IS_VALID(i) ? items[i] : ::cuda::std::numeric_limits<T>::max();
    if constexpr (requires { CUB.StableSort(items, Less()); })
        CUB.StableSort(items, values..., Less());
    else
#ifdef op_topk
        CUB.SortDescending(items, values...);
#else
        CUB.Sort(items, values...);
#endif
#endif
}

STEP
{
#ifdef value_dtype_int32
    int values[ITEMS];
    EACH_ITEM values[i] = threadIdx.x * ITEMS + i;
    sort<Cub>(scratch, items, valid, values);
    EACH_ITEM items[i] += values[i];
#else
    sort<Cub>(scratch, items, valid);
#endif
#ifdef op_topk
    EACH_ITEM items[i] = RANK * ITEMS + i < BEST ? items[i] : 0;
#else
    EACH_ITEM items[i] = IS_VALID(i) ? items[i] : 0;
#endif
}

#elif defined(op_radix_rank)
STEP
{
    int ranks[ITEMS];
#if !defined(ON_CUB)
    primitive0(items, ranks, 20);
#else
    CUB.RankKeys(items, ranks, BFEDigitExtractor<T>(20, 4));
#endif
    EACH_ITEM items[i] = ranks[i];
}

#elif defined(op_histogram)
STEP
{
    constexpr int each = (256 + THREADS - 1) / THREADS;
    unsigned mine[each];
    EACH_ITEM items[i] >>= 24;
#if !defined(ON_CUB)
    primitive0(items, mine);
#else
    __shared__ unsigned counts[256];
    CUB.Histogram(items, counts);
    __syncthreads();
    for (int i = 0; i < each; i++)
        mine[i] = RANK + i * THREADS < 256 ? counts[RANK + i * THREADS] : 0;
    if (sizeof scratch == 1)
        __syncthreads();
#endif
    EACH_ITEM items[i] = 0;
    for (int i = 0; i < each; i++)
        items[0] = items[0] * 33 + mine[i];
}

#elif defined(op_run_length_decode)
// The window lies within the runs, since CUB leaves the rest undefined.
STEP
{
    unsigned lengths[ITEMS];
    unsigned long long total;
    T decoded[2 * ITEMS];
    EACH_ITEM lengths[i] = 2 + (items[i] >> 30);
#if !defined(ON_CUB)
    primitive0(items, lengths, decoded, &total);
#else
    Cub(scratch, items, lengths, total).RunLengthDecode(decoded);
#endif
    EACH_ITEM items[i] = decoded[2 * i] + 3 * decoded[2 * i + 1] + total;
}
#endif
