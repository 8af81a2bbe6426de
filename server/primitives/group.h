/* The kinds of group. A new kind is a name in EACH_GROUP, its row in group.c and its device type; the build
 * fails until the row is whole. All other code asks what a kind can do. */
#pragma once

#include "proto/bytes.h"
#include "proto/problem.h"

#define EACH_GROUP(X)                                                                                        \
    X(BLOCK, block) X(WARP, warp) X(THREAD, thread) X(WARPS, warps) X(CLUSTER, cluster) X(ROW, row)

#define GROUP_CONSTANT(NAME, name) GROUP_##NAME,
typedef enum Group { EACH_GROUP(GROUP_CONSTANT) GROUP_COUNT } Group;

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

typedef struct Primitive Primitive;
typedef struct Shape Shape;

typedef struct GroupKind {
    const char *noun; /* for messages, after "a" */
    Ability abilities;
    unsigned capability; /* of the oldest GPU that has it */
    const char *header;  /* that defines its device type, below device/ */
    void (*print_type)(const Shape *shape, CoopBytes *text);
    unsigned (*threads)(const Shape *shape);
    /* Whether the block can be made of such groups. Refuses with primitive_refuse. */
    bool (*check)(const Primitive *primitive, CoopProblem *problem);
    /* Whether two such groups can serve one kernel. Refuses the later. */
    bool (*check_pair)(const Primitive *earlier, const Primitive *later, CoopProblem *problem);
} GroupKind;

extern const char *const group_names[];
extern const GroupKind *const group_kinds[GROUP_COUNT];

static inline bool group_can(Group group, Ability needs)
{
    return (group_kinds[group]->abilities & needs) == needs;
}

/* The same, for the needs of a whole family. */
static inline bool group_serves(Group group, Ability needs)
{
    return group_can(group, needs) && group_can(group, IS_A_ROW) == !!(needs & IS_A_ROW);
}
