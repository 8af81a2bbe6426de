/* The way of one request through the service: parse, choose a toolchain, plan, look up. */
#pragma once

#include "server/compiler/inventory.h"
#include "server/service/aliases.h"
#include "server/service/build.h"

/* What all calls share. Its owner fills it in. */
typedef struct Calls {
    uv_loop_t *loop;
    Inventory *inventory;
    const Builders *builders;
    Aliases *aliases;
    char *(*describe)(struct Calls *calls); /* the body of /v1/info, or NULL without memory */
    TAILQ_HEAD(CallList, Call) parked;      /* those that wait for the inventory */
} Calls;

typedef enum CallKind { CALL_COMPILE, CALL_PLAN, CALL_LINK, CALL_ARTIFACT, CALL_INFO } CallKind;

typedef struct Caller {
    uint64_t id;   /* the queue is fair between these */
    bool local;    /* on a unix socket */
    bool own_user; /* and the daemon's own user */
} Caller;

/* One of the three, lent. */
typedef struct Answer {
    CoopRecord *record;
    Source source;
    const char *json;
    const CoopProblem *problem;
} Answer;

typedef struct Question {
    CallKind kind;
    Caller caller;
    CoopDigest key; /* for CALL_ARTIFACT */
    void (*answered)(void *context, const Answer *answer);
    void *context;
} Question;

typedef struct Call Call;

/* Returns NULL if it has answered already. Otherwise it takes `body`, and answers later, from the loop. */
Call *call_start(Calls *calls, const Question *question, CoopBytes *body);
/* For a call that has not been answered. It never will be. */
void call_cancel(Call *call);

/* Goes on with the calls that wait for the inventory. */
void calls_resume(Calls *calls);
