/* A link first gets its primitives as an artifact of their own, so editing a kernel does not recompile them.
 */
#include "proto/utf8.h"
#include "server/compiler/message.h"
#include "server/service/build.h"

#include <stdio.h>
#include <string.h>

typedef struct LinkBuild {
    Build build;
    Build *primitives; /* until it is handed to the cache */
    Lookup lookup;
    cJSON *bundle_manifest; /* once the primitives have come */
    bool submitted;
} LinkBuild;

/* Both texts have a line for each name. */
static void add_lowered_names(CoopJsonWriter *manifest, const char *expressions, const char *lowered)
{
    cJSON *names = coop_json_object(manifest, manifest->root, "lowered_names");
    while (*expressions && *lowered) {
        AUTO_FREE char *expression = strndup(expressions, strcspn(expressions, "\n"));
        AUTO_FREE char *name = strndup(lowered, strcspn(lowered, "\n"));
        if (!expression || !name) {
            manifest->failed = true;
            return;
        }
        if (!cJSON_GetObjectItemCaseSensitive(names, expression))
            coop_json_string(manifest, names, expression, name);
        expressions += strlen(expression) + 1;
        lowered += strlen(name);
        lowered += *lowered == '\n';
    }
}

static void on_linked(Job *job, const JobResult *result, CoopProblem *problem)
{
    LinkBuild *link = CONTAINER_OF(job, LinkBuild, build.job);
    if (!result) {
        cache_made(&link->build.maker, NULL, problem);
        return;
    }
    AUTO_JSON_WRITER CoopJsonWriter manifest = build_start_manifest(&link->build, result);
    for (const cJSON *member = link->bundle_manifest->child; member; member = member->next)
        if (!cJSON_GetObjectItemCaseSensitive(manifest.root, member->string))
            coop_json_add(&manifest, manifest.root, member->string, cJSON_Duplicate(member, true));
    const CoopBytes *expressions = &link->build.request->link.choices.expressions;
    if (expressions->size)
        add_lowered_names(&manifest, coop_bytes_text(expressions), result->layout);
    AUTO_FREE char *log = strdup(result->log);
    if (log)
        coop_utf8_repair(log);
    coop_json_string(&manifest, manifest.root, "log", log);
    manifest.failed |= !log;
    build_deliver(&link->build, &manifest, result);
}

/* The limit is only for kernels that state no bounds of their own. */
static unsigned register_limit(const Request *request)
{
    enum { NO_LIMIT = 255 };
    unsigned launchable = bundle_max_registers(request->bundle);
    if (request->link.choices.options.max_registers)
        return request->link.choices.options.max_registers;
    return launchable < NO_LIMIT ? launchable : 0;
}

static void write_message(LinkBuild *link, const char *header, const CoopRecord *primitives)
{
    const Request *request = link->build.request;
    Job *job = &link->build.job;
    LinkSettings settings = {
        .arch = link->build.arch,
        .format = request->format,
        .lineinfo = request->lineinfo,
        .options = request->link.choices.options,
        .with_headers = request->link.with_headers,
        .headers = job->spec.toolchain.headers[HEADERS_OF_CALLERS],
        .seed = build_seed(&link->build),
    };
    settings.options.max_registers = register_limit(request);
    message_put(&job->message, &settings, sizeof settings);
    message_put_text(&job->message, coop_bytes_text(&request->link.choices.expressions));
    link_message_add(&job->message, INPUT_HEADER, BUNDLE_HEADER_NAME, header, strlen(header));
    coop_bytes_append(&job->message, request->link.message.data, request->link.message.size);
    if (primitives)
        link_message_add(&job->message, request->link.has_ltoir ? INPUT_LTOIR : INPUT_PTX, "the primitives",
                         primitives->payload, primitives->payload_size);

    CoopDigest key = coop_identity_key(&link->build.identity);
    snprintf(job->summary, sizeof job->summary, "%.12s %s %s", coop_digest_hex(&key).text,
             arch_name(link->build.arch).text, request->link.first_name);
}

