#include "server/compiler/message.h"
#include "server/service/build.h"

#include <stdio.h>
#include <string.h>

/* Source is compiled too, for the sizes of its scratch. */
static Target target_of(const Build *build)
{
    return (Target){build->arch, build->format == FORMAT_PTX ? FORMAT_PTX : FORMAT_LTOIR,
                    build->request->lineinfo};
}

static void deliver(Build *build, const JobResult *result)
{
    AUTO_JSON_WRITER CoopJsonWriter manifest = build_start_manifest(build, result);
    plan_describe(build->plan, &manifest);
    build_deliver(build, &manifest, NULL, result);
}

/* plan_describe begins with this member, and nothing before it holds text of the caller's. */
const char *bundle_manifest_tail(const CoopRecord *record)
{
    return strstr(record->manifest, "\"abi\":");
}

static void on_compiled(Job *job, const JobResult *result, CoopProblem *problem)
{
    Build *build = CONTAINER_OF(job, Build, job);
    if (!result || !plan_set_layout(build->plan, result->layout, problem)) {
        cache_made(&build->maker, NULL, problem);
        return;
    }
    if (build->format != FORMAT_SOURCE) {
        deliver(build, result);
        return;
    }
    AUTO_FREE char *text = source_standalone(build->plan);
    if (!text) {
        coop_fail_memory(problem);
        cache_made(&build->maker, NULL, problem);
        return;
    }
    deliver(build, &(JobResult){.payload = text, .payload_size = strlen(text)});
}

static bool start(Maker *maker, CoopProblem *problem)
{
    Build *build = CONTAINER_OF(maker, Build, maker);
    Job *job = &build->job;
    const char *source = plan_source(build->plan);
    CompileSettings settings = {target_of(build), build_seed(coop_digest(source, strlen(source)))};
    message_put_text(&job->message, source);
    message_put(&job->message, &settings, sizeof settings);
    job->done = on_compiled;

    char primitives[96];
    bundle_summarize(build->request->bundle, primitives, sizeof primitives);
    CoopDigest key = coop_identity_key(&build->identity);
    snprintf(job->summary, sizeof job->summary, "%.12s %s %s", coop_digest_hex(&key).text,
             arch_name(build->arch).text, primitives);
    build->builders->profile_used(build->builders->context, &job->spec);
    return pool_submit(build->builders->pool, job, build->client, problem);
}

static bool withdraw(Maker *maker)
{
    return pool_withdraw(&CONTAINER_OF(maker, Build, maker)->job);
}

static void free_build(Maker *maker)
{
    Build *build = CONTAINER_OF(maker, Build, maker);
    build_clear(build);
    free(build);
}

static CoopDigest build_digest(const Build *build, const CoopDigest *environment)
{
    OptionList options = {0};
    options_for_unit(&options, &build->job.spec, target_of(build));
    CoopHasher hasher = coop_hasher_start("coopd build");
    coop_hasher_text(&hasher, source_digest);
    /* The manifest states it, even for own code. */
    coop_hasher_number(&hasher, build->job.spec.toolchain.cccl);
    coop_hasher_bytes(&hasher, environment, sizeof *environment);
    coop_hasher_bytes(&hasher, options.storage, options.used);
    coop_hasher_text(&hasher, plan_source(build->plan));
    return coop_hasher_finish(&hasher);
}

static PlanTarget plan_target(const BuildSpec *spec, Format format, const char *arch)
{
    PlanTarget target = {arch, spec->arch.capability, toolchain_cub_absence(spec->toolchain),
                         .cub_refusal = COOP_CODE_NO_COMPILER};
    if (format == FORMAT_SOURCE) {
        target.cub_absence = "the format \"source\" holds only coopd's own code; use \"ltoir\"";
        target.cub_refusal = COOP_CODE_INVALID_VALUE;
    }
    return target;
}

static void add_environments(PlanTarget *target, const BuildSpec *spec)
{
    const Toolchain *toolchain = spec->toolchain;
    for (ImplementationKind kind = 0; kind < IMPLEMENTATION_COUNT; kind++) {
        CoopHasher hasher = coop_hasher_start(implementations[kind].name);
        coop_hasher_bytes(&hasher, &spec->builders->device_code, sizeof(CoopDigest));
        coop_hasher_bytes(&hasher, &toolchain->compiler.contents, sizeof(CoopDigest));
        if (implementations[kind].needs_cccl)
            coop_hasher_bytes(&hasher, &toolchain->headers[HEADERS_OF_CUB].contents, sizeof(CoopDigest));
        target->environments[kind] = coop_hasher_finish(&hasher);
    }
}

ImplementationKind bundle_build_implementation(const BuildSpec *spec, Format format)
{
    PlanTarget target = plan_target(spec, format, NULL);
    return bundle_implementation(spec->request->bundle, &target);
}

Build *bundle_build_new(const BuildSpec *spec, Format format, CoopProblem *problem)
{
    Build *build = malloc(sizeof *build);
    if (!build) {
        coop_fail_memory(problem);
        return NULL;
    }
    build_init(build, spec);
    build->maker = (Maker){.start = start, .withdraw = withdraw, .free = free_build};
    build->format = format;

    ArchName arch = arch_name(spec->arch);
    PlanTarget target = plan_target(spec, format, arch.text);
    add_environments(&target, spec);
    build->plan = plan_new(spec->request->bundle, &target, problem);
    if (!build->plan) {
        free_build(&build->maker);
        return NULL;
    }
    ImplementationKind implementation = plan_implementation(build->plan);
    build->job.spec = profile_for_compiles(spec->toolchain, implementation, target_of(build));
    build->identity.request = request_bundle_digest(spec->request, spec->arch, format);
    build->identity.build = build_digest(build, &target.environments[implementation]);
    return build;
}

char *bundle_build_describe(const Build *build)
{
    AUTO_JSON_WRITER CoopJsonWriter manifest = build_start_manifest(build, NULL);
    plan_describe(build->plan, &manifest);
    bool standalone = build->format == FORMAT_SOURCE;
    AUTO_FREE char *text = standalone ? source_standalone(build->plan) : NULL;
    manifest.failed |= standalone && !text;
    coop_json_string(&manifest, manifest.root, "source", standalone ? text : plan_source(build->plan));
    return coop_json_print(&manifest);
}
