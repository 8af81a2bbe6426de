/* Whether a block can be made of a primitive's groups, and whether two primitives' groups can serve one
 * kernel. */
#include "server/primitives/primitive.h"

#include <string.h>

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

bool group_check(const Primitive *primitive, CoopProblem *problem)
{
    switch (primitive->shape.group) {
    case GROUP_WARP:
        return check_warp(primitive, problem);
    case GROUP_WARPS:
        return check_warps(primitive, problem);
    case GROUP_BLOCK:
    case GROUP_THREAD:
    case GROUP_CLUSTER:
    case GROUP_ROW:
        break;
    }
    return true;
}

bool group_check_pair(const Primitive *earlier, const Primitive *later, CoopProblem *problem)
{
    switch (later->shape.group) {
    case GROUP_WARPS:
        return check_barriers(earlier, later, problem);
    case GROUP_CLUSTER:
        return check_cluster_dims(earlier, later, problem);
    case GROUP_ROW:
        return check_same_row(earlier, later, problem);
    case GROUP_BLOCK:
    case GROUP_WARP:
    case GROUP_THREAD:
        break;
    }
    return true;
}
