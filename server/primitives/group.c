/* One row for each kind of group. Rows name no member, so that the compiler objects to one that lacks any. */
#include "server/primitives/primitive.h"

#include <string.h>

#pragma GCC diagnostic error "-Wmissing-field-initializers"

static bool any_block(const Primitive *primitive, CoopProblem *problem)
{
    (void)primitive, (void)problem;
    return true;
}

static bool any_pair(const Primitive *earlier, const Primitive *later, CoopProblem *problem)
{
    (void)earlier, (void)later, (void)problem;
    return true;
}

static void print_block(const Shape *shape, CoopBytes *text)
{
    (void)shape;
    coop_bytes_puts(text, "coop_block");
}

static const GroupKind block_kind = {"block",     SHARES_TILE | IS_THE_BLOCK | KNOWN_TO_CUB,
                                     0,           "groups.cuh",
                                     print_block, shape_block_threads,
                                     any_block,   any_pair};

static void print_warp(const Shape *shape, CoopBytes *text)
{
    coop_bytes_printf(text, "coop::%s<coop_block, %u>", shape_leaves_over(shape) ? "Lanes" : "Warp",
                      shape->warp_width);
}

static unsigned warp_threads(const Shape *shape)
{
    return shape->warp_width;
}

static bool check_whole_warps(const Primitive *primitive, CoopProblem *problem)
{
    unsigned threads = shape_block_threads(&primitive->shape);
    if (threads % WARP_THREADS == 0)
        return true;
    return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "block_dim",
                            "warp groups need a multiple of 32 threads, got %u", threads);
}

static bool check_warp(const Primitive *primitive, CoopProblem *problem)
{
    const Shape *shape = &primitive->shape;
    if (!check_whole_warps(primitive, problem))
        return false;
    if (!shape_leaves_over(shape) || (!shape->exhaustive && primitive->family->takes_any_width))
        return true;
    return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "warp_width",
                            "must be 1, 2, 4, 8, 16 or 32, got %u; only a reduce with \"exhaustive\": false "
                            "takes another",
                            shape->warp_width);
}

static const GroupKind warp_kind = {
    "warp",  SHARES_TILE | IN_ONE_WARP | KNOWN_TO_CUB, 0, "groups.cuh", print_warp, warp_threads, check_warp,
    any_pair};

static void print_thread(const Shape *shape, CoopBytes *text)
{
    (void)shape;
    coop_bytes_puts(text, "coop::Thread<coop_block>");
}

static unsigned one_thread(const Shape *shape)
{
    (void)shape;
    return 1;
}

static const GroupKind thread_kind = {
    "thread", IN_ONE_WARP | IN_ONE_BLOCK | KNOWN_TO_CUB, 0, "groups.cuh", print_thread, one_thread, any_block,
    any_pair};

static void print_warps(const Shape *shape, CoopBytes *text)
{
    coop_bytes_printf(text, "coop::Warps<coop_block, %u, %u>", shape->warps_per_group, shape->first_barrier);
}

static unsigned warps_threads(const Shape *shape)
{
    return shape->warps_per_group * WARP_THREADS;
}

static unsigned last_barrier(const Shape *shape)
{
    return shape->first_barrier + shape_instances(shape) - 1;
}

static bool check_warps(const Primitive *primitive, CoopProblem *problem)
{
    const Shape *shape = &primitive->shape;
    if (shape->exhaustive && !check_whole_warps(primitive, problem))
        return false;
    if (shape_instances(shape) == 0 || (shape->exhaustive && shape_leaves_over(shape)))
        return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "warps_per_group",
                                "must divide the block's %u warps, got %u%s",
                                shape_block_threads(shape) / WARP_THREADS, shape->warps_per_group,
                                shape_instances(shape) ? "; with \"exhaustive\": false the rest are left over"
                                                       : "");
    if (shape_instances(shape) > LAST_BARRIER)
        return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "warps_per_group",
                                "makes %u groups, but a block has named barriers for only %d; use larger "
                                "groups, or \"group\": \"warp\"",
                                shape_instances(shape), LAST_BARRIER);
    if (last_barrier(shape) > LAST_BARRIER)
        return primitive_refuse(
            primitive, problem, COOP_CODE_INVALID_VALUE, "first_barrier",
            "%u groups would take the barriers %u to %u, and the last is %d; use at most %u",
            shape_instances(shape), shape->first_barrier, last_barrier(shape), LAST_BARRIER,
            LAST_BARRIER + 1 - shape_instances(shape));
    return true;
}

