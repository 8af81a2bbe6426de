#include "server/service/kernel_request.h"

#include "proto/fields.h"
#include "server/compiler/arch.h"

static bool read_identity(const CoopFields *fields, const CoopDigest *writer, const CoopDigest *build,
                          CoopDigest *name, CoopIdentity *identity)
{
    const char *text = "";
    if (!coop_fields_require(fields, "kernel", "a SHA-256 of all that its code depends on") ||
        !coop_fields_string(fields, "kernel", &text))
        return false;
    if (!coop_digest_parse(text, strlen(text), name))
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, "", "kernel",
                               "must be 64 hex digits, got %s",
                               coop_value_show(coop_json_member(fields->object, "kernel")).text);
    CoopHasher hasher = coop_hasher_start("coopd kernel request 1");
    coop_hasher_bytes(&hasher, name, sizeof *name);
    identity->request = coop_hasher_finish(&hasher);
    hasher = coop_hasher_start("coopd kernel build");
    coop_hasher_bytes(&hasher, writer, sizeof *writer);
    coop_hasher_bytes(&hasher, build, sizeof *build);
    identity->build = coop_hasher_finish(&hasher);
    return true;
}

static bool check_manifest(const cJSON *manifest, Arch *arch, CoopProblem *problem)
{
    const char *named = coop_json_text(manifest, "arch");
    if (!named || !arch_parse(named, arch) || !arch->capability)
        return coop_fail_field(problem, COOP_CODE_INVALID_VALUE, "/manifest", "arch",
                               "must name the cubin's architecture, such as \"sm_90\"");
    if (!cJSON_IsArray(coop_json_member(manifest, "kernels")))
        return coop_fail_field(problem, COOP_CODE_INVALID_VALUE, "/manifest", "kernels",
                               "must be a list, as in a link's manifest");
    return true;
}

/* What the daemon states of the record comes first, and replaces what the caller says of it. */
static char *write_manifest(const cJSON *given, const CoopIdentity *identity, const CoopDigest *name,
                            Arch arch, const CoopBytes *code)
{
    static const char *const own[] = {"key", "kernel", "format", "arch", "size", "sha256", "data", NULL};
    CoopDigest key = coop_identity_key(identity);
    CoopDigest digest = coop_digest(coop_bytes_text(code), code->size);
    AUTO_JSON_WRITER CoopJsonWriter json = coop_json_start();
    coop_json_string(&json, json.root, "key", coop_digest_hex(&key).text);
    coop_json_string(&json, json.root, "kernel", coop_digest_hex(name).text);
    coop_json_string(&json, json.root, "format", "cubin");
    coop_json_string(&json, json.root, "arch", arch_name(arch).text);
    coop_json_number(&json, json.root, "size", (double)code->size);
    coop_json_string(&json, json.root, "sha256", coop_digest_hex(&digest).text);
    for (const cJSON *member = given->child; member; member = member->next)
        if (coop_word_index(member->string, own) < 0)
            coop_json_add(&json, json.root, member->string, cJSON_Duplicate(member, true));
    return coop_json_print(&json);
}

static bool read_record(const CoopFields *fields, const CoopDigest *name, KernelRequest *request)
{
    enum { LONGEST_MANIFEST = 1 << 20 };
    CoopProblem *problem = fields->problem;
    const cJSON *given = coop_json_member(fields->object, "manifest");
    const char *data = "";
    Arch arch = {0};
    if (request->claims)
        return coop_fail_field(problem, COOP_CODE_INAPPLICABLE_FIELD, "", "claim",
                               "a request claims a kernel or stores it, and this one has a manifest");
    if (!coop_fields_require(fields, "manifest", "{\"arch\": \"sm_90\", \"kernels\": [...]}") ||
        !check_manifest(given, &arch, problem) || !coop_fields_string(fields, "data", &data))
        return false;
    AUTO_BYTES CoopBytes code = {0};
    if (!coop_base64_decode(data, &code))
        return code.failed ? coop_fail_memory(problem)
                           : coop_fail_field(problem, COOP_CODE_INVALID_VALUE, "", "data", "is not base64");
    AUTO_FREE char *manifest = write_manifest(given, &request->identity, name, arch, &code);
    if (manifest && strlen(manifest) > LONGEST_MANIFEST)
        return coop_fail_field(problem, COOP_CODE_LIMIT_EXCEEDED, "", "manifest", "may have 1 MiB at most");
    if (manifest)
        request->record = coop_record_new(&request->identity, manifest, coop_bytes_text(&code), code.size);
    return request->record || coop_fail_memory(problem);
}

bool kernel_request_parse(const CoopBytes *body, const CoopDigest *writer, const CoopDigest *build,
                          KernelRequest *request, CoopProblem *problem)
{
    static const char *const known[] = {"kernel", "claim", "manifest", "data", NULL};
    AUTO_JSON cJSON *json = coop_json_parse(body->data, body->size, problem);
    CoopFields fields = {json, "", problem};
    CoopDigest name;
    if (!json || !coop_fields_check(&fields, known) ||
        !read_identity(&fields, writer, build, &name, &request->identity) ||
        !coop_fields_bool(&fields, "claim", &request->claims))
        return false;
    bool stores = coop_json_member(json, "manifest") || coop_json_member(json, "data");
    return !stores || read_record(&fields, &name, request);
}
