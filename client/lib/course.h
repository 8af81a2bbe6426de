/* How a call finds the endpoint that will answer it. A course only decides; whoever follows it does the
 * waiting, by blocking or in an event loop. */
#pragma once

#include "client/lib/endpoint.h"

typedef enum Move {
    MOVE_SEND,  /* to `endpoint`, within course_time_left */
    MOVE_START, /* the private daemon of `endpoint`, by `deadline_ms` */
    MOVE_PAUSE, /* for `pause_ms` */
    MOVE_END,   /* with `error`, or with none and the answer */
} Move;

typedef struct Course {
    Move move;
    Endpoint *endpoint;
    int64_t deadline_ms, pause_ms;
    CoopError *error; /* the follower's to free; before the end, the failures so far */

    const Settings *settings;
    Endpoint *order[ENDPOINTS_MAX];
    size_t count, tried;
    Endpoint *busy;  /* the first whose queue was full */
    bool is_patient; /* there is nowhere else to go, so that queue is waited out */
    int starts;      /* that are left */
    int64_t began_ms;
} Course;

void course_begin(Course *course, const Settings *settings, Endpoints *endpoints);
/* Takes the outcome of the move, and chooses the next. */
void course_advance(Course *course, CoopError *error);
/* At least 1. */
int64_t course_time_left(const Course *course);
