// A load only asks memory for the row, so that several overlap. Each pass then reads it a tile at a time, and
// converts as it does.
#pragma once

#include "coop/row/vector.cuh"

namespace coop::row
{

// A streamed row is gone once a pass has stored over it.
template <class G>
constexpr bool guards_sources = G::method == RowMethod::streamed && !G::prechecked;

// What a coop_held has. row_layout.c repeats its size.
template <class G, class S, int I, class O>
struct Held {
    using Items = Packed<S, I>;
    // A row that all share stays in the caches, so keeping it would only leave room for fewer rows.
    static const RowMethod method = O::common && !G::keeps_common ? RowMethod::streamed : G::method;
    static const int mark = 2 * O::stored_dtype + O::common;

    InMemory<G, S, I> memory;
    unsigned stage;     // this thread's first vector in shared memory
    int load, call, as; // which load made it, on which of its calls, and its `mark`
    Items tiles[G::method == RowMethod::held ? G::fixed_tiles : 1];

    COOP_FUNCTION unsigned staged_address(int tile) const
    {
        return stage + tile * G::Team::size * Items::bytes;
    }

    COOP_FUNCTION void *staged(int tile) const
    {
        void *vector = __cvta_shared_to_generic(staged_address(tile));
        __builtin_assume(__isShared(vector));
        return vector;
    }
};

template <class Rows, class T, int, class O>
struct Load {
    using Scratch = None;
    using S = Stored<T, O>;
    using G = ElementsOf<Rows, S>;
    using Kept = Held<G, S, G::items, O>;
    using Items = typename Kept::Items;

    static COOP_FUNCTION void start_copy(const Kept &held, int tile, const S *from)
    {
        constexpr int width = Items::width;
        if constexpr (architecture < 80 || width < 4) {
            Items::read(from).write(held.staged(tile));
        } else {
            COOP_EACH (i, Items::bytes / width) {
                unsigned to = held.staged_address(tile) + i * width;
                auto source = __cvta_generic_to_global(from) + i * width;
                if constexpr (width == 16)
                    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(to), "l"(source) : "memory");
                else
                    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;"
                                 :
                                 : "r"(to), "l"(source), "n"(width)
                                 : "memory");
            }
        }
    }

    // The whole vectors go first, so that they are under way while the row's two ends are waited for.
    static COOP_FUNCTION void stage(const RowState &row, const Kept &held)
    {
        bool is_in_step = held.memory.is_in_step(row);
#pragma unroll(architecture < 80 ? 4 : 2)
        for (int tile = 0; is_in_step && tile < row.tiles; tile++)
            if (RowMask<G> mask(row, tile); mask.all())
                start_copy(held, tile, held.memory.at(mask.first));
        if constexpr (architecture >= 80)
            asm volatile("cp.async.commit_group;" ::: "memory");
        if constexpr (G::ragged) {
            int step = is_in_step ? max(row.tiles - 1, 1) : 1;
#pragma unroll 1
            for (int tile = 0; tile < row.tiles; tile += step)
                if (RowMask<G> mask(row, tile); mask.any() && !(is_in_step && mask.all()))
                    held.memory.read(row, mask).write(held.staged(tile));
        }
    }

    // A team that takes row after row would wait for each. The next is taken to lie as far from this one as the
    // last did, and a wrong guess costs only time.
    static COOP_FUNCTION void fetch_next_row(RowState &row, const Kept &held)
    {
        const char *last = (const char *)row.sources[O::load], *start = (const char *)held.memory.start;
        row.sources[O::load] = start;
        if (!last || row.index + G::teams() >= row.rows)
            return;
        constexpr int step = 64 / sizeof(S);
        auto next = __cvta_generic_to_global(start) + (start - last);
#pragma unroll 1
        for (int column = G::rank() * step; column < G::length(row); column += G::threads * step)
            asm volatile("prefetch.global.L2 [%0];" : : "l"(next + column * sizeof(S)));
    }

    static COOP_FUNCTION void run(Scratch *, void *state, const S *source, void *kept, long long stride)
    {
        RowState &row = *(RowState *)state;
        Kept &held = *(Kept *)kept;
        held.memory = {(S *)source, stride};
        held.memory.template check<O>(row);
        if constexpr (!G::prechecked) {
            held.load = O::load;
            held.call = ++row.loads[O::load];
            held.as = Kept::mark;
        }
        if constexpr (Kept::method == RowMethod::held) {
            COOP_EACH (tile, G::fixed_tiles)
                held.tiles[tile] = held.memory.read(row, {row, tile});
        } else if constexpr (Kept::method == RowMethod::staged) {
            held.stage =
                G::shared(O::stage + G::Team::index() * O::stage_pitch + G::Team::rank() * Items::bytes);
            stage(row, held);
        } else if constexpr (guards_sources<G>) {
            row.sources[O::load] = source;
            row.ends_lost[O::load] = 0;
        }
        if constexpr (G::sums > 0 && G::method != RowMethod::streamed && !O::common)
            fetch_next_row(row, held);
        if constexpr (O::load == G::loads - 1)
            G::meet_cluster(row);
    }
};

