#include "server/primitives/group.h"

#include <stddef.h>

const char *const group_names[] = {"block", "warp", "thread", "warps", "cluster", "row", NULL};

const GroupKind group_kinds[] = {
    [GROUP_BLOCK] = {"block", SHARES_TILE | IS_THE_BLOCK | KNOWN_TO_CUB, 0, "groups.cuh"},
    [GROUP_WARP] = {"warp", SHARES_TILE | IN_ONE_WARP | KNOWN_TO_CUB, 0, "groups.cuh"},
    [GROUP_THREAD] = {"thread", IN_ONE_WARP | IN_ONE_BLOCK, 0, "groups.cuh"},
    [GROUP_WARPS] = {"group of warps", SHARES_TILE, 0, "own/warps.cuh"},
    [GROUP_CLUSTER] = {"cluster", HAS_BARRIER, 90, "own/cluster.cuh"},
    [GROUP_ROW] = {"row", IS_A_ROW, 0, "row/row.cuh"},
};

_Static_assert(sizeof group_kinds / sizeof *group_kinds == GROUP_COUNT, "a kind of group has no row");
_Static_assert(sizeof group_names / sizeof *group_names == GROUP_COUNT + 1, "a kind of group has no name");
