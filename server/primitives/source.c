/* Writes a plan's C++: declarations, and definitions that check the call, find scratch, call the family's
 * template and end with the barrier.
 *
 * Options, and so every template instance that depends on them, are in a namespace that is named after the
 * plan, and regions are static. Nothing but a default symbol can then merge with another bundle's. */
#include "server/primitives/plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define EXTERN_C "extern \"C\" __device__ "

static void print_signature(CoopBytes *text, const Function *function, Abi abi)
{
    const Primitive *primitive = function->primitive;
    coop_bytes_printf(text, "%s %s(%s%s", abi == ABI_NUMBA ? "int" : "void", function->symbol.text,
                      abi == ABI_NUMBA ? "void* unused_result, " : "",
                      primitive->caller_storage ? "void* storage, " : "");
    const char *separator = "";
    for (const Param *const *each = primitive->family->params; *each; each++) {
        const Param *param = *each;
        if (!primitive_takes(primitive, param))
            continue;
        Dtype dtype = primitive_param_dtype(primitive, param);
        coop_bytes_printf(
            text, "%s%s%s%s %s", separator, param->extent && param->direction == DIRECTION_IN ? "const " : "",
            param->untyped ? "void" : dtype_declared_type(&dtype), param->extent ? "*" : "", param->name);
        separator = ", ";
    }
    coop_bytes_puts(text, ")");
}

char *source_declaration(const Function *function, Abi abi)
{
    CoopBytes text = {0};
    coop_bytes_puts(&text, EXTERN_C);
    print_signature(&text, function, abi);
    coop_bytes_puts(&text, ";");
    return coop_bytes_take(&text);
}

static void print_extern(CoopBytes *text, const Extern *function)
{
    coop_bytes_printf(text, EXTERN_C "void %s(const void* a, const void* b, void* result%s);",
                      function->symbol, function->has_state ? ", void* state" : "");
}

char *source_extern_declaration(const Extern *function)
{
    CoopBytes text = {0};
    print_extern(&text, function);
    return coop_bytes_take(&text);
}

static void print_externs(CoopBytes *text, const Bundle *bundle)
{
    for (size_t i = 0; i < bundle->extern_count; i++) {
        print_extern(text, &bundle->externs[i]);
        coop_bytes_puts(text, "\n");
    }
}

char *source_declarations(const Plan *plan, bool is_standalone)
{
    CoopBytes text = {0};
    coop_bytes_puts(&text, "");
    print_externs(&text, plan->bundle);
    for (const Function *each = plan->functions; each < plan->functions + plan->bundle->count; each++) {
        if (each != &plan->functions[each->definition])
            continue;
        /* nvcc links files, and two of them may hold the text. */
        if (is_standalone && each->primitive->symbol.text[0]) {
            coop_bytes_puts(&text, "#ifdef __NVCC__\nextern \"C\" { static __device__ ");
            print_signature(&text, each, plan->bundle->abi);
            coop_bytes_puts(&text, "; }\n#endif\n");
        }
        coop_bytes_printf(&text, "%s\n", each->declaration);
    }
    if (plan->bundle->has_rows)
        row_print_header(&text);
    constants_print(&text, plan);
    return coop_bytes_take(&text);
}

static void print_group(CoopBytes *text, const Shape *shape)
{
    switch (shape->group) {
    case GROUP_BLOCK:
        coop_bytes_puts(text, "coop_block");
        break;
    case GROUP_WARP:
        coop_bytes_printf(text, "coop::%s<coop_block, %u>", shape_leaves_over(shape) ? "Lanes" : "Warp",
                          shape->warp_width);
        break;
    case GROUP_THREAD:
        coop_bytes_puts(text, "coop::Thread<coop_block>");
        break;
    case GROUP_WARPS:
        coop_bytes_printf(text, "coop::Warps<coop_block, %u, %u>", shape->warps_per_group,
                          shape->first_barrier);
        break;
    case GROUP_CLUSTER:
        coop_bytes_printf(text, "coop::Cluster<coop_block, %u, %u, %u>", shape->cluster_dim[0],
                          shape->cluster_dim[1], shape->cluster_dim[2]);
        break;
    case GROUP_ROW:
        coop_bytes_puts(text, "coop_rows");
        break;
    }
}

