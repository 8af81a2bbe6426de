#include "server/service/claims.h"

#include "server/loop.h"

/* It lives until its lookup is over, even if all have left. */
struct Claim {
    TableEntry entry;
    LIST_ENTRY(Claim) link;
    Claims *claims;
    Lookup lookup;
    Maker maker;
    bool is_making; /* no tier has the record, and the cache awaits it */
    Holder *holder;
    TAILQ_HEAD(, Claimant) waiting;
    uv_timer_t turn;
    Closing closing;
};

static Claim *find(Claims *claims, const CoopDigest *key)
{
    TableEntry *entry = table_find(&claims->by_key, key);
    return entry ? CONTAINER_OF(entry, Claim, entry) : NULL;
}

static void end_turn(Claim *claim)
{
    uv_timer_stop(&claim->turn);
    Holder *holder = TAKE(claim->holder);
    if (!holder)
        return;
    holder->claim = NULL;
    holder->freed(holder);
}

static void free_claim(Claim *claim)
{
    table_remove(&claim->claims->by_key, &claim->entry);
    LIST_REMOVE(claim, link);
    handles_close_and_free(&claim->closing, claim, HANDLES(&claim->turn));
}

static void on_next_turn(uv_timer_t *timer)
{
    Claim *claim = CONTAINER_OF(timer, Claim, turn);
    end_turn(claim);
    Claimant *next = TAILQ_FIRST(&claim->waiting);
    if (!next) {
        CoopProblem problem = {0};
        coop_fail(&problem, COOP_CODE_NOT_FOUND, "no kernel is stored under this name");
        claim->is_making = false;
        cache_made(&claim->maker, NULL, &problem);
        return;
    }
    claimant_withdraw(next);
    claim->holder = next->holder;
    claim->holder->claim = claim;
    uv_timer_start(&claim->turn, on_next_turn, claim->claims->turn_ms, 0);
    next->done(next, NULL, SOURCE_COMPILED, NULL);
}

static bool start(Maker *maker, CoopProblem *problem)
{
    (void)problem;
    Claim *claim = CONTAINER_OF(maker, Claim, maker);
    claim->is_making = true;
    uv_timer_start(&claim->turn, on_next_turn, 0, 0);
    return true;
}

static bool withdraw(Maker *maker)
{
    (void)maker;
    return true;
}

/* The claim's memory outlives its flight, as it is freed only once its timer has closed. */
static void leave_alone(Maker *maker)
{
    (void)maker;
}

static void on_found(Lookup *lookup, CoopRecord *record, Source source, const CoopProblem *problem)
{
    Claim *claim = CONTAINER_OF(lookup, Claim, lookup);
    free_claim(claim);
    for (Claimant *claimant; (claimant = TAILQ_FIRST(&claim->waiting));) {
        claimant_withdraw(claimant);
        claimant->done(claimant, record, source, problem);
        source = source == SOURCE_PACK ? source : SOURCE_JOINED;
    }
}

static Claim *open_claim(Claims *claims, const TierQuery *query)
{
    AUTO_FREE Claim *claim = malloc(sizeof *claim);
    if (!claim)
        return NULL;
    *claim = (Claim){.entry.key = query->key,
                     .claims = claims,
                     .lookup = {*query, &claim->maker, .done = on_found},
                     .maker = {start, withdraw, .free = leave_alone}};
    if (!cache_lookup(claims->cache, &claim->lookup))
        return NULL;
    TAILQ_INIT(&claim->waiting);
    uv_timer_init(claims->loop, &claim->turn);
    table_add(&claims->by_key, &claim->entry);
    LIST_INSERT_HEAD(&claims->all, claim, link);
    return TAKE(claim);
}

bool claims_join(Claims *claims, const TierQuery *query, Claimant *claimant)
{
    holder_leave(claimant->holder);
    Claim *claim = find(claims, &query->key);
    if (!claim && !(claim = open_claim(claims, query)))
        return false;
    claimant->claim = claim;
    TAILQ_INSERT_TAIL(&claim->waiting, claimant, link);
    return true;
}

/* Through the loop, since a claimant may not be answered from within its own call. */
static void on_fulfilled(uv_timer_t *timer)
{
    AUTO_RECORD CoopRecord *record = TAKE(timer->data);
    cache_made(&CONTAINER_OF(timer, Claim, turn)->maker, record, NULL);
}

bool claims_fulfil(Claims *claims, CoopRecord *record, Claimant *claimant)
{
    Claim *claim = find(claims, &record->key);
    if (!claim || !claim->is_making)
        return false;
    end_turn(claim);
    claim->is_making = false;
    claimant->claim = claim;
    TAILQ_INSERT_HEAD(&claim->waiting, claimant, link);
    claim->turn.data = coop_record_ref(record);
    uv_timer_start(&claim->turn, on_fulfilled, 0, 0);
    return true;
}

void claimant_withdraw(Claimant *claimant)
{
    Claim *claim = TAKE(claimant->claim);
    if (claim)
        TAILQ_REMOVE(&claim->waiting, claimant, link);
}

void holder_leave(Holder *holder)
{
    Claim *claim = holder->claim;
    if (!claim)
        return;
    end_turn(claim);
    uv_timer_start(&claim->turn, on_next_turn, 0, 0);
}

void claims_drain(Claims *claims)
{
    claims->turn_ms = 0;
    for (Claim *claim = LIST_FIRST(&claims->all); claim; claim = LIST_NEXT(claim, link))
        if (claim->holder)
            holder_leave(claim->holder);
}

void claims_clear(Claims *claims)
{
    for (Claim *claim; (claim = LIST_FIRST(&claims->all));) {
        cache_cancel(&claim->lookup);
        coop_record_unref(claim->turn.data);
        free_claim(claim);
    }
    table_clear(&claims->by_key);
}
