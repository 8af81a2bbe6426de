#include "server/service/build.h"

CoopDigest device_code_digest(void)
{
    CoopHasher hasher = coop_hasher_start("coopd device code");
    for (const DeviceHeader *header = device_headers; header->name; header++) {
        coop_hasher_text(&hasher, header->name);
        coop_hasher_text(&hasher, header->text);
    }
    return coop_hasher_finish(&hasher);
}

static bool is_awaited(const Job *job)
{
    return cache_is_awaited(&CONTAINER_OF(job, Build, job)->maker);
}

void build_init(Build *build, const BuildSpec *spec)
{
    *build = (Build){
        .builders = spec->builders,
        .request = request_ref(spec->request),
        .arch = spec->arch,
        .format = spec->request->format,
        .client = spec->client,
        .identity.producer = spec->toolchain->nvrtc,
        .job = {.spec.toolchain = *spec->toolchain, .is_awaited = is_awaited},
    };
}

void build_clear(Build *build)
{
    plan_free(build->plan);
    request_unref(build->request);
    coop_bytes_clear(&build->job.message);
}

uint32_t build_seed(CoopDigest digest)
{
    return (uint32_t)digest.bytes[0] << 22 | (uint32_t)digest.bytes[1] << 14 |
           (uint32_t)digest.bytes[2] << 6 | digest.bytes[3] >> 2;
}

CoopJsonWriter build_start_manifest(const Build *build, const JobResult *result)
{
    CoopJsonWriter json = coop_json_start();
    CoopDigest key = coop_identity_key(&build->identity);
    coop_json_string(&json, json.root, "key", coop_digest_hex(&key).text);
    coop_json_string(&json, json.root, "format", format_names[build->format]);
    coop_json_string(&json, json.root, "arch", arch_name(build->arch).text);
    coop_json_string(&json, json.root, "release", COOP_RELEASE);
    coop_json_bool(&json, json.root, "lineinfo", build->request->lineinfo);
    if (result) {
        CoopDigest payload = coop_digest(result->payload, result->payload_size);
        coop_json_number(&json, json.root, "size", (double)result->payload_size);
        coop_json_string(&json, json.root, "sha256", coop_digest_hex(&payload).text);
    } else {
        coop_json_string(&json, json.root, "size", NULL);
        coop_json_string(&json, json.root, "sha256", NULL);
    }
    toolchain_describe(&build->job.spec.toolchain, build->job.spec.kind == JOB_LINK, &json,
                       coop_json_object(&json, json.root, "toolchain"));
    return json;
}

void build_deliver(Build *build, const CoopJsonWriter *manifest, const char *tail, const JobResult *result)
{
    AUTO_FREE char *text = coop_json_print(manifest);
    if (text && tail) {
        AUTO_FREE char *head = TAKE(text);
        text = coop_format("%.*s,%s", (int)strlen(head) - 1, head, tail);
    }
    AUTO_RECORD CoopRecord *record =
        text ? coop_record_new(&build->identity, text, result->payload, result->payload_size) : NULL;
    CoopProblem problem = {0};
    coop_fail_memory(&problem);
    cache_made(&build->maker, record, &problem);
}
