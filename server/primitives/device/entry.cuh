// What a primitive does first, so that no code of the caller's can make it wrong.
//
// One ballot joins the lanes, and shows any that have left. Another shape of block spoils the mask that the
// ballot is compared with, so it needs no test of its own. The branch to the trap also keeps ptxas from
// dropping the join: see "Split warps" in docs/development.md.
#pragma once

#include "coop/groups.cuh"

namespace coop
{

// A link knows by this which kernels must allow the shape.
template <class B>
COOP_FUNCTION void declare_block()
{
    asm volatile("// coopd block %0, %1, %2" : : "n"(B::x), "n"(B::y), "n"(B::z));
}

template <class G, class O>
COOP_FUNCTION void enter()
{
    using B = typename G::Home;
    if constexpr (O::explains) {
        require_between<O>("the launch's block_dim x", blockDim.x, B::x, B::x);
        require_between<O>("the launch's block_dim y", blockDim.y, B::y, B::y);
        require_between<O>("the launch's block_dim z", blockDim.z, B::z, B::z);
    }
    // The groups of one warp would take turns at a ballot, so they skip it if they have come together.
    constexpr bool may_skip = G::size > 1 && G::size < 32 && G::size < B::size && !O::explains;
    unsigned lanes = G::present(), here = lanes;
    if constexpr (G::size > 1)
        here &= may_skip ? __activemask() : __ballot_sync(lanes, true);
    if constexpr (O::explains)
        require_between<O>("the count of a warp's lanes that call", __popc(here), __popc(lanes),
                           __popc(lanes));
    // Counting whole warps takes a barrier, which would cost a short reduction a fifth of its time.
    if constexpr (O::explains && B::warps > 1 && G::size >= B::size)
        require_between<O>("the count of a block's threads that call", __syncthreads_count(true), B::size,
                           B::size);

    // In assembly, since a branch that the optimiser sees stops it from moving work out of the caller's loop.
    unsigned expected = lanes ^ ((blockDim.x ^ B::x) | (blockDim.y ^ B::y) | (blockDim.z ^ B::z));
    asm("" : "+r"(expected));
    if constexpr (may_skip)
        asm volatile("{.reg .pred p; .reg .b32 n; setp.eq.b32 p, %0, %1; @p bra joined; "
                     "vote.sync.ballot.b32 n, !p, %2; and.b32 n, n, %2; "
                     "setp.ne.b32 p, n, %1; @p trap; joined: }"
                     :
                     : "r"(here), "r"(expected), "r"(lanes));
    else
        asm volatile("{.reg .pred p; setp.ne.b32 p, %0, %1; @p trap;}" : : "r"(here), "r"(expected));
    declare_block<B>();
}

} // namespace coop
