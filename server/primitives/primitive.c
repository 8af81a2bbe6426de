/* What follows from a primitive's fields, and its canonical form. */
#include "server/primitives/primitive.h"

#include <stdio.h>
#include <string.h>

const char *const direction_names[] = {"in", "out", "inout"};

int family_option_index(const Family *family, const char *name)
{
    for (int i = 0; family->options[i]; i++)
        if (strcmp(family->options[i]->name, name) == 0)
            return i;
    return -1;
}

int family_param_index(const Family *family, const char *name)
{
    for (int i = 0; family->params[i]; i++)
        if (strcmp(family->params[i]->name, name) == 0)
            return i;
    return -1;
}

bool primitive_refuse(const Primitive *primitive, CoopProblem *problem, CoopCode code, const char *name,
                      const char *format, ...)
{
    static const char *const shape_fields[] = {SHAPE_FIELDS, NULL};
    char reason[sizeof problem->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);

    int field = coop_word_index(name, shape_fields);
    if (primitive->pointer[0] && field >= 0 && (primitive->inherited & 1U << field))
        return coop_fail_field(problem, code, "", name, "%s (at %s)", reason, primitive->pointer);
    return coop_fail_field(problem, code, primitive->pointer, name, "%s", reason);
}

const Value *primitive_value(const Primitive *primitive, const char *option)
{
    return &primitive->values[family_option_index(primitive->family, option)];
}

bool primitive_chose(const Primitive *primitive, const char *option, const char *choice)
{
    int index = family_option_index(primitive->family, option);
    const Choice *chosen = option_choice(primitive->family->options[index], &primitive->values[index]);
    return chosen && strcmp(chosen->name, choice) == 0;
}

bool primitive_with(const Primitive *primitive, const char *param)
{
    int index = family_param_index(primitive->family, param);
    return index >= 0 && (primitive->with & 1U << index);
}

Dtype primitive_operand(const Primitive *primitive, const Option *option)
{
    return option->operand ? primitive_value(primitive, option->operand)->dtype : primitive->shape.dtype;
}

Dtype primitive_memory_dtype(const Primitive *primitive)
{
    int option = family_option_index(primitive->family, "memory_dtype");
    bool converts = option >= 0 && primitive->values[option].dtype.name;
    return converts ? primitive->values[option].dtype : primitive->shape.dtype;
}

unsigned primitive_tile(const Primitive *primitive)
{
    return shape_group_threads(&primitive->shape) * primitive->shape.items_per_thread;
}

bool family_has_scratch(const Family *family, Group group)
{
    if (group == GROUP_ROW)
        return family->on_row >= ROW_REDUCES;
    return !family->is_local && group_can(group, HAS_BARRIER) &&
           !(family->only_shuffles && group_can(group, IN_ONE_WARP));
}

bool primitive_uses_scratch(const Primitive *primitive)
{
    for (size_t i = 0; primitive->family->options[i]; i++) {
        const Choice *choice = option_choice(primitive->family->options[i], &primitive->values[i]);
        if (choice && choice->storage_free)
            return false;
    }
    return family_has_scratch(primitive->family, primitive->shape.group);
}

bool primitive_syncs(const Primitive *primitive)
{
    return primitive->auto_sync && primitive_uses_scratch(primitive) && primitive->shape.group != GROUP_ROW;
}

const char *primitive_beyond_cub(const Primitive *primitive)
{
    const Family *family = primitive->family;
    if (!family->cub.header || (family->suits_cub && !family->suits_cub(primitive)))
        return "op";
    if (!group_can(primitive->shape.group, KNOWN_TO_CUB))
        return "group";
    if (shape_leaves_over(&primitive->shape))
        return "exhaustive";
    if (primitive->shape.aligned)
        return "aligned";
    for (size_t i = 0; family->options[i]; i++)
        if (family->options[i]->own_only && !option_is_default(family->options[i], &primitive->values[i]))
            return family->options[i]->name;
    for (const Param *const *param = family->params; *param; param++)
        if ((*param)->own_only && primitive_takes(primitive, *param))
            return (*param)->name;
    return NULL;
}

static bool has_stateful_function(const Primitive *primitive)
{
    for (size_t i = 0; primitive->family->options[i]; i++)
        if (primitive->values[i].has_state)
            return true;
    return false;
}

bool primitive_allows(const Primitive *primitive, const Param *param)
{
    if (!param->when)
        return !param->for_functions || has_stateful_function(primitive);
    if (!param->when_choices[0])
        return primitive_value(primitive, param->when)->dtype.name != NULL;
    for (const char *const *choice = param->when_choices; *choice; choice++)
        if (primitive_chose(primitive, param->when, *choice))
            return true;
    return false;
}

