/* Has callers who want one kernel at the same time compile it once.
 *
 * To the cache a claim is a maker like any other, so it has the shared store's lease. But its making is done
 * by one of those who wait, the holder. If that one leaves or takes too long, the next has its turn. */
#pragma once

#include "server/cache/cache.h"
#include "server/cache/table.h"

typedef struct Claim Claim;

/* One for each connection, since a caller that dies closes that. */
typedef struct Holder {
    Claim *claim;
    void (*freed)(struct Holder *holder); /* it has lost its claim */
} Holder;

/* The asker fills in the first members, and keeps it until `done` or until it withdraws. */
typedef struct Claimant {
    Holder *holder;
    /* From the loop. With neither a record nor a problem, the holder now has the claim. */
    void (*done)(struct Claimant *claimant, CoopRecord *record, Source source, const CoopProblem *problem);

    Claim *claim;
    TAILQ_ENTRY(Claimant) link;
} Claimant;

typedef struct Claims {
    uv_loop_t *loop;
    Cache *cache;
    uint64_t turn_ms; /* how long one holder may take */
    Table by_key;
    LIST_HEAD(, Claim) all;
} Claims;

/* Waits for the record, or for its turn. False without memory. */
bool claims_join(Claims *claims, const TierQuery *query, Claimant *claimant);
/* Hands the record to those who wait, of whom `claimant` becomes one. False if nobody has a turn to make it.
 */
bool claims_fulfil(Claims *claims, CoopRecord *record, Claimant *claimant);

/* These two do nothing to one who has no part in a claim. */
void claimant_withdraw(Claimant *claimant);
void holder_leave(Holder *holder);

/* For a daemon that is stopping, to which no holder can hand its record: all who wait get a turn at once. */
void claims_drain(Claims *claims);
/* No claimant or holder may be left. */
void claims_clear(Claims *claims);