/* `primitives` is NULL for an empty bundle, whose plan says all that there is to say. */
static bool submit(LinkBuild *link, const CoopRecord *primitives, CoopProblem *problem)
{
    AUTO_FREE char *planned = primitives ? NULL : bundle_build_describe(link->primitives);
    link->bundle_manifest =
        primitives || planned ? cJSON_Parse(primitives ? primitives->manifest : planned) : NULL;
    cJSON_DeleteItemFromObjectCaseSensitive(link->bundle_manifest, "source");
    const char *header = coop_json_text(link->bundle_manifest, "header");
    if (!header)
        return coop_fail_memory(problem);
    write_message(link, header, primitives);
    link->build.job.done = on_linked;
    link->submitted = true;
    return pool_submit(link->build.builders->pool, &link->build.job, link->build.client, problem);
}

static void on_primitives(Lookup *lookup, CoopRecord *record, Source source, const CoopProblem *problem)
{
    (void)source;
    LinkBuild *link = CONTAINER_OF(lookup, LinkBuild, lookup);
    AUTO_PROBLEM CoopProblem own = {0};
    if (!record || !submit(link, record, &own))
        cache_made(&link->build.maker, NULL, record ? &own : problem);
}

static bool start(Maker *maker, CoopProblem *problem)
{
    LinkBuild *link = CONTAINER_OF(maker, LinkBuild, build.maker);
    if (bundle_count(link->build.request->bundle) == 0)
        return submit(link, NULL, problem);
    const CoopIdentity *identity = &link->primitives->identity;
    TierQuery query = {
        .has_key = true,
        .key = coop_identity_key(identity),
        .has_request = true,
        .request = identity->request,
        .linker = link->build.job.spec.toolchain.nvjitlink,
    };
    const CoopRecord *record = cache_recall(link->build.builders->cache, &query.key);
    if (record)
        return submit(link, record, problem);
    link->lookup = (Lookup){.query = query, .maker = &TAKE(link->primitives)->maker, .done = on_primitives};
    if (!cache_lookup(link->build.builders->cache, &link->lookup))
        return coop_fail_memory(problem);
    return true;
}

static bool withdraw(Maker *maker)
{
    LinkBuild *link = CONTAINER_OF(maker, LinkBuild, build.maker);
    return !link->submitted || pool_withdraw(&link->build.job);
}

static void free_link(Maker *maker)
{
    LinkBuild *link = CONTAINER_OF(maker, LinkBuild, build.maker);
    cache_cancel(&link->lookup);
    if (link->primitives)
        link->primitives->maker.free(&link->primitives->maker);
    cJSON_Delete(link->bundle_manifest);
    build_clear(&link->build);
    free(link);
}

static CoopDigest build_digest(const LinkBuild *link, const Toolchain *toolchain)
{
    CoopHasher hasher = coop_hasher_start("coopd link build " COOP_RELEASE);
    coop_hasher_bytes(&hasher, &link->primitives->identity.build, sizeof(CoopDigest));
    coop_hasher_number(&hasher, toolchain->nvjitlink.major);
    coop_hasher_number(&hasher, toolchain->nvjitlink.minor);
    coop_hasher_bytes(&hasher, &toolchain->linker.contents, sizeof(CoopDigest));
    coop_hasher_number(&hasher, register_limit(link->build.request));
    if (link->build.request->link.with_headers)
        coop_hasher_bytes(&hasher, &toolchain->headers[HEADERS_OF_CALLERS].contents, sizeof(CoopDigest));
    return coop_hasher_finish(&hasher);
}

/* Nothing inlines into PTX, so there LTO-IR has nothing to offer, and PTX can be pruned. */
Format link_build_format(const Request *request)
{
    return request->link.has_ltoir ? FORMAT_LTOIR : FORMAT_PTX;
}

Build *link_build_new(const BuildSpec *spec, CoopProblem *problem)
{
    LinkBuild *link = calloc(1, sizeof *link);
    if (!link) {
        coop_fail_memory(problem);
        return NULL;
    }
    Build *build = &link->build;
    build_init(build, spec);
    build->maker = (Maker){.start = start, .withdraw = withdraw, .free = free_link};
    build->job.spec.kind = JOB_LINK;
    build->job.spec.confine = spec->confine;
    link->primitives = bundle_build_new(spec, link_build_format(spec->request), problem);
    if (!link->primitives) {
        free_link(&build->maker);
        return NULL;
    }
    build->identity.request = request_link_digest(spec->request, spec->arch);
    build->identity.build = build_digest(link, spec->toolchain);
    return build;
}