/* Siblings need not call together, so one barrier may only ever stand for one set of threads. */
static bool check_barriers(const Primitive *earlier, const Primitive *later, CoopProblem *problem)
{
    const Shape *a = &earlier->shape;
    const Shape *b = &later->shape;
    if (a->warps_per_group == b->warps_per_group && a->first_barrier == b->first_barrier)
        return true;
    if (b->first_barrier > last_barrier(a) || a->first_barrier > last_barrier(b))
        return true;
    /* No default of the bundle's can mend this, so the field at fault is the primitive's own. */
    return coop_fail_field(problem, COOP_CODE_INVALID_VALUE, later->pointer, "first_barrier",
                           "the barriers %u to %u overlap %u to %u, which other groups take at %s; give each "
                           "shape of group its own",
                           b->first_barrier, last_barrier(b), a->first_barrier, last_barrier(a),
                           earlier->pointer);
}

static const GroupKind warps_kind = {"group of warps", SHARES_TILE,   0,           "own/warps.cuh",
                                     print_warps,      warps_threads, check_warps, check_barriers};

static void print_cluster(const Shape *shape, CoopBytes *text)
{
    coop_bytes_printf(text, "coop::Cluster<coop_block, %u, %u, %u>", shape->cluster_dim[0],
                      shape->cluster_dim[1], shape->cluster_dim[2]);
}

static unsigned cluster_threads(const Shape *shape)
{
    return shape->cluster_dim[0] * shape->cluster_dim[1] * shape->cluster_dim[2] * shape_block_threads(shape);
}

static bool check_cluster_dims(const Primitive *earlier, const Primitive *later, CoopProblem *problem)
{
    const unsigned *a = earlier->shape.cluster_dim;
    const unsigned *b = later->shape.cluster_dim;
    if (memcmp(a, b, sizeof later->shape.cluster_dim) == 0)
        return true;
    return primitive_refuse(later, problem, COOP_CODE_INVALID_VALUE, "cluster_dim",
                            "a bundle serves one kernel, so it has one cluster_dim; got [%u, %u, %u] after "
                            "[%u, %u, %u]",
                            b[0], b[1], b[2], a[0], a[1], a[2]);
}

static const GroupKind cluster_kind = {"cluster",     HAS_BARRIER,     90,        "own/cluster.cuh",
                                       print_cluster, cluster_threads, any_block, check_cluster_dims};

static void print_row(const Shape *shape, CoopBytes *text)
{
    (void)shape;
    coop_bytes_puts(text, "coop_rows");
}

static bool check_same_row(const Primitive *earlier, const Primitive *later, CoopProblem *problem)
{
    const char *field = row_shape_difference(&earlier->shape.row, &later->shape.row);
    if (!field && earlier->shape.aligned == later->shape.aligned)
        return true;
    return primitive_refuse(later, problem, COOP_CODE_INVALID_VALUE, field ? field : "aligned",
                            "differs from that at %s, but a kernel's rows have one layout; give it once, at "
                            "the top level",
                            earlier->pointer);
}

static const GroupKind row_kind = {"row",     IS_A_ROW,      0, "row/row.cuh", print_row, shape_block_threads,
                                   any_block, check_same_row};

#define NAME_OF(NAME, name) #name,
#define ROW_OF(NAME, name) &name##_kind,

const char *const group_names[] = {EACH_GROUP(NAME_OF) NULL};
const GroupKind *const group_kinds[GROUP_COUNT] = {EACH_GROUP(ROW_OF)};
