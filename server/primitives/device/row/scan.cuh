// Each tile is scanned by all of the row's threads, behind the total of the tiles before it.
#pragma once

#include "coop/own/scanner.cuh"
#include "coop/row/join.cuh"

namespace coop::row
{

template <class G, class T, int I, class O, bool Inclusive>
struct Scan {
    using Op = typename O::operator_t;
    using P = Padded<Op, O::with_heads>;
    using Item = typename P::Item;
    using Operand = typename P::Operand;
    using Outer = typename P::Outer;
    using Local = own::Scanner<typename G::Team, Outer, join_method<G>, O::reverse>;
    using Scratch = JoinScratch<G, Local, Operand>;

    static const bool has_flags = !has_identity<Op> && !O::with_heads; // which only tell items from padding

    // Those cost more than most operators, so a whole vector goes without. In a short row that is not aligned
    // each warp would take both ways.
    template <class Body>
    static COOP_FUNCTION void with_mask(RowMask<G> mask, Body body)
    {
        if (has_flags && (!G::ragged || G::threads > 32) && mask.all())
            return body(true);
        body(false);
    }

    // What comes before this thread in the tile.
    static COOP_FUNCTION Operand join(Scratch *scratch, RowState &row, Operand mine, Operand &total, Outer op)
    {
        if constexpr (shares_a_warp<G>) {
            if (__activemask() == ~0u) {
                using Lanes = own::Scanner<InStep<typename G::Team>, Outer, join_method<G>, O::reverse>;
                Operand before = Lanes{op}.template scan<false, true>(nullptr, mine, total);
                return has_identity<Outer> || Lanes::turn() > 0 ? before : P::nothing();
            }
        }
        enter<typename G::Team, O>();
        G::meet_cluster(row);
        unsigned turn = G::take_turn(row);
        auto &half = scratch->halves[turn % 2];
        Operand before = Local{op}.template scan<false, true>(&half.local, mine, total);
        before = has_identity<Outer> || Local::turn() > 0 ? before : P::nothing();
        if constexpr (G::blocks > 1) {
            Operand totals[G::blocks], earlier = P::nothing();
            Scratch::gather(half, turn, total, totals);
            total = P::nothing();
            COOP_EACH (i, G::blocks) {
                int block = O::reverse ? G::blocks - 1 - i : i;
                earlier = block == G::block() ? total : earlier;
                total = apply(total, totals[block], op);
            }
            before = apply(earlier, before, op);
        }
        return before;
    }

    static COOP_FUNCTION void run(Scratch *scratch, void *row_state, int tile, const T *items, void *partial,
                                  T *results, const T *initial_value, const int *heads, void *state)
    {
        RowState &row = *(RowState *)row_state;
        RowMask<G> mask(row, tile);
        Outer op = P::make(state);
        // An exclusive sum begins with +0, and not with the -0 that pads it.
        Operand initial = P::wrap({}, !Inclusive && same<typename Op::Functor, Plus>);
        Operand through[I], total, &kept = *(Operand *)partial;
        if constexpr (O::with_initial_value)
            initial = P::wrap(Item(*initial_value), true);
        with_mask(mask, [&](bool are_all) {
            COOP_EACH (turn, I) {
                int i = O::reverse ? I - 1 - turn : turn;
                through[turn] = P::wrap(Item(items[i]), are_all || mask.has(i));
                if constexpr (O::with_heads)
                    if (mask.has(i) && heads[i])
                        through[turn] = {apply(initial, through[turn], op).value, Operand::head};
                if (turn > 0)
                    through[turn] = apply(through[turn - 1], through[turn], op);
            }
        });
        Operand carried = RowPass<G, O::reverse>(row, tile).begins ? initial : kept;
        Operand before = apply(carried, join(scratch, row, through[I - 1], total, op), op);
        kept = apply(carried, total, op);
        with_mask(mask, [&](bool are_all) {
            COOP_EACH (turn, I) {
                int i = O::reverse ? I - 1 - turn : turn, last = Inclusive ? turn : turn - 1;
                Operand mine = through[last < 0 ? 0 : last];
                if constexpr (has_flags)
                    mine.state = are_all ? Operand::present : mine.state;
                Operand result = last < 0 ? before : apply(before, mine, op);
                if constexpr (O::with_heads && !Inclusive)
                    result = heads[i] ? initial : result;
                results[i] = T(P::unwrap(result));
            }
        });
    }
};

template <class G, class T, int I, class O>
using InclusiveScan = Scan<G, T, I, O, true>;

template <class G, class T, int I, class O>
using ExclusiveScan = Scan<G, T, I, O, false>;

} // namespace coop::row
