/* A request's primitives together: the defaults that they share and the names that they must not. */
#include "server/primitives/bundle.h"

#include <stdio.h>
#include <string.h>

enum { MAX_TOP_FIELDS = 39 };

const char *const abi_names[] = {"c", "numba", NULL};

static const char *const no_fields[] = {NULL};

/* `joined` has room for MAX_TOP_FIELDS and the NULL. */
static void join_fields(const char **joined, const char *const *first, const char *const *second)
{
    size_t count = 0;
    for (; *first && count < MAX_TOP_FIELDS; first++)
        joined[count++] = *first;
    for (; *second && count < MAX_TOP_FIELDS; second++)
        joined[count++] = *second;
    joined[count] = NULL;
}

static Bundle *bundle_new(size_t count, CoopProblem *problem)
{
    Bundle *bundle = calloc(1, sizeof *bundle + count * sizeof(Member));
    if (bundle)
        bundle->count = count;
    else
        coop_fail_memory(problem);
    return bundle;
}

void bundle_free(Bundle *bundle)
{
    if (bundle)
        free(bundle->externs);
    free(bundle);
}

static void free_bundle_variable(Bundle **bundle)
{
    bundle_free(*bundle);
}

#define AUTO_BUNDLE AUTO(free_bundle_variable)

static Bundle *parse_single(const CoopFields *top, const char *const *other_fields)
{
    const char *beside[MAX_TOP_FIELDS + 1];
    join_fields(beside, (const char *const[]){"abi", "primitives", NULL}, other_fields);
    Shape defaults = shape_default();
    AUTO_BUNDLE Bundle *bundle = bundle_new(1, top->problem);
    return bundle && primitive_parse(top, &defaults, beside, &bundle->members[0].primitive) ? TAKE(bundle)
                                                                                            : NULL;
}

static bool check_list(const CoopFields *top, const cJSON *list, bool optional)
{
    if (coop_json_member(top->object, "op"))
        return coop_fail_field(top->problem, COOP_CODE_INAPPLICABLE_FIELD, "", "op",
                               "cannot stand beside \"primitives\"; move it into that list");
    if (list && !cJSON_IsArray(list))
        return coop_fail_field(top->problem, COOP_CODE_INVALID_VALUE, "", "primitives",
                               "must be a list of objects, got %s", coop_value_show(list).text);
    int count = cJSON_GetArraySize(list);
    if (count > BUNDLE_MAX_PRIMITIVES)
        return coop_fail_field(top->problem, COOP_CODE_LIMIT_EXCEEDED, "", "primitives",
                               "a bundle holds at most %d, got %d; split it", BUNDLE_MAX_PRIMITIVES, count);
    if (count > 0 || optional)
        return true;
    return coop_fail_field(top->problem, COOP_CODE_INVALID_VALUE, "", "primitives",
                           "is empty; list at least one, such as {\"op\": \"sum\"}");
}

static bool check_groups(const Bundle *bundle, const Member *member, CoopProblem *problem)
{
    Group group = member->primitive.shape.group;
    for (const Member *earlier = bundle->members; earlier < member; earlier++)
        if (earlier->primitive.shape.group == group &&
            !group_check_pair(&earlier->primitive, &member->primitive, problem))
            return false;
    return true;
}

static bool check_not_mixed(const Bundle *bundle, const Primitive *primitive, CoopProblem *problem)
{
    if (!bundle->has_rows && primitive->shape.group != GROUP_ROW)
        return true;
    for (const Member *earlier = bundle->members; &earlier->primitive <= primitive; earlier++)
        if (earlier->primitive.shape.group != GROUP_ROW && !earlier->primitive.family->is_local)
            return primitive_refuse(
                &earlier->primitive, problem, COOP_CODE_INVALID_VALUE, "group",
                "coopd chooses the block of a kernel on rows, so that has no other group");
    return true;
}

static bool check_block_dim(const Primitive *primitive, const Shape *bundle_shape, CoopProblem *problem)
{
    const unsigned *own = primitive->shape.block_dim;
    const unsigned *common = bundle_shape->block_dim;
    if (memcmp(own, common, sizeof bundle_shape->block_dim) == 0)
        return true;
    return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "block_dim",
                            "a bundle serves one kernel, so it has one block_dim; got [%u, %u, %u] after "
                            "[%u, %u, %u]",
                            own[0], own[1], own[2], common[0], common[1], common[2]);
}

