// All that is built on CUB, and so what the precompiled header holds.
#pragma once

#include "coop/cub/exchange.cuh"
#include "coop/cub/histogram.cuh"
#include "coop/cub/load_store.cuh"
#include "coop/cub/merge_sort.cuh"
#include "coop/cub/radix_rank.cuh"
#include "coop/cub/radix_sort.cuh"
#include "coop/cub/reduce.cuh"
#include "coop/cub/scan.cuh"
#include "coop/entry.cuh"
