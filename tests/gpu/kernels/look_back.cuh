// A block to each tile. suite/look_back.c defines SIZE, ALIGN, SEEDED and the two primitives.

struct alignas(ALIGN) Item {
    unsigned char bytes[SIZE];
};

// The item after the last tile's is the initial value.
extern "C" __global__ void kernel(void *state, const Item *aggregates, Item *prefixes)
{
    long long tile;
    primitive_1(state, &tile);
    // Some tiles are late, so that others have far to look.
    if (tile % 997 == 5)
        __nanosleep(20000);
    Item aggregate = aggregates[tile], initial = aggregates[gridDim.x], prefix;
#if SEEDED
    primitive_0(state, tile, Pointer{&aggregate}, Pointer{&prefix}, Pointer{&initial});
#else
    primitive_0(state, tile, Pointer{&aggregate}, Pointer{&prefix});
#endif
    if (thread_rank() == tile % (blockDim.x * blockDim.y * blockDim.z))
        prefixes[tile] = prefix;
}