static void print_function_type(CoopBytes *text, const Option *option, const Value *value)
{
    const Choice *built_in = option_choice(option, value);
    char operand[32] = "T";
    if (option->operand)
        snprintf(operand, sizeof operand, "%s_t", option->operand);
    if (built_in)
        coop_bytes_printf(text, "coop::op::%s<%s>", built_in->name, operand);
    else
        coop_bytes_printf(text, "coop::op::%s<%s, %s, ::%s>", value->has_state ? "stateful" : "custom",
                          operand, option->kind == OPTION_TEST ? "unsigned char" : operand,
                          value->function.text);
}

static void print_option(CoopBytes *text, const Option *option, const Value *value)
{
    if (option->kind == OPTION_CHOICE) {
        coop_bytes_printf(text, "    static const auto %s = coop::%s::%s",
                          option->device_name ? option->device_name : option->name, option->device_enum,
                          option_choice(option, value)->name);
    } else if (option->kind == OPTION_FLAG) {
        coop_bytes_printf(text, "    static const bool %s = %s", option->name,
                          value->number ? "true" : "false");
    } else if (option->kind == OPTION_NUMBER) {
        coop_bytes_printf(text, "    static const int %s = %d", option->name, value->number);
    } else {
        coop_bytes_printf(text, "    using %s_t = ", option->name);
        if (option->kind == OPTION_DTYPE)
            dtype_print_device_type(&value->dtype, text);
        else
            print_function_type(text, option, value);
    }
    coop_bytes_puts(text, ";\n");
}

static const DeviceCode *code_of(const Function *function)
{
    const Family *family = function->primitive->family;
    if (function->method.implementation == IMPLEMENTATION_CUB)
        return &family->cub;
    const DeviceCode *variant = family->variant ? family->variant(function->primitive) : NULL;
    return variant ? variant : &family->own;
}

/* What every family's options have. */
static void print_settings(CoopBytes *text, const Function *function)
{
    const Primitive *primitive = function->primitive;
    coop_bytes_printf(text, "    static const auto method = coop::Method::%s;\n", function->method.name);
    coop_bytes_printf(text, "    static const bool explains = %s;\n",
                      primitive->shape.explains ? "true" : "false");
    if (primitive->family->takes_aligned)
        coop_bytes_printf(text, "    static const bool aligned = %s;\n",
                          primitive->shape.aligned ? "true" : "false");
    /* Its name as three words, for a trap's report. */
    uint64_t op[3] = {0};
    snprintf((char *)op, sizeof op, "%s", primitive->family->op);
    coop_bytes_printf(text,
                      "    static const unsigned long long op_0 = %#" PRIx64 ", op_1 = %#" PRIx64
                      ", op_2 = %#" PRIx64 ";\n",
                      op[0], op[1], op[2]);
    if (primitive->shape.explains)
        coop_bytes_printf(text, "    static __device__ const char *name() { return \"%s %s\"; }\n",
                          primitive->family->op, function->symbol.text);
}

static void print_instance(CoopBytes *text, const Plan *plan, size_t index)
{
    const Function *function = &plan->functions[index];
    const Primitive *primitive = function->primitive;
    const Family *family = primitive->family;
    coop_bytes_printf(text, "\nstruct coop_options_%zu {\n    using T = ", index);
    dtype_print_device_type(&primitive->shape.dtype, text);
    coop_bytes_puts(text, ";\n");
    print_settings(text, function);
    if (primitive->shape.group == GROUP_ROW)
        row_print_settings(text, plan, index);
    for (size_t i = 0; family->options[i]; i++)
        print_option(text, family->options[i], &primitive->values[i]);
    for (const Param *const *param = family->params; *param; param++)
        if ((*param)->optional)
            coop_bytes_printf(text, "    static const bool with_%s = %s;\n", (*param)->name,
                              primitive_takes(primitive, *param) ? "true" : "false");
    coop_bytes_printf(text, "};\nusing coop_%zu = coop::%s<", index, code_of(function)->template_name);
    if (primitive->shape.group == GROUP_ROW)
        row_print_view(text, primitive);
    else
        print_group(text, &primitive->shape);
    coop_bytes_printf(text, ", coop_options_%zu::T, %u, coop_options_%zu>;\n", index,
                      primitive->shape.items_per_thread, index);
}

