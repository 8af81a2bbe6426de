#include "server/service/call.h"

#include "server/service/choice.h"
#include "server/service/errand.h"
#include "server/service/kernel_request.h"
#include "server/service/packed.h"

/* A larger body is parsed on another thread, so that hits do not wait for it. */
enum { LARGEST_QUICK_BODY = 64 << 10 };

struct Call {
    Calls *calls;
    Question question;
    CoopBytes body; /* until it is parsed */
    Request *request;
    KernelRequest kernel;
    CoopProblem problem; /* also why nothing can be compiled, while the packs are being asked */
    bool has_shortcut;
    CoopDigest shortcut;
    unsigned generation; /* of the survey that the lookup is based on */
    bool retried;
    bool has_asked_packs;
    CoopRecord *packed; /* their record of the primitives of a plan or a link */

    uv_work_t parsing;
    bool is_parsing, is_parked, is_cancelled;
    TAILQ_ENTRY(Call) link;
    Lookup lookup;
    Claimant claimant;
    Errand errand;
    Source source; /* of the errand's record */
};

static void free_call(Call *call)
{
    errand_clear(&call->errand);
    coop_bytes_clear(&call->body);
    request_unref(call->request);
    coop_record_unref(call->kernel.record);
    coop_record_unref(call->packed);
    coop_problem_clear(&call->problem);
    free(call);
}

/* The steps of a call return whether it is still under way. */
static bool answer(Call *call, Answer answer)
{
    /* A shortcut covers the toolkits that were known when the call began. If those have changed since, no
     * later request would match it. */
    if (answer.record && call->has_shortcut &&
        call->generation == inventory_generation(call->calls->inventory))
        shortcuts_add(call->calls->shortcuts, &call->shortcut, &answer.record->key);
    call->question.answered(call->question.context, &answer);
    free_call(call);
    return false;
}

static bool refuse(Call *call)
{
    packed_explain_miss(call->calls->packs, cache_has_packs(call->calls->builders->cache), &call->problem);
    return answer(call, (Answer){.problem = &call->problem});
}

static bool answer_json(Call *call, char *json)
{
    AUTO_FREE char *owned = json;
    if (!owned)
        coop_fail_memory(&call->problem);
    return owned ? answer(call, (Answer){.json = owned}) : refuse(call);
}

static bool answer_errand(Call *call)
{
    if (call->problem.code != COOP_CODE_NONE)
        return answer(call, (Answer){.problem = &call->problem});
    if (call->question.kind == CALL_UPLOAD || call->question.kind == CALL_LEASE)
        return answer(call, (Answer){.json = "{}"});
    return answer(call, (Answer){call->errand.record, call->source, .is_envelope = call->errand.is_envelope});
}

static void on_errand_done(Errand *errand)
{
    answer_errand(CONTAINER_OF(errand, Call, errand));
}

static bool run_errand(Call *call, bool (*start)(Errand *errand))
{
    call->source = SOURCE_SHARED;
    return start(&call->errand) || answer_errand(call);
}

static bool answer_record(Call *call, CoopRecord *record, Source source)
{
    if (!call->question.stores)
        return answer(call, (Answer){.record = record, .source = source});
    coop_problem_clear(&call->problem);
    call->source = source;
    return errand_store(&call->errand, record, source) || answer_errand(call);
}

static bool park(Call *call)
{
    TAILQ_INSERT_TAIL(&call->calls->parked, call, link);
    call->is_parked = true;
    return true;
}

static bool advance(Call *call);

static void on_found(Lookup *lookup, CoopRecord *record, Source source, const CoopProblem *problem)
{
    Call *call = CONTAINER_OF(lookup, Call, lookup);
    bool toolkit_changed = call->question.kind != CALL_KERNEL &&
                           call->generation != inventory_generation(call->calls->inventory);
    if (record) {
        answer_record(call, record, source);
    } else if (toolkit_changed && !call->retried) {
        call->retried = true;
        call->has_asked_packs = false;
        coop_record_unref(TAKE(call->packed));
        advance(call);
    } else if (problem) {
        answer(call, (Answer){.problem = problem});
    } else {
        refuse(call);
    }
}

static bool start_lookup(Call *call)
{
    if (cache_lookup(call->calls->builders->cache, &call->lookup))
        return true;
    coop_fail_memory(&call->problem);
    return refuse(call);
}

