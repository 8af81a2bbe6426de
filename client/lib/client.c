#include "client/lib/client.h"

#include "client/lib/artifact.h"
#include "client/lib/course.h"
#include "client/lib/lifecycle.h"
#include "client/lib/process.h"

static CoopError *open_client(CoopClient *client, const char *const *given)
{
    Settings *settings = &client->settings;
    CoopError *error = process_prepare();
    if (error || (error = settings_read(given, settings)) ||
        (error = endpoints_parse(settings, &client->endpoints)))
        return error;
    return settings->trace ? trace_open(&client->trace, settings->trace) : NULL;
}

CoopStatus coop_client_open(const char *const *settings, CoopClient **client, CoopError **error)
{
    if (!client)
        return error_deliver(error_argument("coop_client_open needs a place for the client"), error);
    AUTO_CLIENT CoopClient *made = calloc(1, sizeof *made);
    CoopError *failure = made ? open_client(made, settings) : error_memory();
    if (!failure)
        *client = TAKE(made);
    return error_deliver(failure, error);
}

void coop_client_close(CoopClient *client)
{
    if (!client)
        return;
    for (size_t i = 0; i < client->endpoints.count; i++)
        http_disconnect(&client->endpoints.items[i]);
    endpoints_clear(&client->endpoints);
    trace_close(&client->trace);
    settings_clear(&client->settings);
    free(client);
}

void client_release(CoopClient **client)
{
    coop_client_close(TAKE(*client));
}

void answer_clear(Answer *answer)
{
    coop_bytes_clear(&answer->reply.body);
    artifact_release(&answer->artifact);
}

static CoopError *make_move(const Course *course, const Call *call, Answer *answer)
{
    if (course->move == MOVE_START)
        return lifecycle_start(course->settings, course->endpoint->socket, course->deadline_ms);
    if (course->move == MOVE_PAUSE) {
        process_sleep_ms(course->pause_ms);
        return NULL;
    }
    CoopError *error =
        http_exchange(course->endpoint, course->settings, call, course_time_left(course), &answer->reply);
    if (error || (call->holder && *call->holder))
        return error;
    return reply_read(&answer->reply, call->kind, call->key, &answer->artifact);
}

CoopError *client_call(CoopClient *client, const Call *call, Answer *answer)
{
    if (!client)
        return error_argument("the client is NULL");
    Course course;
    course_begin(&course, &client->settings, &client->endpoints);
    while (course.move != MOVE_END)
        course_advance(&course, make_move(&course, call, answer));
    return course.error;
}