static void print_region(CoopBytes *text, const Plan *plan, size_t region)
{
    coop_bytes_puts(text, "\nstatic __shared__ coop::Region<");
    print_group(text, plan->regions[region]);
    for (size_t i = 0; i < plan->bundle->count; i++)
        if (plan->functions[i].definition == i && plan->functions[i].region == (int)region)
            coop_bytes_printf(text, ", coop_%zu::Scratch", i);
    coop_bytes_printf(text, "> coop_region_%zu;\n", region);
}

/* In the order that plan_set_layout reads. */
static void print_layout(CoopBytes *text, const Plan *plan)
{
    coop_bytes_puts(text, "\nusing coop_layout = coop::Layout<");
    const char *separator = "";
    for (size_t i = 0; i < plan->bundle->count; i++) {
        if (plan->functions[i].definition != i || !primitive_uses_scratch(plan->functions[i].primitive))
            continue;
        coop_bytes_printf(text, "%s\n    sizeof(coop_%zu::Scratch), alignof(coop_%zu::Scratch)", separator, i,
                          i);
        separator = ",";
    }
    coop_bytes_puts(text, ">;\n");
}

static void print_entry(CoopBytes *text, const Function *function, Abi abi)
{
    const Primitive *primitive = function->primitive;
    if (shape_leaves_over(&primitive->shape)) {
        coop_bytes_puts(text, "    if (!");
        print_group(text, &primitive->shape);
        coop_bytes_printf(text, "::is_member())\n        return%s;\n", abi == ABI_NUMBA ? " 0" : "");
    }
    coop_bytes_puts(text, "    coop::enter<");
    print_group(text, &primitive->shape);
    coop_bytes_printf(text, ", coop_options_%zu>();\n", function->definition);
    if (!group_can(primitive->shape.group, IN_ONE_BLOCK)) {
        coop_bytes_puts(text, "    ");
        print_group(text, &primitive->shape);
        coop_bytes_printf(text, "::require_launch<coop_options_%zu>();\n", function->definition);
    }
}

static void print_checks(CoopBytes *text, const Function *function, Abi abi)
{
    const Primitive *primitive = function->primitive;
    /* A row's threads meet in few of their calls, and those check for themselves. */
    if (primitive->shape.group != GROUP_ROW && !primitive->family->is_local)
        print_entry(text, function, abi);
    for (const Param *const *param = primitive->family->params; *param; param++) {
        const Range *range = (*param)->range;
        if (range && primitive_takes(primitive, *param) && !primitive->shape.row.prechecked)
            coop_bytes_printf(
                text, "    coop::require_between<coop_options_%zu>(\"%s\", %s, %" PRId64 ", %" PRId64 ");\n",
                function->definition, (*param)->name, (*param)->name,
                range->mirrored ? -range->highest(primitive) : range->lowest, range->highest(primitive));
    }
}

static void print_argument(CoopBytes *text, const Primitive *primitive, const Param *param)
{
    bool taken = primitive_takes(primitive, param);
    const Range *range = param->range;
    if (!taken && param->extent) {
        coop_bytes_puts(text, "nullptr");
    } else if (!taken) {
        coop_bytes_printf(text, "%" PRId64,
                          !range                     ? 0
                          : range->absent_is_highest ? range->highest(primitive)
                                                     : range->lowest);
    } else if (param->extent && !param->untyped) {
        Dtype dtype = primitive_param_dtype(primitive, param);
        coop_bytes_puts(text, param->direction == DIRECTION_IN ? "(const " : "(");
        dtype_print_device_type(&dtype, text);
        coop_bytes_printf(text, "*)%s", param->name);
    } else {
        coop_bytes_puts(text, param->name);
    }
}