/* A field at the wrong level is not a misspelling, so say where it belongs. */
static bool check_absent(const CoopFields *fields, const char *name, const char *advice)
{
    if (!coop_json_member(fields->object, name))
        return true;
    return coop_fail_field(fields->problem, COOP_CODE_INAPPLICABLE_FIELD, fields->pointer, name, "%s",
                           advice);
}

static bool check_top_level(const CoopFields *top, const char *const *other_fields)
{
    const char *known[MAX_TOP_FIELDS + 1];
    join_fields(known, (const char *const[]){"op", "primitives", "abi", SHAPE_FIELDS, NULL}, other_fields);
    const cJSON *member = cJSON_IsObject(top->object) ? top->object->child : NULL;
    while (member && coop_word_index(member->string, known) >= 0)
        member = member->next;
    if (member && primitive_has_field(member->string) &&
        !check_absent(top, member->string, "is not a default of the bundle; give it in each primitive"))
        return false;
    return coop_fields_check(top, known);
}

static bool check_member_level(const CoopFields *fields, const char *const *other_fields)
{
    static const char advice[] = "holds for the whole bundle; move it to the top level";
    for (; *other_fields; other_fields++)
        if (!check_absent(fields, *other_fields, advice))
            return false;
    return check_absent(fields, "abi", advice);
}

static Bundle *parse_list(const CoopFields *top, const char *const *other_fields, bool optional)
{
    const cJSON *list = coop_json_member(top->object, "primitives");
    Shape defaults = shape_default();
    if (!check_list(top, list, optional) || !check_top_level(top, other_fields) ||
        !shape_read(top, &defaults))
        return NULL;

    AUTO_BUNDLE Bundle *bundle = bundle_new(cJSON_GetArraySize(list), top->problem);
    if (!bundle)
        return NULL;
    bundle->block_threads = shape_block_threads(&defaults);
    for (size_t index = 0; index < bundle->count; index++) {
        Primitive *primitive = &bundle->members[index].primitive;
        char pointer[sizeof primitive->pointer];
        snprintf(pointer, sizeof pointer, "/primitives/%u", (unsigned)index);
        CoopFields fields = {cJSON_GetArrayItem(list, (int)index), pointer, top->problem};
        if (!check_member_level(&fields, other_fields) ||
            !primitive_parse(&fields, &defaults, no_fields, primitive) ||
            !check_not_mixed(bundle, primitive, top->problem) ||
            !check_block_dim(primitive, &bundle->members[0].primitive.shape, top->problem))
            return NULL;
        bundle->has_rows |= primitive->shape.group == GROUP_ROW;
    }
    return TAKE(bundle);
}

static const Extern *find_extern(const Bundle *bundle, const char *symbol)
{
    for (size_t i = 0; i < bundle->extern_count; i++)
        if (strcmp(bundle->externs[i].symbol, symbol) == 0)
            return &bundle->externs[i];
    return NULL;
}

static bool add_extern(Bundle *bundle, const Primitive *primitive, size_t index, CoopProblem *problem)
{
    const Option *option = primitive->family->options[index];
    const Value *value = &primitive->values[index];
    Dtype operand = primitive_operand(primitive, option);
    Extern wanted = {value->function.text, option, operand,
                     option->kind == OPTION_TEST ? dtype_named("uint8") : operand, value->has_state};
    const Extern *known = find_extern(bundle, wanted.symbol);
    if (known && known->has_state != wanted.has_state)
        return primitive_refuse(
            primitive, problem, COOP_CODE_INVALID_VALUE, option->name,
            "the symbol \"%s\" is given both with \"state\" and without; a function has one "
            "signature",
            wanted.symbol);
    if (known && known->option->kind == option->kind && dtype_equal(&known->operand, &wanted.operand))
        return true;
    if (known)
        return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, option->name,
                                "the symbol \"%s\" already names this bundle's %s on %s of %u bytes; give "
                                "each function a name of its own",
                                wanted.symbol, known->option->name, known->operand.name, known->operand.size);

    Extern *externs = reallocarray(bundle->externs, bundle->extern_count + 1, sizeof *externs);
    if (!externs)
        return coop_fail_memory(problem);
    externs[bundle->extern_count++] = wanted;
    bundle->externs = externs;
    return true;
}