static bool look_up(Call *call, const TierQuery *query, Build *build)
{
    Cache *cache = call->calls->builders->cache;
    /* A pack may have another build's record, and other nodes will ask the store for this one's. */
    bool skips_packs = build && call->question.stores && cache_runner(cache, SOURCE_SHARED);
    bool packs_first = query->has_request && cache_has_packs(cache) && !skips_packs;
    CoopRecord *record = query->has_key && !packs_first ? cache_recall(cache, &query->key) : NULL;
    if (record) {
        if (build)
            build->maker.free(&build->maker);
        return answer_record(call, record, SOURCE_MEMORY);
    }
    call->lookup = (Lookup){*query, build ? &build->maker : NULL, on_found,
                            .scope = skips_packs ? LOOKUP_BEYOND_PACKS : LOOKUP_EVERYWHERE};
    return start_lookup(call);
}

static Format format_of_primitives(const Request *request)
{
    return request->kind == JOB_LINK ? link_build_format(request) : request->format;
}

/* NULL, with the problem, if this daemon cannot make what is asked. */
static Build *new_build(Call *call, const BuildSpec *spec)
{
    if (!spec->toolchain)
        return NULL;
    if (spec->request->kind == JOB_COMPILE)
        return bundle_build_new(spec, spec->request->format, &call->problem);
    return link_build_new(spec, call->packed, &call->problem);
}

/* `build` may be NULL. With no linker stated, a pack must suit the one that the default toolchain would. */
static TierQuery query_for(const Survey *survey, const Request *request, CoopDigest digest,
                           const Build *build)
{
    TierQuery query = {.has_request = true, .request = digest, .linker = request->linker};
    if (!query.linker.major && survey->count > 0)
        query.linker = survey->toolchains[0].nvrtc;
    query.has_key = build != NULL;
    if (build)
        query.key = coop_identity_key(&build->identity);
    return query;
}

static void on_packs_asked(Lookup *lookup, CoopRecord *record, Source source, const CoopProblem *problem)
{
    (void)source;
    (void)problem;
    Call *call = CONTAINER_OF(lookup, Call, lookup);
    call->has_asked_packs = true;
    call->packed = record ? coop_record_ref(record) : NULL;
    advance(call);
}

/* A plan and a link use the primitives that a compile would be given. */
static bool must_ask_packs(const Call *call, const BuildSpec *spec)
{
    if (call->has_asked_packs || !cache_has_packs(call->calls->builders->cache))
        return false;
    return call->question.kind == CALL_PLAN ||
           (call->question.kind == CALL_LINK && spec->toolchain && bundle_count(spec->request->bundle) > 0);
}

static bool ask_packs(Call *call, const Survey *survey, const BuildSpec *spec)
{
    Format format = format_of_primitives(spec->request);
    Build *own = spec->toolchain ? bundle_build_new(spec, format, &call->problem) : NULL;
    if (!own && call->problem.code == COOP_CODE_OUT_OF_MEMORY)
        return refuse(call);
    TierQuery query =
        query_for(survey, spec->request, request_bundle_digest(spec->request, spec->arch, format), own);
    if (own)
        own->maker.free(&own->maker);
    if (spec->toolchain && spec->request->kind == JOB_LINK)
        query.linker = spec->toolchain->nvjitlink;
    call->lookup = (Lookup){query, .done = on_packs_asked, .scope = LOOKUP_IN_PACKS};
    return start_lookup(call);
}

static bool plan(Call *call, Build *build, Arch arch)
{
    bool own =
        build && (!call->packed || coop_digest_equal(&call->packed->identity.build, &build->identity.build));
    char *json = own ? bundle_build_describe(build) : NULL;
    if (build)
        build->maker.free(&build->maker);
    if (own)
        return answer_json(call, json);
    json = call->packed ? packed_describe(call->packed, call->request, arch, &call->problem) : NULL;
    return json ? answer_json(call, json) : refuse(call);
}

