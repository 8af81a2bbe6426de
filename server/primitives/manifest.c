/* Writes a plan as the manifest's JSON. */
#include "server/primitives/plan.h"

/* Only the compiler knows the size of scratch. */
static void add_size(CoopJsonWriter *json, cJSON *parent, const char *name, bool known, uint64_t size)
{
    coop_json_add(json, parent, name, known ? cJSON_CreateNumber((double)size) : cJSON_CreateNull());
}

static void add_footprint(CoopJsonWriter *json, cJSON *parent, bool known, Footprint footprint)
{
    add_size(json, parent, "size", known, footprint.size);
    add_size(json, parent, "align", known, footprint.align);
}

static void add_param(CoopJsonWriter *json, cJSON *params, const Primitive *primitive, const Param *param)
{
    cJSON *object = coop_json_object(json, params, NULL);
    Dtype dtype = primitive_param_dtype(primitive, param);
    const Extent *extent = param->extent;
    coop_json_string(json, object, "name", param->name);
    dtype_describe(&dtype, json, object, "dtype");
    coop_json_bool(json, object, "pointer", extent != NULL);
    coop_json_string(json, object, "direction", direction_names[param->direction]);
    add_size(json, object, "count", !extent || !extent->unbounded,
             extent ? primitive_count(primitive, extent) : 1);
}

static void add_params(CoopJsonWriter *json, cJSON *parent, const Primitive *primitive)
{
    static const Extent shared = {.unbounded = true};
    static const Param storage = {"storage", .dtype = "uint8", .direction = DIRECTION_INOUT,
                                  .extent = &shared};
    cJSON *params = coop_json_array(json, parent, "params");
    if (primitive->caller_storage)
        add_param(json, params, primitive, &storage);
    for (const Param *const *param = primitive->family->params; *param; param++)
        if (primitive_takes(primitive, *param))
            add_param(json, params, primitive, *param);
}

static void add_state(CoopJsonWriter *json, cJSON *state, const Primitive *primitive)
{
    coop_json_number(json, state, "bytes", STATE_HEADER);
    coop_json_number(json, state, "bytes_per_tile", state_bytes_per_tile(primitive));
    coop_json_number(json, state, "align", STATE_CELL);
}

static void add_function(CoopJsonWriter *json, cJSON *list, const Plan *plan, const Function *function)
{
    const Primitive *primitive = function->primitive;
    const char *group = group_names[primitive->shape.group];
    bool uses_scratch = primitive_uses_scratch(primitive);
    cJSON *object = coop_json_object(json, list, NULL);
    coop_json_string(json, object, "symbol", function->symbol.text);
    primitive_describe(primitive, json, coop_json_object(json, object, "request"));
    coop_json_string(json, object, "implementation", implementations[function->method.implementation].name);
    coop_json_string(json, object, "declaration", function->declaration);
    add_params(json, object, primitive);

    cJSON *storage = coop_json_object(json, object, "storage");
    coop_json_string(json, storage, "owner",
                     !uses_scratch               ? "none"
                     : primitive->caller_storage ? "caller"
                                                 : "internal");
    coop_json_string(json, storage, "scope", group);
    add_footprint(json, storage, plan->has_layout || !uses_scratch, function->scratch);
    coop_json_number(json, storage, "instances", shape_instances(&primitive->shape));
    coop_json_string(json, object, "sync", primitive_syncs(primitive) ? group : "none");
    if (primitive->family->looks_back)
        add_state(json, coop_json_object(json, object, "state"), primitive);
}

static void add_externs(CoopJsonWriter *json, const Bundle *bundle)
{
    cJSON *list = coop_json_array(json, json->root, "externs");
    for (size_t i = 0; i < bundle->extern_count; i++) {
        const Extern *function = &bundle->externs[i];
        AUTO_FREE char *declaration = source_extern_declaration(function);
        json->failed |= !declaration;
        cJSON *object = coop_json_object(json, list, NULL);
        coop_json_string(json, object, "symbol", function->symbol);
        coop_json_string(json, object, "role", function->option->name);
        dtype_describe(&function->operand, json, object, "dtype");
        dtype_describe(&function->result, json, object, "result_dtype");
        coop_json_bool(json, object, "state", function->has_state);
        coop_json_string(json, object, "declaration", declaration);
    }
}

static void add_caller_storage(CoopJsonWriter *json, const Plan *plan)
{
    cJSON *both = coop_json_object(json, json->root, "caller_storage");
    cJSON *overlaid = coop_json_object(json, both, "shared");
    cJSON *side_by_side = coop_json_object(json, both, "exclusive");
    cJSON *offsets = coop_json_array(json, side_by_side, "offsets");
    Footprint largest = {0, 1};
    uint64_t end = 0;
    bool known = true;
    for (const Function *each = plan->functions; each < plan->functions + plan->bundle->count; each++) {
        if (!each->primitive->caller_storage)
            continue;
        known = plan->has_layout;
        uint64_t offset = align_up(end, each->scratch.align);
        add_size(json, offsets, NULL, known, offset);
        end = offset + each->scratch.size;
        footprint_overlay(&largest, each->scratch);
    }
    add_footprint(json, overlaid, known, largest);
    add_footprint(json, side_by_side, known, (Footprint){end, largest.align});
}

void plan_describe(const Plan *plan, CoopJsonWriter *manifest)
{
    coop_json_string(manifest, manifest->root, "abi", abi_names[plan->bundle->abi]);
    coop_json_string(manifest, manifest->root, "header", plan->header);
    add_externs(manifest, plan->bundle);
    add_size(manifest, manifest->root, "shared_bytes", plan->has_layout || plan->region_count == 0,
             plan_shared_bytes(plan));
    coop_json_number(manifest, manifest->root, "max_registers", plan_max_registers(plan));
    coop_json_number(manifest, manifest->root, "max_shared_bytes", max_shared_bytes(plan->capability));
    add_caller_storage(manifest, plan);
    if (plan->bundle->has_rows)
        row_describe(plan, manifest);
    cJSON *list = coop_json_array(manifest, manifest->root, "primitives");
    for (size_t i = 0; i < plan->bundle->count; i++)
        add_function(manifest, list, plan, &plan->functions[i]);
}