bool primitive_takes(const Primitive *primitive, const Param *param)
{
    return param->optional ? primitive_with(primitive, param->name) : primitive_allows(primitive, param);
}

Dtype primitive_param_dtype(const Primitive *primitive, const Param *param)
{
    if (!param->extent)
        return dtype_named("int64");
    if (param->untyped)
        return dtype_named("uint8");
    if (param->dtype_override && primitive_value(primitive, param->dtype_override)->dtype.name)
        return primitive_value(primitive, param->dtype_override)->dtype;
    if (!param->dtype)
        return primitive->shape.dtype;
    int option = family_option_index(primitive->family, param->dtype);
    return option >= 0 ? primitive->values[option].dtype : dtype_named(param->dtype);
}

CoopDigest primitive_digest(const Primitive *primitive)
{
    const Family *family = primitive->family;
    const Shape *shape = &primitive->shape;
    CoopHasher hasher = coop_hasher_start("coop primitive");
    coop_hasher_text(&hasher, family->op);
    for (size_t axis = 0; axis < 3; axis++)
        coop_hasher_number(&hasher, shape->block_dim[axis]);
    shape_hash_group(shape, &hasher);
    dtype_hash(&shape->dtype, &hasher);
    coop_hasher_number(&hasher, shape->items_per_thread);

    for (size_t i = 0; family->options[i]; i++)
        if (!option_is_default(family->options[i], &primitive->values[i]))
            option_hash(family->options[i], &primitive->values[i], &hasher);
    for (size_t i = 0; family->params[i]; i++) {
        if (primitive->with & 1U << i) {
            coop_hasher_text(&hasher, "with");
            coop_hasher_text(&hasher, family->params[i]->name);
        }
    }
    if (primitive->caller_storage)
        coop_hasher_text(&hasher, "caller storage");
    if (!primitive->auto_sync)
        coop_hasher_text(&hasher, "no auto_sync");
    if (shape->wants_cub)
        coop_hasher_text(&hasher, "implementation cub");
    if (shape->explains)
        coop_hasher_text(&hasher, "checks explain");
    if (shape->aligned)
        coop_hasher_text(&hasher, "aligned");
    return coop_hasher_finish(&hasher);
}

static void describe_shape(const Primitive *primitive, CoopJsonWriter *json, cJSON *request)
{
    const Shape *shape = &primitive->shape;
    const int block_dim[] = {(int)shape->block_dim[0], (int)shape->block_dim[1], (int)shape->block_dim[2]};
    if (shape->group != GROUP_ROW && !primitive->family->is_local)
        coop_json_add(json, request, "block_dim", cJSON_CreateIntArray(block_dim, 3));
    shape_describe_group(shape, json, request);
    dtype_describe(&shape->dtype, json, request, "dtype");
    if (shape->group != GROUP_ROW)
        coop_json_number(json, request, "items_per_thread", shape->items_per_thread);
    if (shape->aligned)
        coop_json_bool(json, request, "aligned", true);
    coop_json_string(json, request, "implementation", implementation_choices[shape->wants_cub]);
    coop_json_string(json, request, "checks", checks_choices[shape->explains]);
}

void primitive_describe(const Primitive *primitive, CoopJsonWriter *json, cJSON *request)
{
    const Family *family = primitive->family;
    coop_json_string(json, request, "op", family->op);
    describe_shape(primitive, json, request);
    for (size_t i = 0; family->options[i]; i++)
        if (group_can(primitive->shape.group, family->options[i]->needs))
            option_describe(family->options[i], &primitive->values[i], json, request,
                            family->options[i]->name);

    cJSON *with = coop_json_array(json, request, "with");
    for (size_t i = 0; family->params[i]; i++)
        if (primitive->with & 1U << i)
            coop_json_string(json, with, NULL, family->params[i]->name);
    if (primitive_uses_scratch(primitive) && primitive->shape.group != GROUP_ROW) {
        coop_json_string(json, request, "storage", primitive->caller_storage ? "caller" : "internal");
        coop_json_bool(json, request, "auto_sync", primitive->auto_sync);
    }
    if (primitive->symbol.text[0])
        coop_json_string(json, request, "symbol", primitive->symbol.text);
}

unsigned primitive_count(const Primitive *primitive, const Extent *extent)
{
    if (!extent->field)
        return 1;
    unsigned count = strcmp(extent->field, "items_per_thread") == 0
                         ? primitive->shape.items_per_thread
                         : (unsigned)primitive_value(primitive, extent->field)->number;
    unsigned threads = extent->spread ? shape_group_threads(&primitive->shape) : 1;
    return ((extent->as_bits ? 1U << count : count) + threads - 1) / threads;
}
