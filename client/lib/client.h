/* A client, and the calls that block until an endpoint has answered. */
#pragma once

#include "client/lib/http.h"
#include "client/lib/trace.h"

#define AUTO_CLIENT AUTO(client_release)

/* Fixed once it is open, but for the members that say what guards them. */
struct CoopClient {
    Settings settings;
    Endpoints endpoints;
    Trace trace;
};

typedef struct Answer {
    Reply reply;
    CoopArtifact *artifact; /* set on success, unless the call is for text */
} Answer;

/* By CoopRoute, each without its body. */
extern const Call client_routes[];

#define AUTO_ANSWER AUTO(answer_clear)
void answer_clear(Answer *answer);

/* Tries the endpoints in order, until one answers or finds fault with the call itself. */
CoopError *client_call(CoopClient *client, const Call *call, Answer *answer);
CoopError *client_call_for_artifact(CoopClient *client, const Call *call, CoopArtifact **artifact);
/* Sends the request, and notes it in the trace. */
CoopError *client_post(CoopClient *client, Call call, const CoopRequest *request, CoopArtifact **artifact);
void client_release(CoopClient **client);
