/* The way of one request through the service: parse, choose a toolchain, plan, look up. */
#pragma once

#include "server/compiler/inventory.h"
#include "server/service/build.h"
#include "server/service/caller.h"
#include "server/service/claims.h"
#include "server/service/shortcuts.h"

/* What all calls share. Its owner fills it in. */
typedef struct Calls {
    uv_loop_t *loop;
    Inventory *inventory;
    const Builders *builders;
    Shortcuts *shortcuts;
    Claims claims;
    CoopDigest build;                       /* of this daemon's own code, for kernels' keys */
    const char *const *packs;               /* their directories, for messages */
    char *(*describe)(struct Calls *calls); /* the body of /v1/info, or NULL without memory */
    TAILQ_HEAD(CallList, Call) parked;      /* those that wait for the inventory */
} Calls;

typedef enum CallKind {
    CALL_COMPILE,
    CALL_PLAN,
    CALL_LINK,
    CALL_KERNEL,
    CALL_ARTIFACT,
    CALL_INFO,
    CALL_FETCH_SHARED,
    CALL_UPLOAD,
    CALL_LEASE,
} CallKind;

/* One of the three, lent. */
typedef struct Answer {
    CoopRecord *record;
    Source source;
    bool is_envelope; /* the record that was asked for is this one's payload */
    const char *json;
    bool is_claim; /* the JSON says that the caller is to compile the kernel */
    const CoopProblem *problem;
} Answer;

typedef struct Question {
    CallKind kind;
    Caller caller;
    CoopDigest key; /* for a route that ends with one */
    void (*answered)(void *context, const Answer *answer);
    void *context;
    bool stores;       /* the answer is written to the tiers before it is given */
    CoopDigest writer; /* whose kernels these are */
    Holder *holder;
} Question;

typedef struct Call Call;

/* Returns NULL if it has answered already. Otherwise it takes `body`, and answers later, from the loop. */
Call *call_start(Calls *calls, const Question *question, CoopBytes *body);
/* For a call that has not been answered. It never will be. */
void call_cancel(Call *call);

/* Goes on with the calls that wait for the inventory. */
void calls_resume(Calls *calls);
