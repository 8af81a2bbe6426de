/* Gives each primitive its code, its symbol and its region of scratch. */
#include "server/primitives/plan.h"

#include "server/primitives/row_work.h"

#include <stdio.h>
#include <string.h>

/* Two bundles that hold the same default symbol link as one, so it covers all that the body depends on. */
static Symbol default_symbol(const Plan *plan, const Member *member, const PlanTarget *target, Method method)
{
    const Bundle *bundle = plan->bundle;
    const Shape *shape = &member->primitive.shape;
    CoopHasher hasher = coop_hasher_start("coop symbol");
    /* A row's layout follows from the whole bundle, and some of its members have memory of their own. */
    if (bundle->has_rows)
        coop_hasher_bytes(&hasher, plan->digest.bytes, COOP_DIGEST_SIZE);
    if (row_has_own_memory(&member->primitive))
        coop_hasher_number(&hasher, member - bundle->members);
    coop_hasher_bytes(&hasher, member->digest.bytes, COOP_DIGEST_SIZE);
    coop_hasher_text(&hasher, abi_names[bundle->abi]);
    coop_hasher_text(&hasher, target->arch);
    coop_hasher_bytes(&hasher, target->environments[method.implementation].bytes, COOP_DIGEST_SIZE);
    CoopDigest digest = coop_hasher_finish(&hasher);

    Symbol symbol;
    snprintf(symbol.text, sizeof symbol.text, "coop_%s_%s_%s_%ux%u_%.16s", group_names[shape->group],
             member->primitive.family->op, shape->dtype.name, shape_group_threads(shape),
             shape->items_per_thread, coop_digest_hex(&digest).text);
    return symbol;
}

/* Groups of different shapes have different barriers, so nothing would keep them apart in one region. Nor
 * would anything keep apart a row's primitives, which end with none. */
static int claim_region(Plan *plan, const Shape *shape)
{
    size_t region = shape->group == GROUP_ROW ? plan->region_count : 0;
    while (region < plan->region_count &&
           (plan->regions[region]->group != shape->group ||
            shape_group_threads(plan->regions[region]) != shape_group_threads(shape)))
        region++;
    if (region == plan->region_count)
        plan->regions[plan->region_count++] = shape;
    return (int)region;
}

static bool plan_function(Plan *plan, size_t index, const PlanTarget *target)
{
    const Member *member = &plan->bundle->members[index];
    const Primitive *primitive = plan->placed ? &plan->placed[index] : &member->primitive;
    Function *function = &plan->functions[index];
    function->primitive = primitive;
    function->method = method_choose(plan->bundle, primitive, target);
    function->symbol = primitive->symbol.text[0] ? primitive->symbol
                                                 : default_symbol(plan, member, target, function->method);
    if (target->symbols)
        snprintf(function->symbol.text, sizeof function->symbol.text, "%s", target->symbols[index]);
    while (strcmp(plan->functions[function->definition].symbol.text, function->symbol.text) != 0)
        function->definition++;
    bool internal = primitive_uses_scratch(primitive) && !primitive->caller_storage;
    function->region = function->definition != index ? plan->functions[function->definition].region
                       : internal                    ? claim_region(plan, &primitive->shape)
                                                     : -1;
    function->scratch = (Footprint){0, 1};
    function->declaration = source_declaration(function, plan->bundle->abi);
    return function->declaration != NULL;
}

static const Primitive *first_on_cub(const Bundle *bundle, const PlanTarget *target)
{
    for (const Member *member = bundle->members; member < bundle->members + bundle->count; member++)
        if (method_choose(bundle, &member->primitive, target).implementation == IMPLEMENTATION_CUB)
            return &member->primitive;
    return NULL;
}

ImplementationKind bundle_implementation(const Bundle *bundle, const PlanTarget *target)
{
    return first_on_cub(bundle, target) ? IMPLEMENTATION_CUB : IMPLEMENTATION_OWN;
}

static void refuse_cub(const Primitive *primitive, const PlanTarget *target, CoopProblem *problem)
{
    const char *field = primitive->shape.wants_cub ? "implementation" : "algorithm";
    primitive_refuse(primitive, problem, target->cub_refusal, field, "this makes %s CUB's, but %s",
                     primitive->family->op, target->cub_absence);
}

