#include "server/cache/shared/leases.h"

#include "server/cache/shared/clock.h"

#include <pthread.h>
#include <sys/queue.h>

enum { RENEWAL_MS = LEASE_LIFE_MS / 4 };

typedef struct Lease {
    LIST_ENTRY(Lease) link;
    CoopDigest key;
    uint64_t due_ms; /* when the renewer next acts on it */
    uint64_t end_ms; /* from then on that act is a release */
} Lease;

struct Leases {
    Store *store;
    pthread_t renewer;

    pthread_mutex_t lock;   /* guards the rest; never held while the store is called */
    pthread_cond_t changed; /* on CLOCK_MONOTONIC */
    LIST_HEAD(, Lease) held;
    bool stopping;
    bool stopped; /* the renewer has done with the store */
};

static Lease *find(Leases *leases, const CoopDigest *key)
{
    Lease *lease = LIST_FIRST(&leases->held);
    while (lease && !coop_digest_equal(&lease->key, key))
        lease = LIST_NEXT(lease, link);
    return lease;
}

static Lease *next_due(Leases *leases)
{
    Lease *first = LIST_FIRST(&leases->held);
    for (Lease *lease = first; lease; lease = LIST_NEXT(lease, link))
        if (lease->due_ms < first->due_ms)
            first = lease;
    return first;
}

/* Unlocks meanwhile. A failure needs no remedy, since the lease then runs out by itself. */
static bool renew_or_release(Leases *leases, Lease *lease)
{
    CoopDigest key = lease->key;
    bool ended = leases->stopping || monotonic_ms() >= lease->end_ms;
    lease->due_ms = monotonic_ms() + RENEWAL_MS;
    if (ended) {
        LIST_REMOVE(lease, link);
        free(lease);
    }
    pthread_mutex_unlock(&leases->lock);
    AUTO_PROBLEM CoopProblem ignored = {0};
    StoreStatus status =
        leases->store->lease(leases->store, &key, ended ? LEASE_RELEASE : LEASE_RENEW, &ignored);
    pthread_mutex_lock(&leases->lock);
    return status != STORE_FAULT;
}

static void wait_for_change(Leases *leases, uint64_t deadline_ms)
{
    struct timespec deadline = {(time_t)(deadline_ms / 1000), (long)(deadline_ms % 1000) * 1000000};
    pthread_cond_timedwait(&leases->changed, &leases->lock, &deadline);
}

static void *run_renewer(void *argument)
{
    Leases *leases = argument;
    pthread_mutex_lock(&leases->lock);
    while (!leases->stopping) {
        Lease *lease = next_due(leases);
        if (!lease)
            pthread_cond_wait(&leases->changed, &leases->lock);
        else if (lease->due_ms > monotonic_ms())
            wait_for_change(leases, lease->due_ms);
        else
            renew_or_release(leases, lease);
    }
    while (!LIST_EMPTY(&leases->held))
        if (!renew_or_release(leases, LIST_FIRST(&leases->held)))
            break;
    leases->stopped = true;
    pthread_cond_signal(&leases->changed);
    pthread_mutex_unlock(&leases->lock);
    return NULL;
}

Leases *leases_new(Store *store)
{
    AUTO_FREE Leases *leases = malloc(sizeof *leases);
    if (!leases)
        return NULL;
    *leases = (Leases){
        .store = store,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&leases->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    return pthread_create(&leases->renewer, NULL, run_renewer, leases) == 0 ? TAKE(leases) : NULL;
}

bool leases_free(Leases *leases, uint64_t patience_ms)
{
    if (!leases)
        return true;
    pthread_mutex_lock(&leases->lock);
    leases->stopping = true;
    pthread_cond_signal(&leases->changed);
    uint64_t deadline_ms = monotonic_ms() + patience_ms;
    while (!leases->stopped && monotonic_ms() < deadline_ms)
        wait_for_change(leases, deadline_ms);
    bool stopped = leases->stopped;
    pthread_mutex_unlock(&leases->lock);
    if (!stopped)
        return false;

    pthread_join(leases->renewer, NULL);
    for (Lease *lease = LIST_FIRST(&leases->held), *next; lease; lease = next) {
        next = LIST_NEXT(lease, link);
        free(lease);
    }
    free(leases);
    return true;
}

/* Gives a lease that this node still holds a new term. */
static bool extend(Leases *leases, const CoopDigest *key, uint64_t longest_ms)
{
    pthread_mutex_lock(&leases->lock);
    Lease *lease = find(leases, key);
    if (lease)
        lease->end_ms = monotonic_ms() + longest_ms;
    pthread_mutex_unlock(&leases->lock);
    return lease;
}

StoreStatus leases_take(Leases *leases, const CoopDigest *key, uint64_t longest_ms, CoopProblem *problem)
{
    if (extend(leases, key, longest_ms))
        return STORE_DONE;
    AUTO_FREE Lease *lease = malloc(sizeof *lease);
    if (!lease)
        return store_fault(problem, "out of memory");
    StoreStatus status = leases->store->lease(leases->store, key, LEASE_TAKE, problem);
    if (status != STORE_DONE)
        return status;

    uint64_t now = monotonic_ms();
    *lease = (Lease){.key = *key, .due_ms = now + RENEWAL_MS, .end_ms = now + longest_ms};
    pthread_mutex_lock(&leases->lock);
    LIST_INSERT_HEAD(&leases->held, lease, link);
    lease = NULL;
    pthread_cond_signal(&leases->changed);
    pthread_mutex_unlock(&leases->lock);
    return STORE_DONE;
}

void leases_release(Leases *leases, const CoopDigest *key)
{
    pthread_mutex_lock(&leases->lock);
    Lease *lease = find(leases, key);
    if (lease) {
        lease->due_ms = lease->end_ms = 0;
        pthread_cond_signal(&leases->changed);
    }
    pthread_mutex_unlock(&leases->lock);
}