template <class Rows, class T, int, class O>
struct Read {
    using Scratch = None;
    using G = ElementsOf<Rows, Stored<T, O>>;
    using Kept = Held<G, Stored<T, O>, G::items, O>;
    using Items = typename Kept::Items;

    // A pass has one tile's loads under way at a time, which would not keep memory busy. Any further ahead,
    // and the whole GPU's would overflow the cache.
    static COOP_FUNCTION void fetch_ahead(const RowState &row, const Kept &held, int tile)
    {
        int column = G::first(row, tile + (O::reverse ? -1 : 1));
        auto address = __cvta_generic_to_global(held.memory.at(column));
        if (unsigned(column) < G::length(row) && O::common)
            asm volatile("prefetch.global.L1 [%0];" : : "l"(address));
        else if (unsigned(column) < G::length(row))
            asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
    }

    static COOP_FUNCTION void run(Scratch *, const void *state, const void *kept, int tile, T *items)
    {
        const RowState &row = *(const RowState *)state;
        const Kept &held = *(const Kept *)kept;
        // Both are decided when the kernel is linked. They hold for every method, so that none hides a mistake.
        if constexpr (!G::prechecked) {
            require_between<O>("whether its load has other options", held.as != Kept::mark, 0, 0);
            require_between<O>("the later calls of its load", row.loads[held.load] - held.call, 0, 0);
        }
        if constexpr (guards_sources<G>)
            require_between<O>("whether a store has replaced the row", row.ends_lost[held.load] == 3, 0, 0);
        RowMask<G> mask(row, tile);
        Items packed{};
        if constexpr (Kept::method == RowMethod::held) {
            packed = held.tiles[tile];
        } else if constexpr (Kept::method == RowMethod::staged) {
            await_staging<G>();
            if (mask.any())
                packed = Items::read(held.staged(tile));
        } else {
            if constexpr (G::method != RowMethod::held)
                fetch_ahead(row, held, tile);
            packed = held.memory.read(row, mask);
        }
        packed.unpack(items);
    }
};

template <class Rows, class T, int, class O>
struct Store {
    using Scratch = None;
    using S = Stored<T, O>;
    using G = ElementsOf<Rows, S>;
    using Items = Packed<S, G::items>;

    // The other half of an odd row's last byte is not the row's.
    static COOP_FUNCTION void keep_last_half(InMemory<G, S, G::items> memory, int first, int last, Items &items)
    {
        Items kept{};
        COOP_EACH (i, G::items) {
            S pair = first + i == last ? *memory.at(last) : items.get(i);
            pair.take_first(items.get(i));
            kept.put(i, pair);
        }
        items = kept;
    }

    static COOP_FUNCTION void run(Scratch *, void *state, S *destination, int tile, const T *items,
                                  long long stride)
    {
        RowState &row = *(RowState *)state;
        InMemory<G, S, G::items> memory{destination, stride};
        if constexpr (guards_sources<G>)
            COOP_EACH (load, G::loads)
                if (row.sources[load] == destination && row.length)
                    row.ends_lost[load] |= (tile == 0) | 2 * (tile == G::tiles(row) - 1);
        memory.template check<O>(row);
        await_staging<G>(); // one of those may be reading this very memory
        Items packed = Items::pack(items);
        if constexpr (G::in_pairs && !G::aligned)
            if (Rows::length(row) % 2)
                keep_last_half(memory, G::first(row, tile), G::length(row) - 1, packed);
        memory.write(row, {row, tile}, packed);
    }
};

} // namespace coop::row
