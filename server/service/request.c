#include "server/service/request.h"

#include "proto/fields.h"

#include <stdio.h>

static bool read_arch(const CoopFields *fields, Request *request)
{
    const cJSON *value = coop_json_member(fields->object, "arch");
    if (!value)
        return true;
    char number[32] = "";
    /* As a JSON number, 9.0 cannot be told from 9. */
    if (cJSON_IsNumber(value))
        snprintf(number, sizeof number,
                 value->valuedouble < 20 && value->valuedouble == value->valueint ? "%.1f" : "%g",
                 value->valuedouble);
    Arch *arch = &request->arch;
    const char *fault = NULL;
    if (!arch_parse(cJSON_IsString(value) ? value->valuestring : number, arch))
        fault = "write it as \"sm_90\", \"compute_90\", \"90\" or \"9.0\", with an optional a or f, or as "
                "\"native\"";
    else if (arch->capability && arch->capability < ARCH_OLDEST)
        fault = "the oldest is sm_70";
    else if (arch->suffix == 'a' && arch->capability < 90)
        fault = "the suffix a exists from sm_90 on";
    else if (arch->suffix == 'f' && arch->capability < 100)
        fault = "the suffix f exists from sm_100 on";
    request->has_arch = true;
    if (fault)
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, "", "arch", "got %s; %s",
                               coop_value_show(value).text, fault);
    return true;
}

static bool read_linker(const CoopFields *fields, Request *request)
{
    const cJSON *value = coop_json_member(fields->object, "linker");
    if (!value || (cJSON_IsString(value) && coop_cuda_version_parse(value->valuestring, &request->linker)))
        return true;
    return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, "", "linker",
                           "got %s; send nvJitLink's version as a string, such as \"13.0\"%s",
                           coop_value_show(value).text,
                           cJSON_IsNumber(value) ? ", since as a number 12.10 would be 12.1" : "");
}

static bool read_format(const CoopFields *fields, Request *request)
{
    static const char *const compiled[] = {"ltoir", "ptx", "source", NULL};
    static const char *const linked[] = {"cubin", "ptx", NULL};
    int index = 0;
    if (!coop_fields_choice(fields, "format", request->kind == JOB_LINK ? linked : compiled, &index))
        return false;
    const Format formats[] = {request->kind == JOB_LINK ? FORMAT_CUBIN : FORMAT_LTOIR, FORMAT_PTX,
                              FORMAT_SOURCE};
    request->format = formats[index];
    return true;
}

static bool refuse_link_fields(const CoopFields *fields, const char *const *names)
{
    for (; *names; names++)
        if (coop_json_member(fields->object, *names))
            return coop_fail_field(fields->problem, COOP_CODE_INAPPLICABLE_FIELD, "", *names,
                                   "only /v1/link takes this");
    return true;
}

static bool read_link(const CoopFields *fields, Request *request)
{
    if (!link_inputs_parse(fields, &request->link))
        return false;
    if (request->format == FORMAT_PTX && request->link.has_ptx)
        return coop_fail_field(
            fields->problem, COOP_CODE_INVALID_VALUE, "", "format",
            "nvJitLink links to PTX only from cuda and ltoir inputs; with a ptx input use \"cubin\"");
    return true;
}

static bool read_fields(const CoopFields *fields, Request *request)
{
    enum { LINK_FIELDS = 2 };
    static const char *const names[] = {"inputs", "options", "arch", "linker", "format", "lineinfo", NULL};
    bool links = request->kind == JOB_LINK;
    if (!links && !refuse_link_fields(fields, (const char *const[]){names[0], names[1], NULL}))
        return false;
    request->bundle =
        bundle_parse(fields->object, links ? names : names + LINK_FIELDS, links, fields->problem);
    return request->bundle && read_arch(fields, request) && read_linker(fields, request) &&
           read_format(fields, request) && coop_fields_bool(fields, "lineinfo", &request->lineinfo) &&
           (!links || read_link(fields, request));
}

Request *request_parse(JobKind kind, const char *body, size_t size, CoopProblem *problem)
{
    AUTO_JSON cJSON *json = coop_json_parse(body, size, problem);
    if (!json)
        return NULL;
    Request *request = malloc(sizeof *request);
    if (!request) {
        coop_fail_memory(problem);
        return NULL;
    }
    *request = (Request){.references = 1, .kind = kind};
    if (read_fields(&(CoopFields){json, "", problem}, request))
        return request;
    request_unref(request);
    return NULL;
}

Request *request_ref(Request *request)
{
    request->references++;
    return request;
}

void request_unref(Request *request)
{
    if (!request || --request->references > 0)
        return;
    bundle_free(request->bundle);
    link_inputs_clear(&request->link);
    free(request);
}

static CoopHasher hash_common(const char *domain, const Request *request, Arch arch, Format format)
{
    CoopHasher hasher = coop_hasher_start(domain);
    coop_hasher_text(&hasher, arch_name(arch).text);
    coop_hasher_text(&hasher, format_names[format]);
    coop_hasher_number(&hasher, request->lineinfo);
    bundle_hash(request->bundle, &hasher);
    return hasher;
}

CoopDigest request_bundle_digest(const Request *request, Arch arch, Format format)
{
    CoopHasher hasher = hash_common("coopd request 1", request, arch, format);
    return coop_hasher_finish(&hasher);
}

CoopDigest request_link_digest(const Request *request, Arch arch)
{
    CoopHasher hasher = hash_common("coopd link request 1", request, arch, request->format);
    coop_hasher_bytes(&hasher, &request->link.digest, sizeof request->link.digest);
    return coop_hasher_finish(&hasher);
}
