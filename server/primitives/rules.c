/* Refuses, by name, every combination of fields that would not compile or would give a wrong result. */
#include "server/primitives/primitive.h"

#define REFUSE(name, ...) primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, name, __VA_ARGS__)

static bool kinds_include(DtypeKind kinds, const Dtype *dtype)
{
    return (kinds ? kinds : KINDS_ALL) & dtype->kind;
}

static bool is_only_in_memory(const Dtype *dtype)
{
    return dtype->kind & (KIND_FLOAT8 | KIND_FLOAT4);
}

static bool refuse_as_items(const Primitive *primitive, CoopProblem *problem, const char *field,
                            const Dtype *dtype)
{
    return REFUSE(field, "%s exists only in memory; load or store it with \"memory_dtype\"", dtype->name);
}

static bool check_shape(const Primitive *primitive, CoopProblem *problem)
{
    const Family *family = primitive->family;
    const Shape *shape = &primitive->shape;
    if (!family->is_local && !group_serves(shape->group, family->needs)) {
        AUTO_BYTES CoopBytes groups = {0};
        for (Group group = 0; group_names[group]; group++)
            if (group_serves(group, family->needs))
                coop_bytes_printf(&groups, "%s\"%s\"", groups.size ? " or " : "", group_names[group]);
        return REFUSE("group", "%s does not run on a %s; use %s", family->op, group_kinds[shape->group].noun,
                      coop_bytes_text(&groups));
    }
    if (!group_check(primitive, problem))
        return false;
    if (is_only_in_memory(&shape->dtype) && !(family->dtypes & shape->dtype.kind))
        return refuse_as_items(primitive, problem, "dtype", &shape->dtype);
    if (!kinds_include(family->dtypes, &shape->dtype))
        return REFUSE("dtype", "%s needs %s, got %s", family->op, dtype_kinds_phrase(family->dtypes),
                      shape->dtype.name);
    if (family->max_tile && primitive_tile(primitive) > family->max_tile)
        return REFUSE("items_per_thread", "%s takes at most %u items in a block, got %u x %u", family->op,
                      family->max_tile, shape_group_threads(shape), shape->items_per_thread);
    return true;
}

static bool check_choice(const Primitive *primitive, const Option *option, const Choice *choice,
                         CoopProblem *problem)
{
    const Shape *shape = &primitive->shape;
    if (!group_can(shape->group, choice->needs)) {
        AUTO_BYTES CoopBytes fitting = {0};
        for (const Choice *other = option->choices; other->name; other++)
            if (group_can(shape->group, other->needs))
                coop_bytes_printf(&fitting, "%s%s", fitting.size ? ", " : "", other->name);
        return REFUSE(option->name, "%s does not run on a %s, which takes %s", choice->name,
                      group_kinds[shape->group].noun, coop_bytes_text(&fitting));
    }
    Dtype operand = primitive_operand(primitive, option);
    if (!kinds_include(choice->dtypes, &operand))
        return REFUSE(
            option->name, "%s needs %s, got %s %s%s", choice->name, dtype_kinds_phrase(choice->dtypes),
            option->operand ? option->operand : "dtype", operand.name,
            option->kind == OPTION_CHOICE ? "" : "; name your own with {\"symbol\": \"my_function\"}");
    const char *beyond = choice->cub_only ? primitive_beyond_cub(primitive) : NULL;
    if (beyond)
        return REFUSE(option->name, "%s is one of CUB's, which cannot do what \"%s\" asks for; leave it out",
                      choice->name, beyond);
    if (choice->without_whole_warps && shape_block_threads(shape) % WARP_THREADS != 0)
        return REFUSE("block_dim", "%s needs a multiple of 32 threads, got %u; use \"%s\"", choice->name,
                      shape_block_threads(shape), choice->without_whole_warps);
    return true;
}

static bool check_options(const Primitive *primitive, CoopProblem *problem)
{
    for (size_t i = 0; primitive->family->options[i]; i++) {
        const Option *option = primitive->family->options[i];
        const Value *value = &primitive->values[i];
        const Choice *choice = option_choice(option, value);
        if (choice && !check_choice(primitive, option, choice, problem))
            return false;
        if (!value->dtype.name || kinds_include(option->dtypes, &value->dtype))
            continue;
        if (is_only_in_memory(&value->dtype))
            return refuse_as_items(primitive, problem, option->name, &value->dtype);
        return REFUSE(option->name, "must be %s, got %s", dtype_kinds_phrase(option->dtypes),
                      value->dtype.name);
    }
    return true;
}

static bool check_with(const Primitive *primitive, CoopProblem *problem)
{
    for (size_t i = 0; primitive->family->params[i]; i++) {
        const Param *param = primitive->family->params[i];
        if (!(primitive->with & 1U << i))
            continue;
        if (!primitive_allows(primitive, param)) {
            const char *const *choices = param->when_choices;
            return REFUSE("with", "%s needs %s %s%s%s", param->name, param->when,
                          choices[0] ? choices[0] : "", choices[1] ? " or " : "",
                          choices[1] ? choices[1] : "");
        }
        if (param->needs && !primitive_with(primitive, param->needs))
            return REFUSE("with", "%s needs %s too", param->name, param->needs);
        if (param->excludes && primitive_with(primitive, param->excludes) &&
            !(param->unless && primitive_with(primitive, param->unless)))
            return REFUSE("with", "%s and %s exclude each other; keep one", param->excludes, param->name);
    }
    return true;
}

static bool check_storage(const Primitive *primitive, CoopProblem *problem)
{
    Group group = primitive->shape.group;
    if (!group_can(group, IS_THE_BLOCK) && primitive->caller_storage)
        return REFUSE("storage", "\"caller\" is only for block groups, got a %s", group_kinds[group].noun);
    if (!group_can(group, IS_THE_BLOCK) && !primitive->auto_sync)
        return REFUSE("auto_sync", "false is only for block groups, got a %s", group_kinds[group].noun);
    if (!primitive->auto_sync && !primitive->caller_storage)
        return REFUSE("auto_sync",
                      "false needs \"storage\": \"caller\", since other primitives reuse internal "
                      "scratch");
    return true;
}

bool primitive_check(const Primitive *primitive, CoopProblem *problem)
{
    return check_shape(primitive, problem) && check_options(primitive, problem) &&
           check_with(primitive, problem) && check_storage(primitive, problem) &&
           (!primitive->family->check || primitive->family->check(primitive, problem));
}
