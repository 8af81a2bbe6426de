/* Kernels that a frontend compiles itself, and has the daemon keep: the calls of /v1/kernels. */
#include "client/lib/artifact.h"
#include "client/lib/client.h"

#include <string.h>

/* Only the connection that asked, for the claim lasts as long as that stays open. */
struct CoopClaim {
    Connection *connection;
};

static CoopError *check_name(const char *name)
{
    CoopDigest digest;
    if (name && coop_digest_parse(name, strlen(name), &digest))
        return NULL;
    return error_argument("a kernel's name is 64 hex digits, got \"%.80s\"", name ? name : "");
}

/* The request that stores it. NULL without memory. */
static CoopRequest *request_to_store(const char *name, const CoopArtifact *artifact)
{
    const CoopRecord *record = artifact_record(artifact);
    AUTO_BYTES CoopBytes data = {0};
    coop_base64_append(&data, record->payload, record->payload_size);
    AUTO_JSON_WRITER CoopJsonWriter json = coop_json_start();
    coop_json_string(&json, json.root, "kernel", name);
    cJSON *manifest =
        coop_json_add(&json, json.root, "manifest", cJSON_Duplicate(artifact_manifest(artifact), true));
    /* It differs between writers, and a trace would gain a line for each. */
    cJSON_DeleteItemFromObjectCaseSensitive(manifest, "key");
    coop_json_string(&json, json.root, "data", coop_bytes_text(&data));
    return json.failed || data.failed ? NULL : request_adopt(TAKE(json.root));
}

/* With the requests for its primitives, so that a pack also serves a frontend that must compile it again. */
static void note_in_trace(Trace *trace, const char *name, const CoopArtifact *artifact)
{
    const cJSON *manifest = artifact_manifest(artifact);
    if (!trace->path || cJSON_IsTrue(coop_json_member(manifest, "provisional")))
        return;
    const cJSON *each = NULL;
    cJSON_ArrayForEach (each, coop_json_member(manifest, "requests")) {
        AUTO_REQUEST CoopRequest *request = request_adopt(cJSON_Duplicate(each, true));
        trace_note(trace, request, cJSON_GetStringValue(coop_json_member(each, "arch")));
    }
    AUTO_REQUEST CoopRequest *request = request_to_store(name, artifact);
    trace_note(trace, request, NULL);
}

static CoopError *send_request(CoopClient *client, const char *name, const CoopRequest *request,
                               Connection **holder, CoopArtifact **artifact)
{
    AUTO_FREE char *body = NULL;
    CoopError *error = request_print(request, &body);
    Call call = {"/v1/kernels", body, REPLY_RECORD, .holder = holder};
    if (error || (error = client_call_for_artifact(client, &call, artifact)))
        return error;
    if (*artifact)
        note_in_trace(&client->trace, name, *artifact);
    return NULL;
}

static CoopError *fetch(CoopClient *client, const char *name, CoopArtifact **artifact, CoopClaim **claim)
{
    AUTO_FREE CoopClaim *made = calloc(1, sizeof *made);
    if (!made)
        return error_memory();
    AUTO_REQUEST CoopRequest *request = coop_request_new();
    coop_request_set(request, COOP_BUNDLE, "kernel", name);
    coop_request_set(request, COOP_BUNDLE, "claim", claim ? "true" : NULL);
    CoopError *error = send_request(client, name, request, claim ? &made->connection : NULL, artifact);
    if (!error && claim)
        *claim = made->connection ? TAKE(made) : NULL;
    return error;
}

CoopStatus coop_fetch_kernel(CoopClient *client, const char *name, CoopArtifact **artifact, CoopClaim **claim,
                             CoopError **error)
{
    CoopError *failure = check_name(name);
    return error_deliver(failure ? failure : fetch(client, name, artifact, claim), error);
}

CoopStatus coop_store_kernel(CoopClient *client, const char *name, const CoopArtifact *artifact,
                             CoopError **error)
{
    CoopError *failure = artifact && artifact_record(artifact)
                             ? check_name(name)
                             : error_argument("coop_store_kernel needs an artifact with code");
    if (failure)
        return error_deliver(failure, error);
    AUTO_REQUEST CoopRequest *request = request_to_store(name, artifact);
    AUTO_ARTIFACT CoopArtifact *stored = NULL;
    return error_deliver(send_request(client, name, request, NULL, &stored), error);
}

void coop_claim_free(CoopClaim *claim)
{
    if (claim)
        http_close(claim->connection);
    free(claim);
}
