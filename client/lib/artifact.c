#include "client/lib/artifact.h"

#include "proto/fields.h"
#include "proto/utf8.h"

#include <stdio.h>
#include <string.h>

typedef struct Primitive {
    CoopPrimitiveInfo info;
    CoopParamInfo *params;
} Primitive;

/* The strings of the public structs point into `manifest`. */
struct CoopArtifact {
    CoopArtifactInfo info;
    CoopRecord *record; /* or NULL, and then `plan` is set */
    char *plan;
    cJSON *manifest;
    Primitive *primitives;
    CoopExternInfo *externs;
    char *endpoint;
    char cache[16];
};

static const char *text_of(const cJSON *object, const char *name)
{
    const char *text = coop_json_text(object, name);
    return text ? text : "";
}

static int64_t count_in(const cJSON *value)
{
    int64_t count = -1;
    return coop_value_integer(value, &count) && count >= 0 ? count : -1;
}

static int64_t count_of(const cJSON *object, const char *name)
{
    return count_in(coop_json_member(object, name));
}

static const cJSON *list_of(const cJSON *object, const char *name)
{
    const cJSON *member = coop_json_member(object, name);
    return cJSON_IsArray(member) ? member : NULL;
}

/* Zeroed room for each element of `list`; NULL only without memory. */
static void *room_for(const cJSON *list, size_t size)
{
    return calloc((size_t)cJSON_GetArraySize(list) + 1, size);
}

static bool read_primitive(const cJSON *json, Primitive *primitive)
{
    const cJSON *storage = coop_json_member(json, "storage");
    const cJSON *state = coop_json_member(json, "state");
    /* Records that do not say are from before there was any other. */
    const char *implementation = coop_json_text(json, "implementation");
    primitive->info = (CoopPrimitiveInfo){
        .op = text_of(coop_json_member(json, "request"), "op"),
        .symbol = text_of(json, "symbol"),
        .declaration = text_of(json, "declaration"),
        .sync = text_of(json, "sync"),
        .storage_owner = text_of(storage, "owner"),
        .storage_scope = text_of(storage, "scope"),
        .storage_size = count_of(storage, "size"),
        .storage_align = count_of(storage, "align"),
        .storage_instances = count_of(storage, "instances"),
        .exclusive_offset = -1,
        .implementation = implementation ? implementation : "cub",
        .state_bytes = count_of(state, "bytes"),
        .state_bytes_per_tile = count_of(state, "bytes_per_tile"),
    };
    const cJSON *params = list_of(json, "params");
    if (!(primitive->params = room_for(params, sizeof *primitive->params)))
        return false;
    const cJSON *param = NULL;
    cJSON_ArrayForEach (param, params) {
        primitive->params[primitive->info.param_count++] = (CoopParamInfo){
            .name = text_of(param, "name"),
            .dtype = cJSON_IsObject(coop_json_member(param, "dtype")) ? "opaque" : text_of(param, "dtype"),
            .direction = text_of(param, "direction"),
            .count = count_of(param, "count"),
            .pointer = cJSON_IsTrue(coop_json_member(param, "pointer")),
        };
    }
    return true;
}

static bool read_primitives(CoopArtifact *artifact, const cJSON *offsets)
{
    const cJSON *primitives = list_of(artifact->manifest, "primitives");
    if (!(artifact->primitives = room_for(primitives, sizeof *artifact->primitives)))
        return false;
    const cJSON *offset = offsets ? offsets->child : NULL;
    const cJSON *json = NULL;
    cJSON_ArrayForEach (json, primitives) {
        Primitive *primitive = &artifact->primitives[artifact->info.primitive_count++];
        if (!read_primitive(json, primitive))
            return false;
        if (offset && strcmp(primitive->info.storage_owner, "caller") == 0) {
            primitive->info.exclusive_offset = count_in(offset);
            offset = offset->next;
        }
    }
    return true;
}

static bool read_externs(CoopArtifact *artifact)
{
    const cJSON *externs = list_of(artifact->manifest, "externs");
    if (!(artifact->externs = room_for(externs, sizeof *artifact->externs)))
        return false;
    const cJSON *json = NULL;
    cJSON_ArrayForEach (json, externs)
        artifact->externs[artifact->info.extern_count++] =
            (CoopExternInfo){text_of(json, "symbol"), text_of(json, "declaration")};
    return true;
}

