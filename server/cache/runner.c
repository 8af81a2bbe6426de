#include "server/cache/runner.h"

#include "server/cache/breaker.h"
#include "server/log.h"

enum {
    READ_THREADS = 8,
    WRITE_THREADS = 2,
    MAX_QUEUED_WRITES = 512,
    MAX_QUEUED_BYTES = 128 << 20,
    STOP_PATIENCE_MS = 1000,
};

_Static_assert((int)LOOKUP_FAULT == (int)TIER_FAULT, "a tier's outcomes are counted under their own values");

struct Runner {
    Tier *tier;
    bool remote;
    TierMetrics *metrics;
    Breaker breaker;
    TaskQueue *reads, *writes;
    TAILQ_HEAD(, TierCall) awaited;
    uv_timer_t deadline_timer;
    Closing closing;
    unsigned queued_chores; /* all that is on `writes` */
    unsigned queued_puts;
    size_t queued_bytes;
    bool writes_failing;
};

static void on_deadline_timer(uv_timer_t *timer);

static void trip(Runner *runner, const char *what)
{
    /* The calls that wait behind this one need not wait out deadlines of their own. */
    if (breaker_trip(&runner->breaker, what))
        uv_timer_start(&runner->deadline_timer, on_deadline_timer, 0, runner->tier->deadline_ms / 8 + 1);
}

static void conclude_trial(Runner *runner, const TierCall *call)
{
    bool prompt = task_clock_ms() - call->submitted_ms <= runner->tier->deadline_ms;
    breaker_tried(&runner->breaker, prompt && !(runner->remote && call->outcome == TIER_FAULT));
}

static void conclude_get(Runner *runner, const TierCall *call)
{
    if (call->overdue)
        return;
    runner->metrics->lookups[call->outcome]++;
    if (call->outcome != TIER_FAULT)
        breaker_served(&runner->breaker);
    else if (runner->remote)
        trip(runner, "failed");
}

static void conclude_put(Runner *runner, const TierCall *call)
{
    bool failed = call->outcome == TIER_FAULT;
    runner->metrics->writes[!call->task.started_ms ? WRITE_DROPPED : failed ? WRITE_FAULT : WRITE_STORED]++;
    runner->metrics->writes_queued = --runner->queued_puts;
    runner->queued_bytes -= call->record->size;
    if (failed && call->task.started_ms && !runner->writes_failing)
        log_warning("the %s tier does not take writes; answers are still served", runner->tier->name);
    runner->writes_failing = failed;
    if (failed)
        runner_abandon(runner, &call->record->key);
}

static void on_done(Task *task)
{
    AUTO_FREE TierCall *call = CONTAINER_OF(task, TierCall, task);
    AUTO_RECORD CoopRecord *record = call->record;
    Runner *runner = call->runner;
    runner->queued_chores -= !tier_call_reads(call);
    if (call->verb == VERB_PUT)
        conclude_put(runner, call);
    else if (call->verb == VERB_TRIAL)
        conclude_trial(runner, call);
    else if (call->verb == VERB_GET && task->started_ms)
        conclude_get(runner, call);

    if (call->done) {
        TAILQ_REMOVE(&runner->awaited, call, link);
        call->done(call->context, call->outcome, call->verb == VERB_GET ? record : NULL);
    } else if (call->query.will_compile && call->outcome != TIER_HIT && call->outcome != TIER_PENDING) {
        runner_abandon(runner, &call->query.key);
    }
}

void runner_forget(TierCall *call)
{
    if (!call)
        return;
    TAILQ_REMOVE(&call->runner->awaited, call, link);
    call->done = NULL;
    if (call->verb == VERB_GET && task_queue_withdraw(call->queue, &call->task))
        on_done(&call->task);
}

static bool is_hopeless(const TierCall *call)
{
    return tier_call_is_late(call) || (!call->task.started_ms && call->runner->breaker.tripped);
}

static void on_deadline_timer(uv_timer_t *timer)
{
    Runner *runner = CONTAINER_OF(timer, Runner, deadline_timer);
    for (TierCall *call = TAILQ_FIRST(&runner->awaited); call;) {
        TierDone done = call->done;
        if (!done || !is_hopeless(call)) {
            call = TAILQ_NEXT(call, link);
            continue;
        }
        if (call->verb == VERB_GET)
            runner->metrics->lookups[call->task.started_ms ? LOOKUP_TIMEOUT : LOOKUP_SKIPPED]++;
        trip(runner, "did not answer in time");
        void *context = call->context;
        call->overdue = true;
        runner_forget(call);
        done(context, TIER_FAULT, NULL);
        call = TAILQ_FIRST(&runner->awaited);
    }
    if (TAILQ_EMPTY(&runner->awaited))
        uv_timer_stop(timer);
}

static TierCall *submit(Runner *runner, TierCall *wanted)
{
    bool reads = tier_call_reads(wanted);
    TaskQueue *queue = reads ? runner->reads : runner->writes;
    if (!queue || (!reads && runner->queued_chores >= MAX_QUEUED_WRITES))
        return NULL;
    wanted->runner = runner;
    TierCall *call = tier_call_submit(wanted, runner->tier, queue, on_done);
    if (!call)
        return NULL;
    runner->queued_chores += !reads;
    if (!call->done)
        return call;
    TAILQ_INSERT_TAIL(&runner->awaited, call, link);
    uint64_t interval = runner->tier->deadline_ms / 8 + 1;
    if (!uv_is_active((uv_handle_t *)&runner->deadline_timer))
        uv_timer_start(&runner->deadline_timer, on_deadline_timer, interval, interval);
    return call;
}

