/* Reads one primitive's fields. Whether they fit together is for rules.c. */
#include "server/primitives/primitive.h"

#include <stdio.h>
#include <string.h>

/* Room for every op and alias, or for every field name. */
enum { MAX_NAMES = 127 };

typedef struct Names {
    const char *list[MAX_NAMES + 1];
    size_t count;
} Names;

static const char *const shape_fields[] = {SHAPE_FIELDS, NULL};
static const char *const common_fields[] = {"op",        SHAPE_FIELDS, "with", "storage",
                                            "auto_sync", "symbol",     NULL};

static bool names_have(const Names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->list[i], name) == 0)
            return true;
    return false;
}

static void names_add(Names *names, const char *name)
{
    if (name && names->count < MAX_NAMES)
        names->list[names->count++] = name;
}

static void names_add_all(Names *names, const char *const *list)
{
    while (*list)
        names_add(names, *list++);
}

static bool is_option_in(const Family *const *table, const char *name)
{
    while (*table && family_option_index(*table, name) < 0)
        table++;
    return *table != NULL;
}

static bool is_any_option(const char *name)
{
    return is_option_in(families, name) || is_option_in(row_families, name);
}

bool primitive_has_field(const char *name)
{
    return coop_word_index(name, common_fields) >= 0 || is_any_option(name);
}

static bool refuse_inapplicable(const CoopFields *fields, const Family *family, const char *name)
{
    AUTO_BYTES CoopBytes options = {0};
    for (size_t i = 0; family->options[i]; i++)
        coop_bytes_printf(&options, "%s%s", i ? ", " : "; its options are ", family->options[i]->name);
    return coop_fail_field(fields->problem, COOP_CODE_INAPPLICABLE_FIELD, fields->pointer, name,
                           "does not apply to %s%s", family->op, coop_bytes_text(&options));
}

/* Without a `family`, any family's option passes, so that the error is about the missing op. */
static bool check_names(const CoopFields *fields, const Family *family, const char *const *other_fields)
{
    Names known = {0};
    names_add_all(&known, common_fields);
    for (size_t i = 0; family && family->options[i]; i++)
        names_add(&known, family->options[i]->name);
    names_add_all(&known, other_fields);

    const cJSON *member = cJSON_IsObject(fields->object) ? fields->object->child : NULL;
    for (; member; member = member->next) {
        if (names_have(&known, member->string))
            continue;
        int param = family ? family_param_index(family, member->string) : -1;
        if (param >= 0 && family->params[param]->optional)
            return coop_fail_field(fields->problem, COOP_CODE_UNKNOWN_FIELD, fields->pointer, member->string,
                                   "is passed at run time; ask for it with \"with\": [\"%s\"]",
                                   member->string);
        if (!is_any_option(member->string))
            break;
        if (family && !cJSON_IsNull(member))
            return refuse_inapplicable(fields, family, member->string);
        names_add(&known, member->string);
    }
    return coop_fields_check(fields, known.list);
}

static const Family *find_in(const Family *const *table, const char *op, bool *by_alias)
{
    for (const Family *const *family = table; op && *family; family++) {
        *by_alias = (*family)->sum_alias && coop_word_equal(op, (*family)->sum_alias);
        if (*by_alias || coop_word_equal(op, (*family)->op))
            return *family;
    }
    return NULL;
}

static bool is_on_row(const CoopFields *fields, const Shape *defaults)
{
    const char *group = coop_json_text(fields->object, "group");
    return group ? coop_word_equal(group, group_names[GROUP_ROW]) : defaults->group == GROUP_ROW;
}

/* An op that only the other table has is found too, so that the error is about its group. */
static const Family *find_family(const char *op, bool on_row, bool *by_alias)
{
    const Family *family = find_in(on_row ? row_families : families, op, by_alias);
    return family ? family : find_in(on_row ? families : row_families, op, by_alias);
}

static bool refuse_op(const CoopFields *fields, bool on_row)
{
    Names ops = {0};
    for (const Family *const *family = on_row ? row_families : families; *family; family++) {
        names_add(&ops, (*family)->op);
        names_add(&ops, (*family)->sum_alias);
    }
    return coop_fields_require(fields, "op", "\"sum\"; GET /v1/primitives lists them all") &&
           coop_fields_refuse_choice(fields, "op", coop_json_member(fields->object, "op"), ops.list);
}

static bool check_nothing_chosen(const Primitive *primitive, CoopProblem *problem)
{
    const Shape *shape = &primitive->shape;
    if (!shape->block_dim[0] && shape->items_per_thread == 1)
        return true;
    return primitive_refuse(primitive, problem, COOP_CODE_INAPPLICABLE_FIELD,
                            shape->block_dim[0] ? "block_dim" : "items_per_thread",
                            "coopd chooses it for a row; leave it out, or use \"row_layout\"");
}