static void print_call(CoopBytes *text, const Function *function)
{
    const Primitive *primitive = function->primitive;
    coop_bytes_printf(text, "    coop_%zu::run((coop_%zu::Scratch*)", function->definition,
                      function->definition);
    if (function->region >= 0)
        coop_bytes_printf(text, "coop_region_%d.slice()", function->region);
    else
        coop_bytes_puts(text, primitive->caller_storage ? "storage" : "nullptr");
    for (const Param *const *param = primitive->family->params; *param; param++) {
        if ((*param)->own_only && coop_starts_with(code_of(function)->header, "cub/"))
            continue;
        coop_bytes_puts(text, ", ");
        print_argument(text, primitive, *param);
    }
    coop_bytes_puts(text, ");\n");
}

/* A default symbol is inline, so that it may arrive twice. The caller's is strong, so that it may not. */
static void print_definition(CoopBytes *text, const Function *function, Abi abi, const char *scope)
{
    const Primitive *primitive = function->primitive;
    bool merges = !primitive->symbol.text[0];
    if (merges && scope)
        coop_bytes_printf(text, "\n#ifndef COOP_HAS_%1$s\n#define COOP_HAS_%1$s", function->symbol.text);
    coop_bytes_printf(text, "\n" EXTERN_C "%s\n", merges ? "__forceinline__" : "__inline_hint__");
    print_signature(text, function, abi);
    coop_bytes_puts(text, "\n{\n");
    if (scope)
        coop_bytes_printf(text, "    using namespace %1$s;\n    namespace coop = %1$s::coop;\n", scope);
    print_checks(text, function, abi);
    print_call(text, function);
    if (primitive_syncs(primitive)) {
        coop_bytes_puts(text, "    ");
        print_group(text, &primitive->shape);
        coop_bytes_puts(text, "::sync();\n");
    }
    coop_bytes_puts(text, abi == ABI_NUMBA ? "    return 0;\n}\n" : "}\n");
    if (merges && scope)
        coop_bytes_puts(text, "#endif\n");
    else if (merges)
        coop_bytes_printf(text, "template __device__ auto coop::emit<%s>();\n", function->symbol.text);
}

static void print_include(CoopBytes *text, const char *header)
{
    char name[64];
    snprintf(name, sizeof name, "\"coop/%s\"", header);
    if (!strstr(coop_bytes_text(text), name))
        coop_bytes_printf(text, "#include %s\n", name);
}

/* Only the groups and families that the bundle names, since every header costs every compile. */
void source_print_includes(CoopBytes *text, const Plan *plan)
{
    coop_bytes_puts(text, implementations[plan->implementation].prelude);
    for (size_t i = 0; i < plan->bundle->count; i++) {
        const Shape *shape = &plan->functions[i].primitive->shape;
        print_include(text, group_kinds[shape->group].header);
        if (shape->group == GROUP_WARP && shape_leaves_over(shape))
            print_include(text, "own/lanes.cuh");
        print_include(text, code_of(&plan->functions[i])->header);
    }
    coop_bytes_puts(text, "\n");
}

void source_print_types(CoopBytes *text, const Plan *plan)
{
    const Bundle *bundle = plan->bundle;
    coop_bytes_printf(text, "inline namespace coop_plan_%.16s {\n", coop_digest_hex(&plan->digest).text);
    if (bundle->count > 0) {
        const unsigned *block_dim = plan->functions[0].primitive->shape.block_dim;
        coop_bytes_printf(text, "\nusing coop_block = coop::Block<%u, %u, %u>;\n", block_dim[0], block_dim[1],
                          block_dim[2]);
    }
    if (bundle->has_rows)
        row_print_group(text, plan);
    for (size_t i = 0; i < bundle->count; i++)
        if (plan->functions[i].definition == i)
            print_instance(text, plan, i);
    for (size_t region = 0; region < plan->region_count; region++)
        print_region(text, plan, region);
    coop_bytes_puts(text, "\n} // namespace\n");
}

void source_print_definitions(CoopBytes *text, const Plan *plan, const char *scope)
{
    for (size_t i = 0; i < plan->bundle->count; i++)
        if (plan->functions[i].definition == i)
            print_definition(text, &plan->functions[i], plan->bundle->abi, scope);
}

char *source_unit(const Plan *plan)
{
    CoopBytes text = {0};
    source_print_includes(&text, plan);
    print_externs(&text, plan->bundle);
    source_print_types(&text, plan);
    print_layout(&text, plan);
    source_print_definitions(&text, plan, NULL);
    return coop_bytes_take(&text);
}
