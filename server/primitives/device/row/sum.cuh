// A sum over all of a launch's rows, with the same bits on every run.
//
// The grid is only as large as the GPU holds. Each team takes every so many rows and adds them up in order, where
// the layout keeps a row: in registers, in shared memory, or in its slot of the workspace. The teams' sums are then
// the leaves of a tree. The last to arrive at a node adds its children in their order, so none waits for another.
#pragma once

#include "coop/row/vector.cuh"

namespace coop::row
{

// What a coop_held has. row_memory.c repeats the sizes of a slot and of the counters.
template <class G, class T, int I, class O>
struct Sums {
    using Operand = Wrapping<T>;
    static const RowMethod method = G::fixed_length ? RowMethod::streamed : G::method;
    static const int per_part = least<I, 16 / sizeof(Operand)>, parts = I / per_part;
    static const int tiles = share<G::max_length, G::threads * I>, slot = tiles * parts * G::Team::size;
    static const int mark = O::operand_dtype + G::fixed_length;

    struct alignas(per_part * sizeof(Operand)) Part {
        Operand of[per_part];
    };

    Part *slots;        // this thread's first part in the first team's; a cluster's blocks each have their own tree
    unsigned *counters; // of the tree's nodes
    unsigned stage;
    int as;
    Part kept[method == RowMethod::held ? tiles * parts : 1];

    COOP_FUNCTION Part &in_slot(unsigned team, int part) const
    {
        Part *found = slots + (unsigned long long)team * slot + part * G::Team::size;
        __builtin_assume(__isGlobal(found));
        return *found;
    }

    COOP_FUNCTION Part &at(int part)
    {
        if constexpr (method == RowMethod::held) {
            return kept[part];
        } else if constexpr (method == RowMethod::staged) {
            Part *found = (Part *)__cvta_shared_to_generic(stage + part * G::Team::size * sizeof(Part));
            __builtin_assume(__isShared(found));
            return *found;
        } else {
            return in_slot(G::team(), part);
        }
    }

    template <class Body>
    static COOP_FUNCTION void each_part(Body body)
    {
#pragma unroll(method == RowMethod::held ? 128 : 1)
        for (int part = 0; part < tiles * parts; part++)
            body(part);
    }

    COOP_FUNCTION void check() const
    {
        if constexpr (!G::prechecked)
            require_between<O>("whether its open_sum has another dtype or k", as != mark, 0, 0);
    }
};

template <class G, class T, int I, class O>
struct OpenSum {
    using Scratch = None;
    using Kept = Sums<G, T, I, O>;
    using Part = typename Kept::Part;

    static COOP_FUNCTION void run(Scratch *, const void *, void *workspace, void *kept)
    {
        // A link knows by these that a launch must give the kernel its workspace, and where.
        asm volatile("// coopd sums %0, %1" : : "n"(G::workspace_bytes), "n"(G::zeroed_bytes));
        asm volatile("// coopd workspace %0" : : "l"(workspace));
        declare_block<typename G::Home>();
        Kept &sums = *(Kept *)kept;
        unsigned long long first_team = G::block() * G::teams();
        sums.counters = (unsigned *)workspace + O::sum * G::blocks * G::teams() + first_team;
        sums.slots = (Part *)((char *)workspace + (unsigned long long)gridDim.x * O::slots) +
                     first_team * Kept::slot + G::Team::rank();
        sums.stage = G::shared(O::stage + G::Team::index() * O::stage_pitch + G::Team::rank() * sizeof(Part));
        sums.as = Kept::mark;
        Kept::each_part([&](int part) { sums.at(part) = {}; });
    }
};

template <class G, class T, int I, class O>
struct AddToSum {
    using Scratch = None;
    using Kept = Sums<G, T, I, O>;

    static COOP_FUNCTION void run(Scratch *, const void *state, int tile, const T *items, void *kept)
    {
        Kept &sums = *(Kept *)kept;
        sums.check();
        RowMask<G> mask(*(const RowState *)state, tile);
        COOP_EACH (part, Kept::parts) {
            if (!mask.any())
                break;
            typename Kept::Part sum = sums.at(tile * Kept::parts + part);
            COOP_EACH (i, Kept::per_part)
                if (mask.has(part * Kept::per_part + i))
                    sum.of[i] += typename Kept::Operand(items[part * Kept::per_part + i]);
            sums.at(tile * Kept::parts + part) = sum;
        }
    }
};

template <class G, class T, int I, class O>
struct StoreSum {
    using Scratch = None;
    using Kept = Sums<G, T, I, O>;
    using Part = typename Kept::Part;
    using Team = typename G::Team;
    using S = Stored<T, O>;
    static const unsigned fan = 8;

    static COOP_FUNCTION int column_of(int part)
    {
        return (part / Kept::parts * G::threads + G::rank()) * I + part % Kept::parts * Kept::per_part;
    }

    // If so, it sees all that the others wrote before they came.
    static COOP_FUNCTION bool is_last(unsigned *counter, unsigned children)
    {
        unsigned earlier = 0;
        Team::sync();
        if (Team::rank() == 0)
            asm volatile("atom.acq_rel.gpu.global.add.u32 %0, [%1], 1;"
                         : "=r"(earlier)
                         : "l"(__cvta_generic_to_global(counter))
                         : "memory");
        if constexpr (Team::warps == 1)
            Team::sync();
        return Team::any(earlier == children - 1);
    }

    // Into the slot of the first.
    static COOP_FUNCTION void add_children(const Kept &sums, unsigned first, unsigned span, unsigned children,
                                           int length)
    {
#pragma unroll 1
        for (int part = 0; column_of(part) < length; part++) {
            Part each[fan] = {};
            COOP_EACH (child, fan)
                if (child < children)
                    each[child] = sums.in_slot(first + child * span, part);
            COOP_EACH (child, fan - 1)
                COOP_EACH (i, Kept::per_part)
                    each[0].of[i] += each[child + 1].of[i];
            sums.in_slot(first, part) = each[0];
        }
    }

    static COOP_FUNCTION void run(Scratch *, const void *state, void *kept, S *destination, long long length,
                                  long long stride)
    {
        Kept &sums = *(Kept *)kept;
        sums.check();
        if constexpr (!G::prechecked)
            require_between<O>("the row's index, which next_row must take past the last,",
                               ((const RowState *)state)->index, ((const RowState *)state)->rows, ~0ull >> 1);
        enter<Team, O>();
        unsigned team = G::team();
        if constexpr (Kept::method != RowMethod::streamed)
            Kept::each_part([&](int part) {
                if (column_of(part) < length)
                    sums.in_slot(team, part) = sums.at(part);
            });
        for (unsigned span = 1, level = 0; span < G::teams(); span *= fan, level++) {
            team &= -(span * fan);
            unsigned children = min((G::teams() - team + span - 1) / span, fan);
            if (children == 1)
                continue;
            // A node has at least as many teams as its level, so no two nodes share a counter.
            if (!is_last(sums.counters + team + level, children))
                return;
            add_children(sums, team, span, children, length);
        }
#pragma unroll 1
        for (int part = 0; column_of(part) < length; part++) {
            Part total = sums.in_slot(0, part);
            COOP_EACH (i, Kept::per_part)
                if (int column = column_of(part) + i; column < length)
                    destination[column * stride] = own::convert<S>(T(total.of[i]));
        }
    }
};

} // namespace coop::row
