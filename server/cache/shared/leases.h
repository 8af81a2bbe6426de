/* The leases that this node holds. They are short, so that a dead holder delays its waiters little, and a
 * thread renews them for as long as the compile runs. */
#pragma once

#include "server/cache/shared/store.h"

typedef struct Leases Leases;

/* NULL without memory or threads. */
Leases *leases_new(Store *store);

/* Releases what is still held. False if the store has not let go of the thread within `patience_ms`: then
 * neither is freed, and the store must be left alone. */
bool leases_free(Leases *leases, uint64_t patience_ms);

/* Blocks. STORE_DONE also if this node already holds the lease. It is renewed for `longest_ms` at most. */
StoreStatus leases_take(Leases *leases, const CoopDigest *key, uint64_t longest_ms, CoopProblem *problem);

/* Does not block, and does nothing for a lease that this node does not hold. */
void leases_release(Leases *leases, const CoopDigest *key);