static bool start_trial(Breaker *breaker)
{
    Runner *runner = CONTAINER_OF(breaker, Runner, breaker);
    return submit(runner, &(TierCall){.verb = VERB_TRIAL, .query.has_key = true}) != NULL;
}

const Tier *runner_tier(const Runner *runner)
{
    return runner->tier;
}

bool runner_is_available(const Runner *runner)
{
    return runner && !runner->breaker.tripped;
}

TierCall *runner_get(Runner *runner, const TierQuery *query, TierDone done, void *context)
{
    if (!runner)
        return NULL;
    TierCall wanted = {.verb = VERB_GET, .query = *query, .done = done, .context = context};
    TierCall *call = runner_is_available(runner) ? submit(runner, &wanted) : NULL;
    runner->metrics->lookups[LOOKUP_SKIPPED] += !call;
    return call;
}

TierCall *runner_put(Runner *runner, CoopRecord *record, TierDone done, void *context)
{
    if (!runner || !runner->tier->put)
        return NULL;
    TierCall wanted = {.verb = VERB_PUT, .record = record, .done = done, .context = context};
    bool room = runner->queued_bytes + record->size <= MAX_QUEUED_BYTES;
    TierCall *call = runner_is_available(runner) && room ? submit(runner, &wanted) : NULL;
    if (!call) {
        runner->metrics->writes[WRITE_DROPPED]++;
        runner_abandon(runner, &record->key);
        return NULL;
    }
    coop_record_ref(record);
    runner->metrics->writes_queued = ++runner->queued_puts;
    runner->queued_bytes += record->size;
    return call;
}

TierCall *runner_lease(Runner *runner, const CoopDigest *key, LeaseAction action, TierDone done,
                       void *context)
{
    TierCall wanted = {VERB_LEASE, .query.key = *key, .action = action, .done = done, .context = context};
    return runner_is_available(runner) ? submit(runner, &wanted) : NULL;
}

void runner_abandon(Runner *runner, const CoopDigest *key)
{
    if (runner && runner->tier->abandon)
        runner->tier->abandon(runner->tier, key);
}

void runner_touch(Runner *runner, const CoopDigest *key)
{
    /* Only while there is room to spare, so that touches never crowd out a record. */
    if (runner_is_available(runner) && runner->tier->touch && runner->queued_chores < MAX_QUEUED_WRITES / 2)
        submit(runner, &(TierCall){.verb = VERB_TOUCH, .query.key = *key});
}

void runner_reload(Runner *runner)
{
    if (runner && runner->tier->reload)
        submit(runner, &(TierCall){.verb = VERB_RELOAD});
}

bool runner_size(Runner *runner, uint64_t *bytes)
{
    return runner && runner->tier->size && runner->tier->size(runner->tier, bytes);
}

void runner_describe(Runner *runner, CoopJsonWriter *json, cJSON *list)
{
    if (!runner)
        return;
    cJSON *entry = coop_json_object(json, list, NULL);
    coop_json_string(json, entry, "name", runner->tier->name);
    coop_json_bool(json, entry, "available", runner_is_available(runner));
    const uint64_t *writes = runner->metrics->writes;
    if (runner->tier->put)
        coop_json_number(json, entry, "failed_writes", (double)(writes[WRITE_FAULT] + writes[WRITE_DROPPED]));
    runner->tier->describe(runner->tier, json, entry);
    uint64_t bytes = 0;
    if (runner_size(runner, &bytes))
        coop_json_number(json, entry, "bytes", (double)bytes);
}

bool runner_is_writing(const Runner *runner)
{
    return runner_is_available(runner) && runner->queued_puts > 0 && !runner->writes_failing &&
           task_clock_ms() - task_queue_progress_ms(runner->writes) < 4 * runner->tier->deadline_ms;
}

Runner *runner_new(uv_loop_t *loop, Tier *tier, bool remote, TierMetrics *metrics)
{
    Runner *runner = tier ? malloc(sizeof *runner) : NULL;
    if (!runner) {
        if (tier)
            tier->free(tier);
        return NULL;
    }
    *runner = (Runner){.tier = tier, .remote = remote, .metrics = metrics};
    metrics->present = true;
    TAILQ_INIT(&runner->awaited);
    uv_timer_init(loop, &runner->deadline_timer);
    breaker_init(&runner->breaker, loop, tier->name, start_trial, metrics);
    runner->reads = task_queue_new(loop, READ_THREADS);
    runner->writes = task_queue_new(loop, WRITE_THREADS);
    if (runner->reads && runner->writes)
        return runner;
    runner_free(runner);
    return NULL;
}

bool runner_free(Runner *runner)
{
    if (!runner)
        return true;
    bool reads_stopped = task_queue_stop(TAKE(runner->reads), STOP_PATIENCE_MS);
    bool writes_stopped = task_queue_stop(TAKE(runner->writes), STOP_PATIENCE_MS);
    if (!reads_stopped || !writes_stopped) {
        handle_close(&runner->deadline_timer);
        handle_close(&runner->breaker.timer);
        return false;
    }
    runner->tier->free(runner->tier);
    handles_close_and_free(&runner->closing, runner,
                           HANDLES(&runner->deadline_timer, &runner->breaker.timer));
    return true;
}
