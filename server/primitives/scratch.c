/* How much shared memory a plan's functions need, once the compiler has given their sizes. */
#include "server/primitives/plan.h"

#include <inttypes.h>
#include <string.h>

enum { REGION_ALIGN = 16 }; /* as in coop::Region */

uint64_t align_up(uint64_t size, uint64_t align)
{
    return (size + align - 1) / align * align;
}

void footprint_overlay(Footprint *footprint, Footprint other)
{
    footprint->align = other.align > footprint->align ? other.align : footprint->align;
    footprint->size = other.size > footprint->size ? other.size : footprint->size;
}

static uint64_t region_bytes(const Plan *plan, size_t region)
{
    Footprint slice = {0, 1};
    for (size_t i = 0; i < plan->bundle->count; i++)
        if (plan->functions[i].region == (int)region)
            footprint_overlay(&slice, plan->functions[i].scratch);
    return align_up(align_up(slice.size, slice.align) * shape_instances(plan->regions[region]), REGION_ALIGN);
}

uint64_t plan_shared_bytes(const Plan *plan)
{
    uint64_t total = 0;
    for (size_t region = 0; region < plan->region_count; region++)
        total += region_bytes(plan, region);
    return total;
}

static const Function *largest_in_region(const Plan *plan, size_t region)
{
    const Function *largest = NULL;
    for (const Function *each = plan->functions; each < plan->functions + plan->bundle->count; each++)
        if (each->region == (int)region && (!largest || each->scratch.size > largest->scratch.size))
            largest = each;
    return largest;
}

static bool refuse_scratch(const Plan *plan, CoopProblem *problem)
{
    AUTO_BYTES CoopBytes sizes = {0};
    size_t worst = 0;
    for (size_t region = 0; region < plan->region_count; region++) {
        const Function *largest = largest_in_region(plan, region);
        const Shape *shape = plan->regions[region];
        coop_bytes_printf(&sizes, "%s%s needs %" PRIu64, region ? ", " : "", largest->primitive->family->op,
                          largest->scratch.size);
        if (shape_instances(shape) > 1)
            coop_bytes_printf(&sizes, " for each of %u %s of %u", shape_instances(shape),
                              group_can(shape->group, IN_ONE_WARP) ? "warps" : "groups",
                              shape_group_threads(shape));
        worst = region_bytes(plan, region) > region_bytes(plan, worst) ? region : worst;
    }
    return primitive_refuse(
        largest_in_region(plan, worst)->primitive, problem, COOP_CODE_SCRATCH_TOO_LARGE, "storage",
        "internal scratch comes to %" PRIu64 " bytes (%s), over the %d of static shared "
        "memory; use fewer items, or on a block group \"storage\": \"caller\", which may be "
        "dynamic shared memory",
        plan_shared_bytes(plan), coop_bytes_text(&sizes), BUNDLE_MAX_STATIC_SCRATCH);
}

/* The Itanium ABI spells an unsigned template argument Lj123E. */
static bool read_number(const char **cursor, uint64_t *number)
{
    const char *start = strstr(*cursor, "Lj");
    if (!start)
        return false;
    char *end = NULL;
    *number = strtoull(start + 2, &end, 10);
    *cursor = end;
    return *end == 'E' && *number > 0;
}

bool plan_set_layout(Plan *plan, const char *lowered_name, CoopProblem *problem)
{
    const char *cursor = lowered_name;
    for (size_t i = 0; i < plan->bundle->count; i++) {
        Function *function = &plan->functions[i];
        if (function->definition != i)
            function->scratch = plan->functions[function->definition].scratch;
        else if (primitive_uses_scratch(function->primitive) &&
                 !(read_number(&cursor, &function->scratch.size) &&
                   read_number(&cursor, &function->scratch.align)))
            return coop_fail(problem, COOP_CODE_INTERNAL, "the compiler gave no scratch size for %s",
                             function->symbol.text);
    }
    plan->has_layout = true;
    return plan_shared_bytes(plan) <= BUNDLE_MAX_STATIC_SCRATCH || refuse_scratch(plan, problem);
}