static bool serve(Call *call, const Survey *survey, Arch arch)
{
    Inventory *inventory = call->calls->inventory;
    Request *request = call->request;
    const Caller *caller = &call->question.caller;
    const Toolchain *toolchain = choose_toolchain(survey, request, arch, caller->own_user, &call->problem);
    BuildSpec spec = {call->calls->builders, request, toolchain, arch, survey->confined, caller->id};
    if (toolchain &&
        implementations[bundle_build_implementation(&spec, format_of_primitives(request))].needs_cccl) {
        if (!toolchain->cccl)
            inventory_refresh_if_old(inventory);
        if (!inventory_survey(inventory) || !inventory_need_headers(inventory, HEADERS_OF_CUB))
            return park(call);
    }
    if (must_ask_packs(call, &spec))
        return ask_packs(call, survey, &spec);

    Build *build = new_build(call, &spec);
    if (call->question.kind == CALL_PLAN)
        return plan(call, build, arch);
    if (!build && !cache_has_packs(call->calls->builders->cache))
        return refuse(call);
    CoopDigest digest = build                       ? build->identity.request
                        : request->kind == JOB_LINK ? request_link_digest(request, arch)
                                                    : request_bundle_digest(request, arch, request->format);
    TierQuery query = query_for(survey, request, digest, build);
    query.has_source = request->link.has_source;
    query.has_namesakes = request->link.has_namesakes;
    return look_up(call, &query, build);
}

static bool advance(Call *call)
{
    Inventory *inventory = call->calls->inventory;
    const Survey *survey = inventory_survey(inventory);
    call->generation = inventory_generation(inventory);
    if (call->question.kind == CALL_INFO)
        return inventory_need_headers(inventory, HEADERS_OF_CUB) && survey && inventory_gpus(inventory)
                   ? answer_json(call, call->calls->describe(call->calls))
                   : park(call);
    if (call->question.kind == CALL_ARTIFACT) {
        coop_fail(&call->problem, COOP_CODE_NOT_FOUND, "no artifact is stored under this key");
        return look_up(call, &(TierQuery){.has_key = true, .key = call->question.key}, NULL);
    }

    const Request *request = call->request;
    Arch arch = request->arch;
    if (!request->has_arch && !call->question.caller.local) {
        coop_fail_field(&call->problem, COOP_CODE_MISSING_FIELD, "", "arch",
                        "required over TCP, where the daemon's GPU may not be yours; for example \"sm_90\"");
        return refuse(call);
    }
    const GpuList *gpus = arch.capability ? NULL : inventory_need_gpus(inventory);
    if (!survey || (!arch.capability && !gpus) ||
        (request->link.with_headers && !inventory_need_headers(inventory, HEADERS_OF_CALLERS)))
        return park(call);
    return arch.capability || gpus_native(gpus, &arch, &call->problem) ? serve(call, survey, arch)
                                                                       : refuse(call);
}

static void on_claim_over(Claimant *claimant, CoopRecord *record, Source source, const CoopProblem *problem)
{
    Call *call = CONTAINER_OF(claimant, Call, claimant);
    if (record)
        answer_record(call, record, source);
    else
        answer(call,
               (Answer){.json = problem ? NULL : "{\"claimed\":true}", .is_claim = true, .problem = problem});
}

static bool store_kernel(Call *call)
{
    CoopRecord *record = call->kernel.record;
    if (claims_fulfil(&call->calls->claims, record, &call->claimant))
        return true;
    cache_remember(call->calls->builders->cache, record);
    call->question.stores = true;
    return answer_record(call, record, SOURCE_MEMORY);
}

/* It needs no toolchain, so a daemon that has only just started answers at once. */
static bool serve_kernel(Call *call)
{
    const KernelRequest *kernel = &call->kernel;
    call->claimant = (Claimant){call->question.holder, .done = on_claim_over};
    if (kernel->record)
        return store_kernel(call);
    TierQuery query = {true, coop_identity_key(&kernel->identity), true, kernel->identity.request,
                       .is_for_caller = true};
    if (!kernel->claims) {
        coop_fail(&call->problem, COOP_CODE_NOT_FOUND, "no kernel is stored under this name");
        return look_up(call, &query, NULL);
    }
    Cache *cache = call->calls->builders->cache;
    CoopRecord *record = cache_has_packs(cache) ? NULL : cache_recall(cache, &query.key);
    if (record)
        return answer_record(call, record, SOURCE_MEMORY);
    if (claims_join(&call->calls->claims, &query, &call->claimant))
        return true;
    coop_fail_memory(&call->problem);
    return refuse(call);
}