/* A link takes each word for a variable, and its time grows faster than their number. */
static bool check_words(const Primitive *primitive, CoopProblem *problem)
{
    enum { MOST_WORDS = 1024 };
    for (const Param *const *param = primitive->family->params; *param; param++) {
        const Extent *extent = (*param)->extent;
        if (!extent || !extent->field || !primitive_takes(primitive, *param))
            continue;
        Dtype dtype = primitive_param_dtype(primitive, *param);
        unsigned count = primitive_count(primitive, extent);
        if (count * (dtype.size / dtype.align) > MOST_WORDS)
            return primitive_refuse(
                primitive, problem, COOP_CODE_LIMIT_EXCEEDED, extent->field,
                "a thread's %s may take %d times their alignment, which is %u of %u bytes "
                "aligned to %u, got %u; use fewer, or a larger alignment",
                (*param)->name, MOST_WORDS, MOST_WORDS / (dtype.size / dtype.align), dtype.size, dtype.align,
                count);
    }
    return true;
}

static bool check_target(const Bundle *bundle, const PlanTarget *target, CoopProblem *problem)
{
    for (const Member *member = bundle->members; member < bundle->members + bundle->count; member++) {
        const GroupKind *kind = &group_kinds[member->primitive.shape.group];
        if (target->capability < kind->capability)
            return primitive_refuse(&member->primitive, problem, COOP_CODE_INVALID_VALUE, "group",
                                    "a %s needs sm_%u or later, got %s", kind->noun, kind->capability,
                                    target->arch);
        /* With symbols it is compiled already. */
        if (!target->symbols && !check_words(&member->primitive, problem))
            return false;
    }
    return true;
}

static bool place_rows(Plan *plan, CoopProblem *problem)
{
    const Bundle *bundle = plan->bundle;
    if (!row_layout_choose(bundle, plan->capability, &plan->row, problem))
        return false;
    if (!(plan->placed = calloc(bundle->count, sizeof(Primitive))))
        return coop_fail_memory(problem);
    for (size_t i = 0; i < bundle->count; i++) {
        plan->placed[i] = bundle->members[i].primitive;
        Shape *shape = &plan->placed[i].shape;
        shape->block_dim[0] = plan->row.block_threads;
        if (shape->group == GROUP_ROW)
            shape->items_per_thread = plan->row.items;
    }
    return true;
}

static CoopDigest plan_digest(const Plan *plan, const PlanTarget *target)
{
    CoopHasher hasher = coop_hasher_start("coop plan");
    bundle_hash(plan->bundle, &hasher);
    coop_hasher_text(&hasher, target->arch);
    coop_hasher_bytes(&hasher, target->environments[plan->implementation].bytes, COOP_DIGEST_SIZE);
    return coop_hasher_finish(&hasher);
}

Plan *plan_new(const Bundle *bundle, const PlanTarget *target, CoopProblem *problem)
{
    if (!check_target(bundle, target, problem))
        return NULL;
    const Primitive *on_cub = first_on_cub(bundle, target);
    if (on_cub && target->cub_absence) {
        refuse_cub(on_cub, target, problem);
        return NULL;
    }
    Plan *plan = calloc(1, sizeof *plan + bundle->count * sizeof(Function));
    if (!plan) {
        coop_fail_memory(problem);
        return NULL;
    }
    plan->bundle = bundle;
    plan->capability = target->capability;
    plan->implementation = on_cub ? IMPLEMENTATION_CUB : IMPLEMENTATION_OWN;
    plan->digest = plan_digest(plan, target);
    if (bundle->has_rows && !place_rows(plan, problem)) {
        plan_free(plan);
        return NULL;
    }
    size_t planned = 0;
    while (planned < bundle->count && plan_function(plan, planned, target))
        planned++;
    if (planned == bundle->count) {
        plan->header = source_declarations(plan, false);
        plan->source = source_unit(plan);
    }
    if (plan->header && plan->source)
        return plan;
    plan_free(plan);
    coop_fail_memory(problem);
    return NULL;
}

void plan_free(Plan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; i < plan->bundle->count; i++)
        free(plan->functions[i].declaration);
    free(plan->placed);
    free(plan->header);
    free(plan->source);
    free(plan);
}

ImplementationKind plan_implementation(const Plan *plan)
{
    return plan->implementation;
}

unsigned plan_max_registers(const Plan *plan)
{
    return block_max_registers(plan->placed ? plan->row.block_threads * most(plan->row.resident, 1)
                                            : plan->bundle->block_threads);
}

const char *plan_header(const Plan *plan)
{
    return plan->header;
}

const char *plan_source(const Plan *plan)
{
    return plan->source;
}
