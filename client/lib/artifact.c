#include "client/lib/artifact.h"

#include "client/lib/manifest.h"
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
    atomic_uint references; /* its owner's, and one for each open kernel */
    CoopRecord *record;     /* or NULL, and then `plan` is set */
    char *plan;
    cJSON *manifest;
    Primitive *primitives;
    CoopExternInfo *externs;
    Signature *kernels;
    Module module;
    char *endpoint;
    char cache[16];
};

static bool read_primitive(const cJSON *json, Primitive *primitive)
{
    const cJSON *storage = coop_json_member(json, "storage");
    const cJSON *state = coop_json_member(json, "state");
    /* Records that do not say are from before there was any other. */
    const char *implementation = coop_json_text(json, "implementation");
    primitive->info = (CoopPrimitiveInfo){
        .op = manifest_text(coop_json_member(json, "request"), "op"),
        .symbol = manifest_text(json, "symbol"),
        .declaration = manifest_text(json, "declaration"),
        .sync = manifest_text(json, "sync"),
        .storage_owner = manifest_text(storage, "owner"),
        .storage_scope = manifest_text(storage, "scope"),
        .storage_size = manifest_count(storage, "size"),
        .storage_align = manifest_count(storage, "align"),
        .storage_instances = manifest_count(storage, "instances"),
        .exclusive_offset = -1,
        .implementation = implementation ? implementation : "cub",
        .state_bytes = manifest_count(state, "bytes"),
        .state_bytes_per_tile = manifest_count(state, "bytes_per_tile"),
    };
    const cJSON *params = manifest_list(json, "params");
    if (!(primitive->params = manifest_room_for(params, sizeof *primitive->params)))
        return false;
    const cJSON *param = NULL;
    cJSON_ArrayForEach (param, params) {
        primitive->params[primitive->info.param_count++] = (CoopParamInfo){
            .name = manifest_text(param, "name"),
            .dtype =
                cJSON_IsObject(coop_json_member(param, "dtype")) ? "opaque" : manifest_text(param, "dtype"),
            .direction = manifest_text(param, "direction"),
            .count = manifest_count(param, "count"),
            .pointer = cJSON_IsTrue(coop_json_member(param, "pointer")),
        };
    }
    return true;
}

static bool read_primitives(CoopArtifact *artifact, const cJSON *offsets)
{
    const cJSON *primitives = manifest_list(artifact->manifest, "primitives");
    if (!(artifact->primitives = manifest_room_for(primitives, sizeof *artifact->primitives)))
        return false;
    const cJSON *offset = offsets ? offsets->child : NULL;
    const cJSON *json = NULL;
    cJSON_ArrayForEach (json, primitives) {
        Primitive *primitive = &artifact->primitives[artifact->info.primitive_count++];
        if (!read_primitive(json, primitive))
            return false;
        if (offset && strcmp(primitive->info.storage_owner, "caller") == 0) {
            primitive->info.exclusive_offset = manifest_count_in(offset);
            offset = offset->next;
        }
    }
    return true;
}

static bool read_externs(CoopArtifact *artifact)
{
    const cJSON *externs = manifest_list(artifact->manifest, "externs");
    if (!(artifact->externs = manifest_room_for(externs, sizeof *artifact->externs)))
        return false;
    const cJSON *json = NULL;
    cJSON_ArrayForEach (json, externs)
        artifact->externs[artifact->info.extern_count++] =
            (CoopExternInfo){manifest_text(json, "symbol"), manifest_text(json, "declaration")};
    return true;
}

