// A cluster of X x Y x Z blocks. Each block does its own share, leaves its total in its own scratch, and
// reads the others' after the cluster's barrier. The barrier that ends the function keeps a block from
// leaving, or writing again, while another reads.
#pragma once

#include "coop/groups.cuh"
#include "coop/operators.cuh"

namespace coop
{

template <class B, int X, int Y, int Z>
struct Cluster {
    using Home = B;
    static const int blocks = X * Y * Z;
    static const int size = blocks * B::size;
    static const int instances = 1;
    static const int lanes = 32, warps = blocks * B::warps;

    static COOP_FUNCTION int block()
    {
        int rank;
        asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
        __builtin_assume(unsigned(rank) < blocks);
        return rank;
    }

    static COOP_FUNCTION int rank()
    {
        return block() * B::size + B::rank();
    }

    static COOP_FUNCTION int index()
    {
        return 0;
    }

    static COOP_FUNCTION unsigned mask()
    {
        return B::mask();
    }

    static COOP_FUNCTION unsigned present()
    {
        return B::present();
    }

    static COOP_FUNCTION void sync()
    {
        asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    }

    template <class O>
    static COOP_FUNCTION void require_launch()
    {
        int x, y, z;
        asm("mov.u32 %0, %%cluster_nctaid.x; mov.u32 %1, %%cluster_nctaid.y; mov.u32 %2, %%cluster_nctaid.z;"
            : "=r"(x), "=r"(y), "=r"(z));
        require_between<O>("the launch's cluster_dim x", x, X, X);
        require_between<O>("the launch's cluster_dim y", y, Y, Y);
        require_between<O>("the launch's cluster_dim z", z, Z, Z);
        // A link knows by this how its kernels are launched.
        asm volatile("// coopd cluster %0, %1, %2" : : "n"(X), "n"(Y), "n"(Z));
    }

    // What another block has in the same place of its shared memory.
    template <class T>
    static COOP_FUNCTION T read(const T &slot, int from_block)
    {
        const T *theirs;
        asm volatile("mapa.u64 %0, %1, %2;" : "=l"(theirs) : "l"(&slot), "r"(from_block) : "memory");
        return *theirs;
    }

    template <class T>
    static COOP_FUNCTION T broadcast(T value, int from, T &slot)
    {
        if (rank() == from)
            slot = value;
        sync();
        return read(slot, from / B::size);
    }
};

template <class B, int X, int Y, int Z>
constexpr bool spans_blocks<Cluster<B, X, Y, Z>> = true;

} // namespace coop

// Only declared, so that a unit parses those that its families use and no others.
namespace coop::own
{

template <class G, class Op, Method M, bool Counted>
struct Reducer;

template <class G, class Op, Method M, bool Reverse>
struct Scanner;

template <class G, class T, int I, Method M>
struct Vectors;

template <class B, int X, int Y, int Z, class Op, Method M, bool Counted>
struct Reducer<Cluster<B, X, Y, Z>, Op, M, Counted> {
    using G = Cluster<B, X, Y, Z>;
    using Operand = typename Op::Operand;
    using Local = Reducer<B, Op, M, Counted>;

    struct Scratch {
        typename Local::Scratch local;
        Operand total;
    };

    Op op;

    template <bool ToAll>
    COOP_FUNCTION Operand reduce(Scratch *scratch, Operand value, int threads)
    {
        int mine = Counted ? min(threads - G::block() * B::size, B::size) : B::size;
        value = Local{op}.template reduce<false>(&scratch->local, value, mine);
        if (B::rank() == 0)
            scratch->total = value;
        G::sync();
        if (!ToAll && G::rank() > 0)
            return value;
        Operand totals[G::blocks];
        COOP_EACH (block, G::blocks)
            totals[block] = G::read(scratch->total, block);
        return fold_some(totals, Counted ? (threads + B::size - 1) / B::size : G::blocks, op);
    }
};

template <class B, int X, int Y, int Z, class Op, Method M, bool Reverse>
struct Scanner<Cluster<B, X, Y, Z>, Op, M, Reverse> {
    using G = Cluster<B, X, Y, Z>;
    using Operand = typename Op::Operand;
    using Local = Scanner<B, Op, M, Reverse>;

    struct Scratch {
        typename Local::Scratch local;
        Operand total;
    };

    Op op;

    static COOP_FUNCTION unsigned turn()
    {
        return Reverse ? G::size - 1 - G::rank() : G::rank();
    }

    COOP_FUNCTION Operand join(bool has_prefix, Operand prefix, Operand value)
    {
        return Local{op}.join(has_prefix, prefix, value);
    }

    template <bool Inclusive, bool Total>
    COOP_FUNCTION Operand scan(Scratch *scratch, Operand mine, Operand &total)
    {
        Operand within =
            Local{op}.template scan<Inclusive, true>(G::warps > 1 ? &scratch->local : nullptr, mine, total);
        if constexpr (G::blocks > 1) {
            if (B::rank() == 0)
                scratch->total = total;
            G::sync();
            int earlier = Reverse ? G::blocks - 1 - G::block() : G::block();
            Operand totals[G::blocks];
            COOP_EACH (i, G::blocks)
                totals[i] = G::read(scratch->total, Reverse ? G::blocks - 1 - i : i);
            total = fold_some(totals, G::blocks, op);
            Operand before = fold_some(totals, earlier, op);
            if (earlier > 0)
                within = join(true, before, within);
            if (earlier > 0 && !Inclusive && Local::turn() == 0)
                within = before;
        }
        return within;
    }
};

template <class B, int X, int Y, int Z, class T, int I, Method M>
struct Vectors<Cluster<B, X, Y, Z>, T, I, M> {
    static const int part = B::size * I;

    static COOP_FUNCTION int first()
    {
        return Cluster<B, X, Y, Z>::block() * part;
    }

    static COOP_FUNCTION int valid_here(int valid_items)
    {
        return max(0, min(valid_items - first(), part));
    }

    template <bool Partial>
    static COOP_FUNCTION void read(const T *start, T (&items)[I], int valid_items)
    {
        Vectors<B, T, I, M>::template read<Partial>(start + first(), items, valid_here(valid_items));
    }

    template <bool Partial>
    static COOP_FUNCTION void write(T *start, const T (&items)[I], int valid_items)
    {
        Vectors<B, T, I, M>::template write<Partial>(start + first(), items, valid_here(valid_items));
    }
};

} // namespace coop::own
