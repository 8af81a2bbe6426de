/* A job is queued, then active: it holds one of the workers' places, waits for a fork, and runs. Every change
 * is followed by `settle`, from an idle handle, so no callback runs inside a call from its own owner. */
#include "server/compiler/pool.h"

#include "server/compiler/channel.h"
#include "server/compiler/verdict.h"
#include "server/log.h"
#include "server/ulimits.h"

#include <errno.h>
#include <string.h>

enum { PCH_PAUSE_MS = 60000 };

struct Pool {
    PoolConfig config;
    Metrics *metrics;
    PoolEvents events;
    FairQueue queue;
    TAILQ_HEAD(, Job) active;
    unsigned active_count;
    TAILQ_HEAD(, Job) displaced; /* from a full queue, and not yet told */
    Profiles profiles;
    uint64_t pch_paused_until_ms;
    uv_idle_t settler;
    Closing closing;
};

static void settle(void *context);

static void on_settler(uv_idle_t *idle)
{
    settle(CONTAINER_OF(idle, Pool, settler));
}

static void report_load(const Pool *pool)
{
    pool->metrics->queue_depth = pool->queue.count;
    pool->metrics->jobs_running = pool->active_count;
}

static void settle_soon(Pool *pool)
{
    report_load(pool);
    uv_idle_start(&pool->settler, on_settler);
}

static void deactivate(Pool *pool, Job *job)
{
    channel_abort(TAKE(job->channel));
    if (job->pid)
        profile_end_fork(job->slot->profile, job->pid);
    job->pid = 0;
    job->slot->used_ms = uv_now(pool->settler.loop);
    TAKE(job->slot)->jobs--;
    TAILQ_REMOVE(&pool->active, job, link);
    pool->active_count--;
}

static bool may_be_for_a_limit(const Verdict *verdict)
{
    CoopCode code = verdict->problem.code;
    return verdict->stale || code == COOP_CODE_WORKER_DIED || code == COOP_CODE_INTERNAL ||
           (code == COOP_CODE_BUSY && verdict->outcome == OUTCOME_FAILED);
}

static void finish(Pool *pool, Job *job, Verdict *verdict)
{
    if (job->slot)
        deactivate(pool, job);
    if (may_be_for_a_limit(verdict))
        ulimits_blame(&verdict->problem);
    const char *kind = job->spec.kind == JOB_COMPILE ? "compile" : "link";
    unsigned long elapsed_ms = uv_now(pool->settler.loop) - job->started_ms;
    if (verdict->outcome == OUTCOME_OK)
        log_info("%s %s: %zu bytes in %lu ms%s", kind, job->summary, verdict->result.payload_size, elapsed_ms,
                 verdict->pch_fallback ? ", without the precompiled header" : "");
    else
        log_warning("%s %s failed after %lu ms: %s", kind, job->summary, elapsed_ms, verdict->problem.detail);
    pool->metrics->jobs[job->spec.kind][verdict->outcome]++;
    pool->metrics->pch_fallbacks += verdict->pch_fallback;
    if (verdict->stale)
        pool->events.stale(pool->events.context);
    job->done(job, verdict->outcome == OUTCOME_OK ? &verdict->result : NULL, &verdict->problem);
    coop_problem_clear(&verdict->problem);
}

static void refuse(Pool *pool, Job *job, JobOutcome outcome, CoopCode code, const char *what, const char *why)
{
    Verdict verdict = {.outcome = outcome};
    coop_fail(&verdict.problem, code, "%s: %s", what, why);
    finish(pool, job, &verdict);
}

static void requeue(Pool *pool, Job *job)
{
    deactivate(pool, job);
    queue_add(&pool->queue, &job->ticket);
}

/* Each attempt would cost a crash, so for a while there is none. */
static void pause_pch(Pool *pool)
{
    uint64_t now = uv_now(pool->settler.loop);
    if (now >= pool->pch_paused_until_ms)
        log_warning(
            "TMPDIR has no room for a precompiled header, so for the next minute CUB compiles slowly");
    pool->pch_paused_until_ms = now + PCH_PAUSE_MS;
}

