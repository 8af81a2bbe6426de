/* A request to /v1/kernels, and then what the launcher makes of the record that it stores. No writer may come
 * to another's key, whatever the request says. */
#include "client/lib/error.h"
#include "proto/json.h"
#include "server/service/kernel_request.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum { MOST_ARGUMENTS = 64 };

/* A grid of 0 checks and packs the arguments, and needs no GPU. */
static void pack(CoopKernel *kernel)
{
    static const int64_t shape[] = {2, 3};
    static const char bytes[64];
    CoopArgument arguments[MOST_ARGUMENTS];
    int count = coop_kernel_info(kernel)->param_count;
    for (int turn = 0; count <= MOST_ARGUMENTS && turn < 3; turn++) {
        for (int i = 0; i < count; i++) {
            const CoopKernelParamInfo *param = coop_kernel_param(kernel, i);
            arguments[i] = param->pointer ? coop_array(bytes, param->dtype, 6)
                           : turn == 0    ? coop_integer(1)
                           : turn == 1    ? coop_real(0.5)
                                          : coop_host_array(bytes, "uint8", 16);
            arguments[i].shape = turn == 1 ? shape : NULL;
            arguments[i].rank = turn == 1 ? 2 : 0;
        }
        AUTO_ERROR CoopError *error = NULL;
        CoopStatus status = coop_launch(kernel, &(CoopLaunch){.block = {32, 1, 1}}, arguments, count, &error);
        MUST(status == COOP_OK || (status == COOP_ERROR_ARGUMENT && error->message[0]));
    }
}

static void open_kernels(const CoopRecord *record)
{
    CoopArtifact *artifact = NULL;
    if (coop_artifact_new(record->manifest, record->payload, record->payload_size, &artifact, NULL) !=
        COOP_OK)
        return;
    for (int i = 0; i < coop_artifact_info(artifact)->kernel_count; i++) {
        CoopKernel *kernel = NULL;
        if (coop_kernel_open(artifact, coop_artifact_kernel(artifact, i)->symbol, &kernel, NULL) == COOP_OK)
            pack(kernel);
        coop_kernel_close(kernel);
    }
    coop_artifact_free(artifact);
}

/* False if it is refused. */
static bool key_for(const CoopBytes *body, const char *who, CoopDigest *key)
{
    CoopDigest writer = coop_digest(who, strlen(who));
    AUTO_PROBLEM CoopProblem problem = {0};
    KernelRequest request = {0};
    if (!kernel_request_parse(body, &writer, &(CoopDigest){0}, &request, &problem)) {
        MUST(coop_code_status(problem.code) / 100 == 4 && problem.detail[0] && !request.record);
        return false;
    }
    *key = coop_identity_key(&request.identity);
    AUTO_RECORD CoopRecord *record = request.record;
    if (!record)
        return true;
    AUTO_JSON cJSON *manifest = coop_json_parse(record->manifest, strlen(record->manifest), &problem);
    MUST(!request.claims && coop_digest_equal(&record->key, key));
    MUST(manifest && strcmp(coop_json_text(manifest, "key"), coop_digest_hex(key).text) == 0);
    open_kernels(record);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BYTES CoopBytes body = {0};
    coop_bytes_append(&body, data, size);
    CoopDigest hers;
    CoopDigest his;
    if (key_for(&body, "alice", &hers))
        MUST(key_for(&body, "bob", &his) && !coop_digest_equal(&hers, &his));
    return 0;
}
