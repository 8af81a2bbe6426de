/* The kinds of group. A new kind is a constant, its name and row in group.c, and its device type; the build
 * then fails at each switch that lacks it. All other code asks what a kind can do. */
#pragma once

#include <stdbool.h>

#pragma GCC diagnostic error "-Wswitch"

typedef enum Group { GROUP_BLOCK, GROUP_WARP, GROUP_THREAD, GROUP_WARPS, GROUP_CLUSTER, GROUP_ROW } Group;
enum { GROUP_COUNT = GROUP_ROW + 1 };

enum { WARP_THREADS = 32, LAST_BARRIER = 15 };

typedef enum Ability {
    HAS_BARRIER = 1 << 0,  /* its threads can wait for each other, so it can have scratch */
    IN_ONE_WARP = 1 << 1,  /* shuffles reach all of them */
    IN_ONE_BLOCK = 1 << 2, /* one shared memory does */
    IS_THE_BLOCK = 1 << 3,
    KNOWN_TO_CUB = 1 << 4,
    IS_A_ROW = 1 << 5, /* the planner chooses its threads and items, and it has families of its own */

    SHARES_TILE = HAS_BARRIER | IN_ONE_BLOCK,
} Ability;

typedef struct GroupKind {
    const char *noun; /* for messages, after "a" */
    Ability abilities;
    unsigned capability; /* of the oldest GPU that has it */
    const char *header;  /* that defines its device type, below device/ */
} GroupKind;

extern const char *const group_names[];
extern const GroupKind group_kinds[];

static inline bool group_can(Group group, Ability needs)
{
    return (group_kinds[group].abilities & needs) == needs;
}

/* The same, for the needs of a whole family. */
static inline bool group_serves(Group group, Ability needs)
{
    return group_can(group, needs) && group_can(group, IS_A_ROW) == !!(needs & IS_A_ROW);
}