static bool read_shape(const CoopFields *fields, const Shape *defaults, Primitive *primitive)
{
    const Family *family = primitive->family;
    Shape *shape = &primitive->shape;
    *shape = *defaults;
    if (!shape_read(fields, shape))
        return false;
    for (size_t i = 0; shape_fields[i]; i++)
        if (!coop_json_member(fields->object, shape_fields[i]))
            primitive->inherited |= 1U << i;
    bool on_row = shape->group == GROUP_ROW;
    if (on_row && !check_nothing_chosen(primitive, fields->problem))
        return false;
    if (!on_row && !family->takes_aligned) {
        if (coop_json_member(fields->object, "aligned"))
            return refuse_inapplicable(fields, family, "aligned");
        shape->aligned = false;
    }
    if (family->typeless) {
        shape->dtype = dtype_named("int64");
        shape->items_per_thread = 1;
    }
    /* Until the plan gives it the bundle's. */
    if (!shape->block_dim[0] && (on_row || family->is_local || (family->needs & IS_A_ROW)))
        shape->block_dim[0] = shape->block_dim[1] = shape->block_dim[2] = 1;
    if ((!shape->block_dim[0] && !coop_fields_require(fields, "block_dim", "128, the threads of a block")) ||
        (!shape->dtype.name && !coop_fields_require(fields, "dtype", "\"float32\"")))
        return false;
    if (!shape_check_fields(fields, shape))
        return false;
    if (family->is_local && !on_row)
        shape->group = GROUP_THREAD;
    return true;
}

static bool read_options(const CoopFields *fields, Primitive *primitive)
{
    Group group = primitive->shape.group;
    for (size_t i = 0; primitive->family->options[i]; i++) {
        const Option *option = primitive->family->options[i];
        if (!group_can(group, option->needs) && coop_json_member(fields->object, option->name))
            return primitive_refuse(primitive, fields->problem, COOP_CODE_INAPPLICABLE_FIELD, option->name,
                                    "does not apply to %s on a %s; leave it out", primitive->family->op,
                                    group_kinds[group].noun);
        if (!option_read(fields, option, &primitive->values[i]))
            return false;
    }
    return true;
}

/* An override that changes nothing is as good as none. */
static void drop_idle_override(Primitive *primitive)
{
    for (const Param *const *param = primitive->family->params; *param; param++) {
        const char *option = (*param)->dtype_override;
        Dtype *dtype =
            option ? &primitive->values[family_option_index(primitive->family, option)].dtype : NULL;
        if (dtype && dtype_equal(dtype, &primitive->shape.dtype))
            *dtype = (Dtype){0};
    }
}

static bool read_wanted(const CoopFields *fields, const cJSON *wanted, Primitive *primitive)
{
    const Family *family = primitive->family;
    Names optional = {0};
    for (size_t i = 0; family->params[i]; i++) {
        if (!family->params[i]->optional)
            continue;
        if (cJSON_IsString(wanted) && coop_word_equal(wanted->valuestring, family->params[i]->name)) {
            primitive->with |= 1U << i;
            return true;
        }
        names_add(&optional, family->params[i]->name);
    }
    if (optional.count == 0)
        return primitive_refuse(primitive, fields->problem, COOP_CODE_INVALID_VALUE, "with",
                                "%s has no optional parameters, got %s", family->op,
                                coop_value_show(wanted).text);
    return coop_fields_refuse_choice(fields, "with", wanted, optional.list);
}

/* A list of names, or one name alone. */
static bool read_with(const CoopFields *fields, Primitive *primitive)
{
    const cJSON *with = coop_json_member(fields->object, "with");
    if (!cJSON_IsArray(with))
        return !with || read_wanted(fields, with, primitive);
    for (const cJSON *wanted = with->child; wanted; wanted = wanted->next)
        if (!read_wanted(fields, wanted, primitive))
            return false;
    return true;
}

static bool read_storage(const CoopFields *fields, Primitive *primitive)
{
    static const char *const owners[] = {"internal", "caller", NULL};
    int owner = 0;
    primitive->auto_sync = true;
    if (!coop_fields_choice(fields, "storage", owners, &owner) ||
        !coop_fields_bool(fields, "auto_sync", &primitive->auto_sync))
        return false;
    primitive->caller_storage = owner == 1;

    /* So that a frontend can pass its scratch to every block primitive, whatever the algorithm. */
    if (group_can(primitive->shape.group, IS_THE_BLOCK) && !primitive_uses_scratch(primitive)) {
        primitive->caller_storage = false;
        primitive->auto_sync = true;
    }
    return true;
}

bool primitive_parse(const CoopFields *fields, const Shape *defaults, const char *const *other_fields,
                     Primitive *primitive)
{
    bool by_alias = false;
    bool on_row = is_on_row(fields, defaults);
    const Family *family = find_family(coop_json_text(fields->object, "op"), on_row, &by_alias);
    if (!check_names(fields, family, other_fields))
        return false;
    if (!family)
        return refuse_op(fields, on_row);

    *primitive = (Primitive){.family = family};
    snprintf(primitive->pointer, sizeof primitive->pointer, "%s", fields->pointer);
    if (!read_shape(fields, defaults, primitive) || !read_options(fields, primitive) ||
        !read_with(fields, primitive) || !read_storage(fields, primitive) ||
        !symbol_read(fields, &primitive->symbol))
        return false;
    drop_idle_override(primitive);
    if (by_alias && !primitive_chose(primitive, "operator", "sum"))
        return primitive_refuse(primitive, fields->problem, COOP_CODE_INVALID_VALUE, "operator",
                                "%s always adds; for another operator use \"op\": \"%s\"", family->sum_alias,
                                family->op);
    return primitive_check(primitive, fields->problem);
}