static void on_reply(void *context, ChannelEnd end, const CoopBytes *reply)
{
    Job *job = context;
    Pool *pool = job->pool;
    job->channel = NULL;
    Verdict verdict;
    verdict_read(&verdict, job->spec.kind, end, reply, &pool->config);
    /* A fork dies with its zygote, and then the fault is not this job's. */
    if (verdict.outcome == OUTCOME_DIED)
        profile_poll(job->slot->profile);
    if (verdict.no_room) {
        coop_problem_clear(&verdict.problem);
        pause_pch(pool);
        job->spec.without_pch = true;
        requeue(pool, job);
    } else if (verdict.outcome != OUTCOME_DIED || profile_state(job->slot->profile) == PROFILE_READY) {
        finish(pool, job, &verdict);
    }
    settle(pool);
}

static void rescue(Pool *pool, Job *job)
{
    const Profile *profile = job->slot->profile;
    if (profile_state(profile) == PROFILE_STALE) {
        Verdict verdict;
        verdict_stale(&verdict);
        finish(pool, job, &verdict);
    } else if (profile_state(profile) == PROFILE_NO_ROOM) {
        job->spec.without_pch = true;
        requeue(pool, job);
    } else if (job->retried) {
        refuse(pool, job, OUTCOME_DIED, COOP_CODE_WORKER_DIED, "the compiler is not running",
               profile_fault(profile));
    } else {
        job->retried = true;
        requeue(pool, job);
    }
}

static Job *first_on(const Pool *pool, const ProfileSlot *slot)
{
    Job *job = TAILQ_FIRST(&pool->active);
    while (job && job->slot != slot)
        job = TAILQ_NEXT(job, link);
    return job;
}

static ProfileSlot *first_failed(const Pool *pool)
{
    ProfileSlot *slot = TAILQ_FIRST(&pool->profiles.slots);
    while (slot && profile_state(slot->profile) <= PROFILE_READY)
        slot = TAILQ_NEXT(slot, link);
    return slot;
}

static void clear_failed_profiles(Pool *pool)
{
    for (ProfileSlot *slot; (slot = first_failed(pool));) {
        if (profile_state(slot->profile) == PROFILE_DEAD)
            log_warning("%s", profile_fault(slot->profile));
        if (profile_state(slot->profile) == PROFILE_NO_ROOM)
            pause_pch(pool);
        /* Held, so that no callback retires it meanwhile. */
        slot->jobs++;
        for (Job *job; (job = first_on(pool, slot));)
            rescue(pool, job);
        profiles_remove(&pool->profiles, slot);
    }
}

static Job *latest_abandoned(const Pool *pool)
{
    Job *found = NULL;
    for (Job *job = TAILQ_FIRST(&pool->active); job; job = TAILQ_NEXT(job, link))
        found = job->is_awaited(job) ? found : job;
    return found;
}

/* The latest first, since it has the least work to lose. */
static void end_abandoned(Pool *pool)
{
    for (Job *job; pool->queue.count + pool->active_count > pool->config.workers && pool->queue.count > 0 &&
                   (job = latest_abandoned(pool));)
        refuse(pool, job, OUTCOME_CANCELLED, COOP_CODE_BUSY, "nobody awaits it",
               "another job needs its worker");
}

static void activate_queued(Pool *pool)
{
    for (Ticket *next; pool->active_count < pool->config.workers && (next = queue_first(&pool->queue));) {
        Job *job = CONTAINER_OF(next, Job, ticket);
        if (implementations[job->spec.implementation].needs_cccl &&
            uv_now(pool->settler.loop) < pool->pch_paused_until_ms)
            job->spec.without_pch = true;
        job->slot = profiles_obtain(&pool->profiles, &job->spec);
        int error = errno;
        if (!job->slot && error == EBUSY)
            return;
        queue_serve(&pool->queue, next);
        job->started_ms = uv_now(pool->settler.loop);
        if (!job->slot) {
            refuse(pool, job, OUTCOME_FAILED, COOP_CODE_BUSY, "no compiler could be started",
                   strerror(error));
            continue;
        }
        job->slot->jobs++;
        TAILQ_INSERT_TAIL(&pool->active, job, link);
        pool->active_count++;
    }
}

static void hand_out_forks(Pool *pool)
{
    for (Job *job = TAILQ_FIRST(&pool->active), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        Fork fork;
        if (job->pid || !profile_take_fork(job->slot->profile, &fork))
            continue;
        job->pid = fork.pid;
        job->channel =
            channel_open(pool->settler.loop, fork.fd, &job->message, pool->config.timeout_ms, on_reply, job);
        if (!job->channel) {
            refuse(pool, job, OUTCOME_FAILED, COOP_CODE_OUT_OF_MEMORY, "the job could not be sent",
                   "out of memory");
            settle_soon(pool);
        }
    }
}