static bool read_kernels(CoopArtifact *artifact)
{
    const cJSON *kernels = manifest_list(artifact->manifest, "kernels");
    if (!(artifact->kernels = manifest_room_for(kernels, sizeof *artifact->kernels)))
        return false;
    const cJSON *json = NULL;
    cJSON_ArrayForEach (json, kernels)
        if (!signature_read(artifact->manifest, json, &artifact->kernels[artifact->info.kernel_count++]))
            return false;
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
        .key = manifest_text(manifest, "key"),
        .format = manifest_text(manifest, "format"),
        .arch = manifest_text(manifest, "arch"),
        .abi = manifest_text(manifest, "abi"),
        .nvrtc = manifest_text(toolchain, "nvrtc"),
        .cccl = manifest_text(toolchain, "cccl"),
        .header = manifest_text(manifest, "header"),
        .source = manifest_text(manifest, "source"),
        .log = manifest_text(manifest, "log"),
        .cache = artifact->cache,
        .endpoint = "",
        .manifest = text,
        .shared_bytes = manifest_count(manifest, "shared_bytes"),
        .overlaid_size = manifest_count(overlaid, "size"),
        .overlaid_align = manifest_count(overlaid, "align"),
        .exclusive_size = manifest_count(exclusive, "size"),
        .exclusive_align = manifest_count(exclusive, "align"),
        .max_registers = manifest_count(manifest, "max_registers"),
    };
    return read_primitives(artifact, manifest_list(exclusive, "offsets")) && read_externs(artifact) &&
           read_kernels(artifact);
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
    artifact->references = 1;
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

/* It has the form of a record, with a key that follows from its contents. */
static CoopRecord *make_record(const cJSON *given, const char *text, const void *data, size_t size)
{
    CoopIdentity identity = {coop_digest(text, strlen(text)), .build = coop_digest(data, size)};
    CoopDigest key = coop_identity_key(&identity);
    AUTO_JSON_WRITER CoopJsonWriter json = {.root = cJSON_Duplicate(given, true)};
    cJSON_DeleteItemFromObjectCaseSensitive(json.root, "key");
    coop_json_string(&json, json.root, "key", coop_digest_hex(&key).text);
    if (!cJSON_HasObjectItem(json.root, "format"))
        coop_json_string(&json, json.root, "format", "cubin");
    AUTO_FREE char *manifest = coop_json_print(&json);
    return manifest ? coop_record_new(&identity, manifest, data, size) : NULL;
}

CoopStatus coop_artifact_new(const char *manifest, const void *data, size_t size, CoopArtifact **artifact,
                             CoopError **error)
{
    if (!manifest || (size && !data) || !artifact)
        return error_deliver(
            error_argument("coop_artifact_new needs a manifest, its code, and a place for the artifact"),
            error);
    CoopProblem problem = {0};
    AUTO_JSON cJSON *given = coop_json_parse(manifest, strlen(manifest), &problem);
    if (!given)
        return error_deliver(error_from_problem(&problem), error);
    if (!cJSON_IsObject(given) || size > COOP_RECORD_MAX_SIZE / 2)
        return error_deliver(error_argument("a manifest is a JSON object, and its code may have %d MiB",
                                            COOP_RECORD_MAX_SIZE >> 21),
                             error);
    AUTO_RECORD CoopRecord *record = make_record(given, manifest, size ? data : "", size);
    const char *damage = NULL;
    CoopArtifact *made = record ? artifact_from_record(record, &damage) : NULL;
    if (!made)
        return error_deliver(
            damage ? error_argument("the artifact cannot be made: %s", damage) : error_memory(), error);
    *artifact = made;
    return COOP_OK;
}

CoopArtifact *artifact_ref(const CoopArtifact *artifact)
{
    CoopArtifact *shared = (CoopArtifact *)artifact;
    shared->references++;
    return shared;
}

Module *artifact_module(CoopArtifact *artifact)
{
    return &artifact->module;
}

const Signature *artifact_signature(const CoopArtifact *artifact, int kernel)
{
    return artifact && kernel >= 0 && kernel < artifact->info.kernel_count ? &artifact->kernels[kernel]
                                                                           : NULL;
}

const CoopKernelInfo *coop_artifact_kernel(const CoopArtifact *artifact, int kernel)
{
    const Signature *signature = artifact_signature(artifact, kernel);
    return signature ? &signature->info : NULL;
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
    if (!artifact || --artifact->references > 0)
        return;
    module_clear(&artifact->module);
    for (int i = 0; i < artifact->info.kernel_count; i++)
        free(artifact->kernels[i].params);
    free(artifact->kernels);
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