static void parse(uv_work_t *work)
{
    Call *call = CONTAINER_OF(work, Call, parsing);
    CallKind kind = call->question.kind;
    if (kind == CALL_UPLOAD)
        errand_read_record(&call->errand, &call->body);
    else if (kind == CALL_LEASE)
        errand_read_action(&call->errand, &call->body);
    else if (kind == CALL_KERNEL)
        kernel_request_parse(&call->body, &call->question.writer, &call->calls->build, &call->kernel,
                             &call->problem);
    else
        call->request = request_parse(kind == CALL_LINK ? JOB_LINK : JOB_COMPILE, call->body.data,
                                      call->body.size, &call->problem);
    coop_bytes_clear(&call->body);
}

static bool go_on_from_parse(Call *call)
{
    CallKind kind = call->question.kind;
    if (call->request)
        return advance(call);
    if (call->problem.code != COOP_CODE_NONE)
        return refuse(call);
    if (kind == CALL_KERNEL)
        return serve_kernel(call);
    return run_errand(call, kind == CALL_UPLOAD ? errand_upload : errand_lease);
}

static void on_parsed(uv_work_t *work, int status)
{
    (void)status;
    Call *call = CONTAINER_OF(work, Call, parsing);
    call->is_parsing = false;
    if (call->is_cancelled)
        free_call(call);
    else
        go_on_from_parse(call);
}

static bool begin(Call *call)
{
    CallKind kind = call->question.kind;
    if (kind == CALL_FETCH_SHARED)
        return run_errand(call, errand_fetch);
    if (kind != CALL_UPLOAD && kind != CALL_LEASE && kind != CALL_KERNEL)
        inventory_refresh_if_empty(call->calls->inventory);
    if (kind == CALL_INFO)
        inventory_need_gpus(call->calls->inventory);
    if (kind == CALL_INFO || kind == CALL_ARTIFACT)
        return advance(call);
    if (call->body.size > LARGEST_QUICK_BODY) {
        call->is_parsing = true;
        uv_queue_work(call->calls->loop, &call->parsing, parse, on_parsed);
        return true;
    }
    parse(&call->parsing);
    return go_on_from_parse(call);
}

static CoopDigest shortcut_for(const Calls *calls, const Question *question, const CoopBytes *body)
{
    uint64_t generation = inventory_generation(calls->inventory);
    return shortcut_of(body, generation << 8 | question->kind << 2 | question->caller.local << 1 |
                                 question->caller.own_user);
}

Call *call_start(Calls *calls, const Question *question, CoopBytes *body)
{
    bool has_shortcut = (question->kind == CALL_COMPILE || question->kind == CALL_LINK) &&
                        !question->stores && body->size <= LARGEST_QUICK_BODY;
    CoopDigest shortcut = has_shortcut ? shortcut_for(calls, question, body) : (CoopDigest){0};
    const CoopDigest *key = has_shortcut ? shortcuts_find(calls->shortcuts, &shortcut) : NULL;
    CoopRecord *record = key ? cache_recall(calls->builders->cache, key) : NULL;
    if (record) {
        question->answered(question->context, &(Answer){.record = record, .source = SOURCE_MEMORY});
        return NULL;
    }

    Call *call = malloc(sizeof *call);
    if (!call) {
        CoopProblem problem = {0};
        coop_fail_memory(&problem);
        question->answered(question->context, &(Answer){.problem = &problem});
        return NULL;
    }
    *call = (Call){calls, *question, *body, .has_shortcut = has_shortcut, .shortcut = shortcut};
    call->errand = (Errand){calls->builders->cache, question->caller, question->key, &call->problem,
                            .done = on_errand_done};
    *body = (CoopBytes){0};
    return begin(call) ? call : NULL;
}

void call_cancel(Call *call)
{
    if (!call)
        return;
    if (call->is_parsing) {
        call->is_cancelled = true;
        uv_cancel((uv_req_t *)&call->parsing);
        return;
    }
    if (call->is_parked)
        TAILQ_REMOVE(&call->calls->parked, call, link);
    cache_cancel(&call->lookup);
    claimant_withdraw(&call->claimant);
    free_call(call);
}

void calls_resume(Calls *calls)
{
    /* A call that must wait on goes to the back, so stop after the one that is last now. */
    const Call *last = TAILQ_LAST(&calls->parked, CallList);
    for (bool more = last != NULL; more;) {
        Call *call = TAILQ_FIRST(&calls->parked);
        more = call != last;
        TAILQ_REMOVE(&calls->parked, call, link);
        call->is_parked = false;
        advance(call);
    }
}
