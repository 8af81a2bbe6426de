/* Describes every op from the tables that validate it. */
#include "server/primitives/bundle.h"

#include <string.h>

static const char *const kind_names[] = {
    [OPTION_CHOICE] = "choice", [OPTION_FLAG] = "boolean",      [OPTION_NUMBER] = "integer",
    [OPTION_DTYPE] = "dtype",   [OPTION_OPERATOR] = "function", [OPTION_TEST] = "function",
};

static void add_groups(CoopJsonWriter *json, cJSON *parent, const Family *family, Ability needs)
{
    cJSON *list = coop_json_array(json, parent, "groups");
    for (Group group = 0; group_names[group]; group++)
        if (family->is_local || group_serves(group, needs | family->needs))
            coop_json_string(json, list, NULL, group_names[group]);
}

static void add_dtypes(CoopJsonWriter *json, cJSON *parent, DtypeKind kinds)
{
    dtype_list(kinds ? kinds : KINDS_ALL, json, coop_json_array(json, parent, "dtypes"));
}

static void add_if_given(CoopJsonWriter *json, cJSON *parent, const char *name, const char *value)
{
    if (value)
        coop_json_string(json, parent, name, value);
}

static void add_choices(CoopJsonWriter *json, cJSON *parent, const Family *family, const Option *option)
{
    cJSON *list = coop_json_array(json, parent, "choices");
    for (const Choice *choice = option->choices; choice->name; choice++) {
        cJSON *object = coop_json_object(json, list, NULL);
        coop_json_string(json, object, "name", choice->name);
        add_groups(json, object, family, choice->needs | option->needs);
        if (choice->dtypes)
            add_dtypes(json, object, choice->dtypes);
        coop_json_bool(json, object, "storage_free", choice->storage_free);
        coop_json_bool(json, object, "whole_warps", choice->without_whole_warps != NULL);
    }
}

static void add_option(CoopJsonWriter *json, cJSON *list, const Family *family, const Option *option)
{
    cJSON *object = coop_json_object(json, list, NULL);
    coop_json_string(json, object, "name", option->name);
    coop_json_string(json, object, "summary", option->summary);
    coop_json_string(json, object, "type", kind_names[option->kind]);
    add_groups(json, object, family, option->needs);
    coop_json_bool(json, object, "required", option->required);
    Value fallback = option_default(option);
    if (!option->required)
        option_describe(option, &fallback, json, object, "default");
    if (option->choices)
        add_choices(json, object, family, option);
    add_if_given(json, object, "operand", option->operand);
    if (option->kind == OPTION_OPERATOR || option->kind == OPTION_TEST)
        coop_json_string(json, object, "returns", option->kind == OPTION_TEST ? "bool" : "item");
    if (option->kind == OPTION_DTYPE)
        add_dtypes(json, object, option->dtypes);
    if (option->kind == OPTION_NUMBER) {
        coop_json_number(json, object, "minimum", option->lowest);
        coop_json_number(json, object, "maximum", option->highest);
    }
}

/* What a frontend does with the parameter. docs/protocol.md explains each. */
static const char *role_of(const Param *param)
{
    if (!param->extent)
        return "integer";
    if (param->extent->unbounded)
        return param->untyped ? "state" : "memory";
    if (param->direction != DIRECTION_IN)
        return param->optional || param->filled ? "output" : "result";
    if (param->flags)
        return "flags";
    return param->extent->field ? "items" : "value";
}

static void add_extent(CoopJsonWriter *json, cJSON *parent, const Extent *extent)
{
    if (!extent || !extent->field)
        return;
    cJSON *object = coop_json_object(json, parent, "extent");
    coop_json_string(json, object, "field", extent->field);
    coop_json_bool(json, object, "as_bits", extent->as_bits);
    coop_json_bool(json, object, "spread", extent->spread);
}

