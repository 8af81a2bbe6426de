#include "client/coopctl/delivery.h"

#include "client/lib/artifact.h"
#include "client/lib/client.h"
#include "proto/fields.h"
#include "proto/host/store.h"

static CoopError *add_to_pack(const char *pack, const CoopRecord *record)
{
    AUTO_FREE char *path = coop_pack_record_path(pack, record);
    if (!path)
        return error_memory();
    /* A record that is there stays untouched, which spares rsync and image layers. */
    const char *damage = NULL;
    AUTO_RECORD CoopRecord *present = coop_record_read(path, &record->key, &damage);
    return present || coop_record_write(path, record) ? NULL : error_file("write", path);
}

static CoopError *send_one(const Destination *destination, const CoopRequest *request, Delivery *delivery,
                           int *primitive_count)
{
    char path[32];
    const cJSON *root = request ? request->root : NULL;
    const char *route = coop_json_member(root, "kernel")   ? "kernels"
                        : coop_json_member(root, "inputs") ? "link"
                                                           : "compile";
    snprintf(path, sizeof path, "/v1/%s%s", route, destination->pack ? "" : "?store=true");
    AUTO_ARTIFACT CoopArtifact *artifact = NULL;
    CoopError *error =
        client_post(destination->client, (Call){path, .kind = REPLY_RECORD}, request, &artifact);
    if (error)
        return error;
    const CoopArtifactInfo *info = coop_artifact_info(artifact);
    const CoopRecord *record = artifact_record(artifact);
    *primitive_count = info->primitive_count;
    delivery->keys[delivery->key_count++] = record->key;
    delivery->compiled |= strcmp(info->cache, "compiled") == 0;
    delivery->bytes += strcmp(info->cache, "pack") == 0 ? 0 : record->size;
    return destination->pack ? add_to_pack(destination->pack, record) : NULL;
}

/* In the format in which the link had them. */
static void keep_only_primitives(CoopRequest *link)
{
    bool has_ltoir = false;
    const cJSON *input = NULL;
    cJSON_ArrayForEach (input, coop_json_member(link->root, "inputs"))
        has_ltoir |= coop_word_equal(member_text(input, "type"), "cuda") ||
                     coop_word_equal(member_text(input, "type"), "ltoir");
    coop_request_set(link, COOP_BUNDLE, "inputs", NULL);
    coop_request_set(link, COOP_BUNDLE, "options", NULL);
    coop_request_set(link, COOP_BUNDLE, "format", has_ltoir ? NULL : "ptx");
}

CoopError *delivery_send(const Destination *destination, const Entry *entry, Delivery *delivery)
{
    AUTO_REQUEST CoopRequest *request = coop_request_from_json(entry->json, strlen(entry->json));
    int primitive_count = 0;
    CoopError *error = send_one(destination, request, delivery, &primitive_count);
    if (error || primitive_count == 0 || !coop_json_member(request->root, "inputs"))
        return error;
    keep_only_primitives(request);
    return send_one(destination, request, delivery, &primitive_count);
}

CoopError *delivery_confirm(const Destination *destination, const Delivery *delivery)
{
    for (const CoopDigest *key = delivery->keys; key < delivery->keys + delivery->key_count; key++) {
        char path[sizeof "/v1/shared/" + sizeof(CoopHex)];
        snprintf(path, sizeof path, "/v1/shared/%s", coop_digest_hex(key).text);
        AUTO_ARTIFACT CoopArtifact *artifact = NULL;
        AUTO_ERROR CoopError *error = client_call_for_artifact(
            destination->client, &(Call){path, NULL, REPLY_RECORD, .key = key}, &artifact);
        if (error && (error->status == COOP_ERROR_NOT_FOUND || error->status == COOP_ERROR_DAEMON))
            return error_new(COOP_ERROR_DAEMON, "not_shared", "it is not in the shared store: %.300s",
                             error->message);
        if (error)
            return TAKE(error);
    }
    return NULL;
}