static bool describe(CoopArtifact *artifact, const char *text)
{
    const cJSON *manifest = artifact->manifest;
    const cJSON *toolchain = coop_json_member(manifest, "toolchain");
    const cJSON *layouts = coop_json_member(manifest, "caller_storage");
    const cJSON *overlaid = coop_json_member(layouts, "shared");
    const cJSON *exclusive = coop_json_member(layouts, "exclusive");
    artifact->info = (CoopArtifactInfo){
        .key = text_of(manifest, "key"),
        .format = text_of(manifest, "format"),
        .arch = text_of(manifest, "arch"),
        .abi = text_of(manifest, "abi"),
        .nvrtc = text_of(toolchain, "nvrtc"),
        .cccl = text_of(toolchain, "cccl"),
        .header = text_of(manifest, "header"),
        .source = text_of(manifest, "source"),
        .log = text_of(manifest, "log"),
        .cache = artifact->cache,
        .endpoint = "",
        .manifest = text,
        .shared_bytes = count_of(manifest, "shared_bytes"),
        .overlaid_size = count_of(overlaid, "size"),
        .overlaid_align = count_of(overlaid, "align"),
        .exclusive_size = count_of(exclusive, "size"),
        .exclusive_align = count_of(exclusive, "align"),
        .max_registers = count_of(manifest, "max_registers"),
    };
    return read_primitives(artifact, list_of(exclusive, "offsets")) && read_externs(artifact);
}

static const char *find_damage(const CoopArtifact *artifact)
{
    const CoopArtifactInfo *info = &artifact->info;
    if (!*info->format || !*info->arch)
        return "its manifest names no format or architecture";
    if (artifact->record && strcmp(info->key, coop_digest_hex(&artifact->record->key).text) != 0)
        return "its manifest is that of another key";
    for (int i = 0; i < info->primitive_count; i++)
        if (!*artifact->primitives[i].info.symbol || !*artifact->primitives[i].info.declaration)
            return "its manifest has a primitive without a symbol or declaration";
    return NULL;
}

static CoopArtifact *read_manifest(CoopRecord *record, const char *text, size_t size, const char **damage)
{
    *damage = NULL;
    AUTO_ARTIFACT CoopArtifact *artifact = calloc(1, sizeof *artifact);
    if (!artifact)
        return NULL;
    artifact->record = record ? coop_record_ref(record) : NULL;

    CoopProblem problem = {0};
    artifact->manifest = coop_json_parse(text, size, &problem);
    if (!artifact->manifest && problem.code != COOP_CODE_OUT_OF_MEMORY)
        *damage = "its manifest is not JSON";
    if (!artifact->manifest || !describe(artifact, text) || (*damage = find_damage(artifact)))
        return NULL;
    return TAKE(artifact);
}

CoopArtifact *artifact_from_record(CoopRecord *record, const char **damage)
{
    return read_manifest(record, record->manifest, record->manifest_size, damage);
}

CoopArtifact *artifact_from_plan(CoopBytes *manifest, const char **damage)
{
    CoopArtifact *artifact = read_manifest(NULL, manifest->data, manifest->size, damage);
    if (artifact)
        artifact->plan = coop_bytes_take(manifest);
    return artifact;
}

bool artifact_set_origin(CoopArtifact *artifact, const char *endpoint, const char *cache)
{
    snprintf(artifact->cache, sizeof artifact->cache, "%s", cache);
    coop_utf8_repair(artifact->cache);
    artifact->info.endpoint = artifact->endpoint = strdup(endpoint);
    return artifact->endpoint != NULL;
}

const CoopRecord *artifact_record(const CoopArtifact *artifact)
{
    return artifact->record;
}

const cJSON *artifact_manifest(const CoopArtifact *artifact)
{
    return artifact->manifest;
}

const void *coop_artifact_data(const CoopArtifact *artifact, size_t *size)
{
    const CoopRecord *record = artifact ? artifact->record : NULL;
    if (size)
        *size = record ? record->payload_size : 0;
    return record ? record->payload : NULL;
}

const CoopArtifactInfo *coop_artifact_info(const CoopArtifact *artifact)
{
    return artifact ? &artifact->info : NULL;
}

const CoopPrimitiveInfo *coop_artifact_primitive(const CoopArtifact *artifact, int primitive)
{
    bool exists = artifact && primitive >= 0 && primitive < artifact->info.primitive_count;
    return exists ? &artifact->primitives[primitive].info : NULL;
}

const CoopParamInfo *coop_artifact_param(const CoopArtifact *artifact, int primitive, int param)
{
    const CoopPrimitiveInfo *owner = coop_artifact_primitive(artifact, primitive);
    bool exists = owner && param >= 0 && param < owner->param_count;
    return exists ? &artifact->primitives[primitive].params[param] : NULL;
}

const CoopExternInfo *coop_artifact_extern(const CoopArtifact *artifact, int index)
{
    return artifact && index >= 0 && index < artifact->info.extern_count ? &artifact->externs[index] : NULL;
}

void coop_artifact_free(CoopArtifact *artifact)
{
    if (!artifact)
        return;
    for (int i = 0; i < artifact->info.primitive_count; i++)
        free(artifact->primitives[i].params);
    free(artifact->primitives);
    free(artifact->externs);
    free(artifact->endpoint);
    free(artifact->plan);
    cJSON_Delete(artifact->manifest);
    coop_record_unref(artifact->record);
    free(artifact);
}

void artifact_release(CoopArtifact **artifact)
{
    coop_artifact_free(TAKE(*artifact));
}
