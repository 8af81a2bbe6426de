/* Answers and problems as HTTP responses. */
#pragma once

#include "server/service/call.h"

#include <microhttpd.h>

#define JSON_MEDIA_TYPE "application/json"

/* How an artifact is sent. */
typedef enum Representation { AS_JSON, AS_PAYLOAD, AS_RECORD, AS_NOTHING_ACCEPTABLE } Representation;

/* `response` is NULL if memory ran out, and then the connection is closed. */
typedef struct Reply {
    unsigned status;
    struct MHD_Response *response;
} Reply;

/* Takes the Accept header, or NULL. */
Representation representation_for(const char *accept);

Reply reply_text(unsigned status, const char *media_type, const char *text);
Reply reply_problem(const CoopProblem *problem);
Reply reply_artifact(const Answer *answer, Representation representation, double seconds);

void reply_add_header(Reply *reply, const char *name, const char *value);
