// The choices of the families that have two implementations, named as requests name them.
#pragma once

namespace coop
{

enum class TransferAlgorithm {
    direct,
    striped,
    vectorize,
    transpose,
    warp_transpose,
    warp_transpose_timesliced
};

enum class Addressing { block, group };

enum class ExchangeMode {
    striped_to_blocked,
    blocked_to_striped,
    warp_striped_to_blocked,
    blocked_to_warp_striped,
    scatter_to_striped,
    scatter_to_blocked
};

enum class TopKMode { max, min };

enum class HistogramAlgorithm { atomic, sort };

enum class ReduceAlgorithm { warp_reductions, raking, raking_commutative_only };

enum class ScanAlgorithm { raking, raking_memoize, warp_scans };

} // namespace coop
