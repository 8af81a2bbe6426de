#include "server/cache/tier_call.h"

bool tier_call_reads(const TierCall *call)
{
    return call->verb == VERB_GET || call->verb == VERB_TRIAL || call->verb == VERB_LEASE;
}

static void run(Task *task)
{
    TierCall *call = CONTAINER_OF(task, TierCall, task);
    Tier *tier = call->tier;
    if (call->verb == VERB_LEASE)
        call->outcome = tier->lease(tier, &call->query.key, call->action);
    else if (tier_call_reads(call))
        call->outcome = tier->get(tier, &call->query, &call->record);
    else if (call->verb == VERB_PUT)
        call->outcome = tier->put(tier, call->record) ? TIER_HIT : TIER_FAULT;
    else if (call->verb == VERB_TOUCH)
        tier->touch(tier, &call->query.key);
    else
        tier->reload(tier);
}

TierCall *tier_call_submit(const TierCall *wanted, Tier *tier, TaskQueue *queue, void (*finished)(Task *task))
{
    AUTO_FREE TierCall *call = malloc(sizeof *call);
    if (!call)
        return NULL;
    *call = *wanted;
    call->task = (Task){.run = run, .done = finished};
    call->tier = tier;
    call->queue = queue;
    call->submitted_ms = task_clock_ms();
    call->outcome = TIER_FAULT;
    return task_queue_submit(queue, &call->task) ? TAKE(call) : NULL;
}

bool tier_call_is_late(const TierCall *call)
{
    uint64_t since = call->task.started_ms;
    if (!since) {
        uint64_t progress = task_queue_progress_ms(call->queue);
        since = progress > call->submitted_ms ? progress : call->submitted_ms;
    }
    const Tier *tier = call->tier;
    bool has_longer = call->verb == VERB_PUT && tier->put_deadline_ms;
    return task_clock_ms() - since > (has_longer ? tier->put_deadline_ms : tier->deadline_ms);
}