static bool collect_externs(Bundle *bundle, CoopProblem *problem)
{
    for (size_t i = 0; i < bundle->count; i++) {
        const Primitive *primitive = &bundle->members[i].primitive;
        for (size_t option = 0; primitive->family->options[option]; option++)
            if (primitive->values[option].function.text[0] && !add_extern(bundle, primitive, option, problem))
                return false;
    }
    return true;
}

static bool check_symbol(const Bundle *bundle, const Member *member, CoopProblem *problem)
{
    const char *symbol = member->primitive.symbol.text;
    if (!symbol[0])
        return true;
    const Extern *function = find_extern(bundle, symbol);
    if (function)
        return primitive_refuse(&member->primitive, problem, COOP_CODE_INVALID_VALUE, "symbol",
                                "\"%s\" also names this bundle's %s; choose another", symbol,
                                function->option->name);
    for (const Member *earlier = bundle->members; earlier < member; earlier++)
        if (strcmp(earlier->primitive.symbol.text, symbol) == 0 &&
            !coop_digest_equal(&earlier->digest, &member->digest))
            return primitive_refuse(&member->primitive, problem, COOP_CODE_INVALID_VALUE, "symbol",
                                    "\"%s\" already names the different primitive at %s; choose another",
                                    symbol, earlier->primitive.pointer);
    return true;
}

Bundle *bundle_parse(const cJSON *request, const char *const *other_fields, bool optional,
                     CoopProblem *problem)
{
    CoopFields top = {request, "", problem};
    bool listed = coop_json_member(request, "primitives") || (optional && !coop_json_member(request, "op"));
    AUTO_BUNDLE Bundle *bundle =
        listed ? parse_list(&top, other_fields, optional) : parse_single(&top, other_fields);
    int abi = ABI_C;
    if (!bundle || !coop_fields_choice(&top, "abi", abi_names, &abi) || !collect_externs(bundle, problem))
        return NULL;
    bundle->abi = abi;
    for (Member *member = bundle->members; member < bundle->members + bundle->count; member++) {
        bundle->block_threads = shape_block_threads(&member->primitive.shape);
        bundle->has_rows |= member->primitive.shape.group == GROUP_ROW;
        member->digest = primitive_digest(&member->primitive);
        if (!check_groups(bundle, member, problem) || !check_symbol(bundle, member, problem))
            return NULL;
    }
    return TAKE(bundle);
}

size_t bundle_count(const Bundle *bundle)
{
    return bundle->count;
}

void bundle_hash(const Bundle *bundle, CoopHasher *hasher)
{
    coop_hasher_text(hasher, abi_names[bundle->abi]);
    coop_hasher_number(hasher, (int64_t)bundle->count);
    for (size_t i = 0; i < bundle->count; i++) {
        coop_hasher_bytes(hasher, bundle->members[i].digest.bytes, COOP_DIGEST_SIZE);
        coop_hasher_text(hasher, bundle->members[i].primitive.symbol.text);
    }
}

void bundle_summarize(const Bundle *bundle, char *text, size_t size)
{
    enum { MOST_OPS = 4 };
    if (bundle->count == 0) {
        snprintf(text, size, "no primitives");
        return;
    }
    AUTO_BYTES CoopBytes ops = {0};
    for (size_t i = 0; i < bundle->count && i < MOST_OPS; i++)
        coop_bytes_printf(&ops, "%s%s", i ? "," : "", bundle->members[i].primitive.family->op);
    if (bundle->count > MOST_OPS)
        coop_bytes_printf(&ops, ",+%zu", bundle->count - MOST_OPS);
    const Shape *shape = &bundle->members[0].primitive.shape;
    if (shape->group == GROUP_ROW) {
        snprintf(text, size, "%s rows of %d", coop_bytes_text(&ops), (int)shape->row.length);
        return;
    }
    snprintf(text, size, "%s %s %ux%u", coop_bytes_text(&ops), shape->dtype.name, shape_block_threads(shape),
             shape->items_per_thread);
}