static void add_param(CoopJsonWriter *json, cJSON *list, const Param *param)
{
    cJSON *object = coop_json_object(json, list, NULL);
    coop_json_string(json, object, "name", param->name);
    coop_json_string(json, object, "summary", param->summary);
    coop_json_string(json, object, "dtype",
                     !param->extent   ? "int64"
                     : param->untyped ? "uint8"
                     : param->dtype   ? param->dtype
                                      : "dtype");
    add_if_given(json, object, "dtype_override", param->dtype_override);
    coop_json_bool(json, object, "pointer", param->extent != NULL);
    coop_json_string(json, object, "direction", direction_names[param->direction]);
    coop_json_string(json, object, "count", param->extent ? param->extent->formula : "1");
    coop_json_string(json, object, "role", role_of(param));
    add_extent(json, object, param->extent);
    coop_json_bool(json, object, "optional", param->optional);
    add_if_given(json, object, "range", param->range ? param->range->formula : NULL);
    add_if_given(json, object, "needs", param->needs);
    add_if_given(json, object, "excludes", param->excludes);
    add_if_given(json, object, "unless", param->unless);
    if (param->when) {
        cJSON *when = coop_json_object(json, object, "when");
        coop_json_string(json, when, "option", param->when);
        cJSON *choices = coop_json_array(json, when, "choices");
        for (const char *const *choice = param->when_choices; *choice; choice++)
            coop_json_string(json, choices, NULL, *choice);
    }
}

static void add_example(CoopJsonWriter *json, cJSON *parent, const Family *family)
{
    AUTO_FREE char *text = strdup(family->example);
    for (char *quote = text; quote && (quote = strchr(quote, '\''));)
        *quote = '"';
    coop_json_string(json, coop_json_add(json, parent, "example", cJSON_Parse(text)), "arch", "sm_90");
}

static void add_family(CoopJsonWriter *json, cJSON *list, const Family *family)
{
    cJSON *object = coop_json_object(json, list, NULL);
    coop_json_string(json, object, "op", family->op);
    cJSON *aliases = coop_json_array(json, object, "aliases");
    add_if_given(json, aliases, NULL, family->sum_alias);
    coop_json_string(json, object, "summary", family->summary);
    add_groups(json, object, family, 0);
    shape_list_group_fields(family->needs, json, coop_json_object(json, object, "group_fields"));
    cJSON *storage_free = coop_json_array(json, object, "storage_free_groups");
    for (Group group = 0; group_names[group]; group++)
        if (group_serves(group, family->needs) && !family_has_scratch(family, group))
            coop_json_string(json, storage_free, NULL, group_names[group]);
    add_dtypes(json, object, family->dtypes);
    if (family->max_tile)
        coop_json_number(json, object, "max_tile", family->max_tile);

    cJSON *options = coop_json_array(json, object, "options");
    for (const Option *const *option = family->options; *option; option++)
        add_option(json, options, family, *option);
    cJSON *params = coop_json_array(json, object, "params");
    cJSON *with = coop_json_array(json, object, "with");
    for (const Param *const *param = family->params; *param; param++) {
        /* Apart, since a reader that knows of no state would take it for a parameter of every function. */
        if ((*param)->for_functions)
            coop_json_string(json, object, "state_param", (*param)->name);
        else
            add_param(json, params, *param);
        add_if_given(json, with, NULL, (*param)->optional ? (*param)->name : NULL);
    }
    add_example(json, object, family);
}

static void add_tiles_groups(CoopJsonWriter *json)
{
    cJSON *list = coop_json_array(json, json->root, "groups");
    for (Group group = 0; group_names[group]; group++) {
        if (group_can(group, IS_A_ROW))
            continue;
        cJSON *kind = coop_json_object(json, list, NULL);
        coop_json_string(json, kind, "name", group_names[group]);
        coop_json_bool(json, kind, "has_barrier", group_can(group, HAS_BARRIER));
        coop_json_bool(json, kind, "whole_blocks",
                       group_can(group, IS_THE_BLOCK) || !group_can(group, IN_ONE_BLOCK));
        shape_describe_kind(group, json, kind);
    }
}

void catalogue_describe(CoopJsonWriter *catalogue)
{
    add_tiles_groups(catalogue);
    cJSON *list = coop_json_array(catalogue, catalogue->root, "primitives");
    for (const Family *const *family = families; *family; family++)
        add_family(catalogue, list, *family);
    list = coop_json_array(catalogue, catalogue->root, "row_primitives");
    for (const Family *const *family = row_families; *family; family++)
        add_family(catalogue, list, *family);
}
