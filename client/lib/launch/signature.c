#include "client/lib/launch/signature.h"

#include "client/lib/manifest.h"
#include "proto/fields.h"

#include <limits.h>

static const char *const part_names[] = {"zero",    "data",   "count",     "item_size", "shape",
                                         "strides", "halves", "workspace", NULL};

static bool flag_of(const cJSON *json, const char *name)
{
    return cJSON_IsTrue(coop_json_member(json, name));
}

/* Returns how many slots they take, or 0 if this release cannot pass them. */
static size_t read_parts(const cJSON *words, Param *param)
{
    size_t slots = 0;
    const cJSON *word = NULL;
    cJSON_ArrayForEach (word, words) {
        int part = cJSON_IsString(word) ? coop_word_index(word->valuestring, part_names) : -1;
        bool is_per_axis = part == PART_SHAPE || part == PART_STRIDES;
        bool is_complex = param->number && param->number->kind == NUMBER_COMPLEX;
        bool fits = part == PART_HALVES ? is_complex && !words->child->next : param->info.pointer;
        if (part < 0 || !fits || param->part_count == MOST_PARTS || (is_per_axis && param->rank < 0))
            return 0;
        param->parts[param->part_count++] = (Part)part;
        slots += is_per_axis ? (size_t)param->rank : part == PART_HALVES ? 2 : 1;
    }
    return slots;
}

static size_t read_param(const cJSON *json, Param *param)
{
    const char *dtype = manifest_text(json, "dtype");
    const char *layout = coop_json_text(json, "layout");
    bool is_void = strcmp(dtype, "void") == 0;
    int64_t rank = manifest_count(json, "rank");
    int64_t unit = manifest_count(json, "stride_unit");
    *param = (Param){
        .info = {manifest_text(json, "name"), manifest_text(json, "type"), dtype,
                 manifest_count(json, "size"), flag_of(json, "pointer"), flag_of(json, "written"),
                 flag_of(json, "state")},
        .takes_any_dtype = is_void || !*dtype || strcmp(dtype, "opaque") == 0,
        .rank = rank <= MOST_AXES ? (int)rank : -1,
        .layout = (char)(layout               ? *layout
                         : is_void || !*dtype ? 'A'
                                              : 'C'),
        .stride_unit = unit > 0 ? unit : 1,
        .extents = manifest_list(json, "extents"),
    };
    param->number = param->info.pointer ? NULL : number_named(dtype);
    const cJSON *parts = manifest_list(json, "passed_as");
    param->is_dropped = parts && !parts->child;
    return parts ? read_parts(parts, param) : 1;
}

/* Among the parameter's own slots, or -1. */
static int workspace_slot_of(const Param *param)
{
    int slot = 0;
    for (const Part *part = param->parts; part < param->parts + param->part_count; part++) {
        if (*part == PART_WORKSPACE)
            return slot;
        slot += *part == PART_SHAPE || *part == PART_STRIDES ? param->rank : 1;
    }
    return -1;
}

/* The workspace is a last parameter that takes no argument, or a part of an array. */
static void read_params(const cJSON *params, Signature *signature)
{
    bool has_workspace = false;
    const cJSON *each = NULL;
    cJSON_ArrayForEach (each, params) {
        if (flag_of(each, "workspace") && !each->next) {
            has_workspace = true;
            signature->workspace_slot = signature->slots++;
            break;
        }
        Param *param = &signature->params[signature->info.param_count++];
        size_t slots = read_param(each, param);
        if (slots == 0 && !param->is_dropped)
            signature->fault = "its manifest passes a parameter in a way that this library does not know";
        if (workspace_slot_of(param) >= 0) {
            has_workspace = true;
            signature->workspace_slot = signature->slots + (size_t)workspace_slot_of(param);
        }
        signature->slots += slots;
    }
    if (has_workspace != (signature->workspace_bytes > 0) ||
        signature->zeroed_bytes > signature->workspace_bytes)
        signature->fault =
            "it sums its rows, so its last parameter must be a void* that it gives to open_sum";
}

static void read_shape(const cJSON *list, unsigned shape[3])
{
    for (int axis = 0; list && axis < 3; axis++) {
        int64_t size = manifest_count_in(cJSON_GetArrayItem(list, axis));
        shape[axis] = size > 0 && size <= UINT_MAX ? (unsigned)size : 1;
    }
}

bool signature_read(const cJSON *manifest, const cJSON *json, Signature *signature)
{
    int64_t dynamic = manifest_count(json, "dynamic_shared_bytes");
    int64_t rows = manifest_count(json, "rows_per_block");
    int64_t carveout = manifest_count(json, "carveout");
    int64_t workspace = manifest_count(json, "workspace_bytes");
    int64_t zeroed = manifest_count(json, "zeroed_bytes");
    const cJSON *params = manifest_list(json, "params");
    *signature = (Signature){
        .info = {manifest_text(json, "name"), manifest_text(json, "symbol"),
                 .registers = manifest_count(json, "registers"),
                 .local_bytes = manifest_count(json, "local_bytes"),
                 .shared_bytes = manifest_count(json, "shared_bytes"),
                 .dynamic_shared_bytes = dynamic > 0 ? dynamic : 0, .rows_per_block = rows > 0 ? rows : 0},
        .params = manifest_room_for(params, sizeof(Param)),
        .workspace_bytes = workspace > 0 ? (size_t)workspace : 0,
        .zeroed_bytes = zeroed > 0 ? (size_t)zeroed : 0,
        .is_cooperative = flag_of(manifest, "cooperative"),
        .needs_dynamic_shared = flag_of(json, "needs_dynamic_shared"),
        .carveout = carveout <= 100 ? (int)carveout : -1,
    };
    if (!signature->params)
        return false;
    read_shape(manifest_list(json, "block_dim"), signature->info.block_dim);
    read_shape(manifest_list(json, "cluster_dim"), signature->info.cluster_dim);
    if (!params || !*signature->info.symbol)
        signature->fault = "its manifest has no symbol or no params";
    read_params(params, signature);
    return true;
}
