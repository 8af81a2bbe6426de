#include "client/lib/course.h"

#include "client/lib/process.h"

enum {
    MOST_STARTS = 3,       /* in one call: a daemon may be exiting just as it is asked */
    DOWN_FOR_MS = 30000,   /* how long a slow failure moves an endpoint to the end of the list */
    SLOW_FAILURE_MS = 100, /* a quicker one costs so little that the endpoint keeps its place */
    FIRST_BUSY_PAUSE_MS = 50,
    LONGEST_BUSY_PAUSE_MS = 1000,
};

/* Another endpoint would say the same, or would hide a mistake that the user has to mend. */
static bool is_final(CoopStatus status)
{
    return status == COOP_ERROR_MEMORY || status == COOP_ERROR_DENIED || status == COOP_ERROR_REQUEST ||
           status == COOP_ERROR_COMPILE;
}

/* Takes both. The result tells of both, and is classed as the first that came from a daemon. */
static CoopError *combine(CoopError *earlier, CoopError *later)
{
    if (!earlier)
        return later;
    CoopError both = earlier->status == COOP_ERROR_UNREACHABLE ? *later : *earlier;
    AUTO_FREE char *message = coop_format("%s; then %s", earlier->message, later->message);
    both.message = message;
    CoopError *combined = message ? error_copy(&both) : error_memory();
    coop_error_free(earlier);
    coop_error_free(later);
    return combined;
}

/* The list's order, with the endpoints that are known to be down at the end. */
static size_t arrange(Endpoints *endpoints, Endpoint **order)
{
    int64_t now = process_now_ms();
    bool down[ENDPOINTS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < endpoints->count; i++)
        if (!(down[i] = endpoints->items[i].down_until_ms > now))
            order[count++] = &endpoints->items[i];
    for (size_t i = 0; i < endpoints->count; i++)
        if (down[i])
            order[count++] = &endpoints->items[i];
    return count;
}

static void note_health(Endpoint *endpoint, const CoopError *error, int64_t began_ms)
{
    bool silent = error && (error->status == COOP_ERROR_UNREACHABLE || error->status == COOP_ERROR_TIMEOUT);
    int64_t now = process_now_ms();
    endpoint->down_until_ms = silent && now - began_ms >= SLOW_FAILURE_MS ? now + DOWN_FOR_MS : 0;
}

static void leave_endpoint(Course *course, CoopError *error);

/* NOLINTBEGIN(misc-no-recursion): once for each endpoint that is broken */
static void turn_to(Course *course, Endpoint *endpoint)
{
    course->move = MOVE_SEND;
    course->endpoint = endpoint;
    course->began_ms = process_now_ms();
    course->deadline_ms = course->began_ms + course->settings->timeout_ms;
    course->pause_ms = FIRST_BUSY_PAUSE_MS / 2;
    course->starts = endpoint->automatic && course->settings->autostart ? MOST_STARTS : 0;
    if (endpoint->broken)
        leave_endpoint(course, error_copy(endpoint->broken));
}

static void leave_endpoint(Course *course, CoopError *error)
{
    course->move = MOVE_END;
    if (!course->is_patient)
        note_health(course->endpoint, error, course->began_ms);
    if (course->is_patient || !error || is_final(error->status)) {
        coop_error_free(course->error);
        course->error = error;
        return;
    }
    if (!course->busy && error->status == COOP_ERROR_BUSY)
        course->busy = course->endpoint;
    course->error = combine(course->error, error);
    course->is_patient = ++course->tried == course->count;
    if (!course->is_patient || course->busy)
        turn_to(course, course->is_patient ? course->busy : course->order[course->tried]);
}
/* NOLINTEND(misc-no-recursion) */

void course_begin(Course *course, const Settings *settings, Endpoints *endpoints)
{
    *course = (Course){.settings = settings};
    course->count = arrange(endpoints, course->order);
    turn_to(course, course->order[0]);
}

static Move after_failure(Course *course, CoopStatus status)
{
    if (status == COOP_ERROR_UNREACHABLE && course->starts-- > 0)
        return MOVE_START;
    int64_t longer = 2 * course->pause_ms;
    course->pause_ms = longer < LONGEST_BUSY_PAUSE_MS ? longer : LONGEST_BUSY_PAUSE_MS;
    bool has_time = 2 * course->pause_ms < course_time_left(course);
    return status == COOP_ERROR_BUSY && course->is_patient && has_time ? MOVE_PAUSE : MOVE_END;
}

void course_advance(Course *course, CoopError *error)
{
    if (course->move == MOVE_SEND)
        course->move = error ? after_failure(course, error->status) : MOVE_END;
    else
        course->move = error ? MOVE_END : MOVE_SEND;
    if (course->move == MOVE_END)
        leave_endpoint(course, error);
    else
        coop_error_free(error);
}

int64_t course_time_left(const Course *course)
{
    int64_t left = course->deadline_ms - process_now_ms();
    return left > 0 ? left : 1;
}