/* One more than is needed, so that the next job finds its fork made. */
static void restock(Pool *pool)
{
    for (ProfileSlot *slot = TAILQ_FIRST(&pool->profiles.slots); slot; slot = TAILQ_NEXT(slot, link)) {
        unsigned waiting = 0;
        for (const Job *job = TAILQ_FIRST(&pool->active); job; job = TAILQ_NEXT(job, link))
            waiting += job->slot == slot && !job->pid;
        profile_stock(slot->profile, waiting + 1);
    }
}

static void tell_displaced(Pool *pool, const char *why)
{
    for (Job *job; (job = TAILQ_FIRST(&pool->displaced));) {
        TAILQ_REMOVE(&pool->displaced, job, link);
        refuse(pool, job, OUTCOME_CANCELLED, COOP_CODE_BUSY, why, "try again shortly");
    }
}

static void settle(void *context)
{
    Pool *pool = context;
    uv_idle_stop(&pool->settler);
    tell_displaced(pool, "the queue is full, and this client has the most jobs in it");
    clear_failed_profiles(pool);
    end_abandoned(pool);
    activate_queued(pool);
    hand_out_forks(pool);
    restock(pool);
    report_load(pool);
    pool->events.settled(pool->events.context);
}

Pool *pool_new(uv_loop_t *loop, const PoolConfig *config, Metrics *metrics, const PoolEvents *events)
{
    Pool *pool = malloc(sizeof *pool);
    if (!pool)
        return NULL;
    *pool = (Pool){.config = *config, .metrics = metrics, .events = *events};
    queue_init(&pool->queue);
    TAILQ_INIT(&pool->active);
    TAILQ_INIT(&pool->displaced);
    profiles_init(&pool->profiles, loop, &config->profiles, settle, pool);
    uv_idle_init(loop, &pool->settler);
    return pool;
}

static void displace(Pool *pool, Ticket *ticket)
{
    Job *job = CONTAINER_OF(ticket, Job, ticket);
    queue_remove(&pool->queue, ticket);
    ticket->round = 0;
    TAILQ_INSERT_TAIL(&pool->displaced, job, link);
}

void pool_free(Pool *pool)
{
    if (!pool)
        return;
    while (pool->queue.count)
        displace(pool, queue_first(&pool->queue));
    tell_displaced(pool, "coopd is stopping");
    for (Job *job; (job = TAILQ_FIRST(&pool->active));)
        refuse(pool, job, OUTCOME_CANCELLED, COOP_CODE_BUSY, "coopd is stopping", "try again shortly");
    profiles_remove_idle(&pool->profiles);
    handles_close_and_free(&pool->closing, pool, HANDLES(&pool->settler, &pool->profiles.idle_timer));
}

bool pool_submit(Pool *pool, Job *job, uint64_t client, CoopProblem *problem)
{
    if (job->message.failed)
        return coop_fail_memory(problem);
    job->pool = pool;
    job->ticket.client = client;
    job->started_ms = uv_now(pool->settler.loop);
    queue_add(&pool->queue, &job->ticket);
    if (pool->queue.count + pool->active_count > pool->config.queue_size + pool->config.workers) {
        if (queue_last(&pool->queue) == &job->ticket) {
            queue_remove(&pool->queue, &job->ticket);
            return coop_fail(problem, COOP_CODE_BUSY, "the queue is full, with %u jobs; try again shortly",
                             pool->config.queue_size);
        }
        displace(pool, queue_last(&pool->queue));
    }
    settle_soon(pool);
    return true;
}

bool pool_withdraw(Job *job)
{
    Pool *pool = job->pool;
    settle_soon(pool);
    /* Rounds begin at 1, so 0 marks a job that is about to be told of its refusal. */
    if (job->slot || job->ticket.round == 0)
        return false;
    queue_remove(&pool->queue, &job->ticket);
    pool->metrics->jobs[job->spec.kind][OUTCOME_CANCELLED]++;
    report_load(pool);
    return true;
}

Profiles *pool_profiles(Pool *pool)
{
    return &pool->profiles;
}
