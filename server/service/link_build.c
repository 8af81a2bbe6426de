/* A link first gets its primitives as an artifact of their own, so editing a kernel does not recompile them.
 */
#include "proto/utf8.h"
#include "server/compiler/message.h"
#include "server/service/build.h"
#include "server/service/packed.h"

#include <stdio.h>
#include <string.h>

typedef struct LinkBuild {
    Build build;
    Build *primitives; /* until it is handed to the cache */
    Lookup lookup;
    char *header;
    unsigned max_registers; /* with which the block can be launched */
    CoopRecord *record;     /* of the primitives, once they have come */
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

/* The worker has run the caller's code through a compiler, so its text is not pasted unread. */
static cJSON *read_kernels(const char *text, CoopProblem *problem)
{
    cJSON *kernels = coop_json_parse(text, strlen(text), problem);
    if (!kernels && problem->code != COOP_CODE_OUT_OF_MEMORY)
        coop_fail(problem, COOP_CODE_LIMIT_EXCEEDED,
                  "the link has too many kernels and parameters to describe; split it");
    return kernels;
}

static void on_linked(Job *job, const JobResult *result, CoopProblem *problem)
{
    LinkBuild *link = CONTAINER_OF(job, LinkBuild, build.job);
    AUTO_JSON cJSON *kernels = result ? read_kernels(result->kernels, problem) : NULL;
    if (!kernels) {
        cache_made(&link->build.maker, NULL, problem);
        return;
    }
    AUTO_JSON_WRITER CoopJsonWriter manifest = build_start_manifest(&link->build, result);
    coop_json_add(&manifest, manifest.root, "kernels", TAKE(kernels));
    if (!link->record)
        plan_describe(link->primitives->plan, &manifest);
    const CoopBytes *expressions = &link->build.request->link.choices.expressions;
    if (expressions->size)
        add_lowered_names(&manifest, coop_bytes_text(expressions), result->layout);
    AUTO_FREE char *log = strdup(result->log);
    if (log)
        coop_utf8_repair(log);
    coop_json_string(&manifest, manifest.root, "log", log);
    manifest.failed |= !log;
    build_deliver(&link->build, &manifest, link->record ? bundle_manifest_tail(link->record) : NULL, result);
}

/* The limit is only for kernels that state no bounds of their own. */
static unsigned register_limit(const Request *request, unsigned launchable)
{
    enum { NO_LIMIT = 255 };
    if (request->link.choices.options.max_registers)
        return request->link.choices.options.max_registers;
    return launchable < NO_LIMIT ? launchable : 0;
}

static void write_message(LinkBuild *link)
{
    const CoopRecord *primitives = link->record;
    const Request *request = link->build.request;
    Job *job = &link->build.job;
    LinkSettings settings = {
        .arch = link->build.arch,
        .format = request->format,
        .lineinfo = request->lineinfo,
        .options = request->link.choices.options,
        .with_headers = request->link.with_headers,
        .headers = job->spec.toolchain.headers[HEADERS_OF_CALLERS],
        .seed = build_seed(coop_identity_key(&link->build.identity)),
    };
    settings.options.max_registers = register_limit(request, link->max_registers);
    message_put(&job->message, &settings, sizeof settings);
    message_put_text(&job->message, coop_bytes_text(&request->link.choices.expressions));
    link_message_add(&job->message, INPUT_HEADER, COOP_BUNDLE_HEADER, NULL, link->header,
                     strlen(link->header));
    coop_bytes_append(&job->message, request->link.message.data, request->link.message.size);
    if (primitives)
        link_message_add(&job->message, request->link.has_ltoir ? INPUT_LTOIR : INPUT_PTX, "the primitives",
                         NULL, primitives->payload, primitives->payload_size);

    CoopDigest key = coop_identity_key(&link->build.identity);
    snprintf(job->summary, sizeof job->summary, "%.12s %s %s", coop_digest_hex(&key).text,
             arch_name(link->build.arch).text, request->link.first_name);
}

static bool submit(LinkBuild *link, CoopProblem *problem)
{
    write_message(link);
    link->build.job.done = on_linked;
    link->submitted = true;
    return pool_submit(link->build.builders->pool, &link->build.job, link->build.client, problem);
}

static void on_primitives(Lookup *lookup, CoopRecord *record, Source source, const CoopProblem *problem)
{
    (void)source;
    LinkBuild *link = CONTAINER_OF(lookup, LinkBuild, lookup);
    if (!record) {
        cache_made(&link->build.maker, NULL, problem);
        return;
    }
    link->record = coop_record_ref(record);
    AUTO_PROBLEM CoopProblem own = {0};
    if (!submit(link, &own))
        cache_made(&link->build.maker, NULL, &own);
}

static bool start(Maker *maker, CoopProblem *problem)
{
    LinkBuild *link = CONTAINER_OF(maker, LinkBuild, build.maker);
    Cache *cache = link->build.builders->cache;
    if (link->record || bundle_count(link->build.request->bundle) == 0)
        return submit(link, problem);
    TierQuery query = {.has_key = true, .key = coop_identity_key(&link->primitives->identity)};
    CoopRecord *record = cache_recall(cache, &query.key);
    if (record) {
        link->record = coop_record_ref(record);
        return submit(link, problem);
    }
    /* The link's key is settled, so only the record of this very key will do. */
    link->lookup =
        (Lookup){query, &TAKE(link->primitives)->maker, on_primitives, .scope = LOOKUP_BEYOND_PACKS};
    if (!cache_lookup(cache, &link->lookup))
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
    free(link->header);
    coop_record_unref(link->record);
    build_clear(&link->build);
    free(link);
}

/* Whether the primitives come from a pack that another build made. */
static bool is_foreign(const LinkBuild *link)
{
    return link->record &&
           !coop_digest_equal(&link->record->identity.build, &link->primitives->identity.build);
}

static CoopDigest build_digest(const LinkBuild *link, const Toolchain *toolchain)
{
    CoopHasher hasher = coop_hasher_start("coopd link build");
    if (is_foreign(link))
        coop_hasher_bytes(&hasher, &link->record->key, sizeof(CoopDigest));
    coop_hasher_bytes(&hasher, &link->primitives->identity.build, sizeof(CoopDigest));
    coop_hasher_number(&hasher, toolchain->nvjitlink.major);
    coop_hasher_number(&hasher, toolchain->nvjitlink.minor);
    coop_hasher_bytes(&hasher, &toolchain->linker.contents, sizeof(CoopDigest));
    coop_hasher_number(&hasher, register_limit(link->build.request, link->max_registers));
    if (link->build.request->link.with_headers)
        coop_hasher_bytes(&hasher, &toolchain->headers[HEADERS_OF_CALLERS].contents, sizeof(CoopDigest));
    return coop_hasher_finish(&hasher);
}

/* Nothing inlines into PTX, so there LTO-IR has nothing to offer, and PTX can be pruned. */
Format link_build_format(const Request *request)
{
    return request->link.has_ltoir ? FORMAT_LTOIR : FORMAT_PTX;
}

static bool take_header(LinkBuild *link, CoopRecord *packed, CoopProblem *problem)
{
    link->record = packed ? coop_record_ref(packed) : NULL;
    link->max_registers = plan_max_registers(link->primitives->plan);
    if (is_foreign(link))
        return (link->header = packed_header(packed, &link->max_registers, problem)) != NULL;
    if (!(link->header = strdup(plan_header(link->primitives->plan))))
        return coop_fail_memory(problem);
    return true;
}

Build *link_build_new(const BuildSpec *spec, CoopRecord *packed, CoopProblem *problem)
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
    if (!link->primitives || !take_header(link, packed, problem)) {
        free_link(&build->maker);
        return NULL;
    }
    build->identity.request = request_link_digest(spec->request, spec->arch);
    build->identity.build = build_digest(link, spec->toolchain);
    return build;
}
