/* A program that drives a CoopQueue from one thread, for test_queue.py. It reads lines:
 *
 *   compile JSON, plan JSON, link JSON   submits it, and answers with the ticket
 *   cancel TICKET                        answers 1 or 0
 *   collect COUNT                        waits for so many, and answers "TICKET STATUS KEY-OR-CODE" for each
 *   readable                             does the work that is due, then answers whether there is more
 */
#include <coopclient.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int is_readable(const CoopQueue *queue, int wait_ms)
{
    return poll(&(struct pollfd){coop_queue_descriptor(queue), POLLIN, 0}, 1, wait_ms) > 0;
}

static void submit(CoopQueue *queue, CoopRoute route, const char *json)
{
    CoopRequest *request = coop_request_from_json(json, strlen(json));
    uint64_t ticket = 0;
    CoopStatus status = coop_queue_submit(queue, route, request, queue, &ticket, NULL);
    printf("%" PRId64 "\n", status == COOP_OK ? (int64_t)ticket : -(int64_t)status);
    coop_request_free(request);
}

static int collect_one(CoopQueue *queue)
{
    CoopCompletion done;
    if (!coop_queue_next(queue, &done))
        return 0;
    if (done.context != queue)
        abort();
    printf("%" PRIu64 " %d %s\n", done.ticket, done.status,
           done.error ? done.error->code : coop_artifact_info(done.artifact)->key);
    coop_artifact_free(done.artifact);
    coop_error_free(done.error);
    return 1;
}

static void obey(CoopQueue *queue, const char *action, const char *argument)
{
    static const char *const routes[] = {"compile", "plan", "link"};
    long number = strtol(argument, NULL, 10);
    for (CoopRoute route = COOP_ROUTE_COMPILE; route <= COOP_ROUTE_LINK; route++)
        if (strcmp(action, routes[route]) == 0)
            submit(queue, route, argument);
    if (strcmp(action, "cancel") == 0)
        printf("%d\n", coop_queue_cancel(queue, (uint64_t)number));
    while (strcmp(action, "collect") == 0 && number > 0)
        number -= is_readable(queue, -1) ? collect_one(queue) : 0;
    if (strcmp(action, "readable") != 0)
        return;
    for (int turn = 0; turn < 50 && is_readable(queue, 20); turn++)
        collect_one(queue);
    printf("%d\n", is_readable(queue, 0));
}

int main(void)
{
    CoopClient *client = NULL;
    CoopQueue *queue = NULL;
    if (coop_client_open(NULL, &client, NULL) != COOP_OK || coop_queue_open(client, &queue, NULL) != COOP_OK)
        return EXIT_FAILURE;
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("open");
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        char *argument = line;
        const char *action = strsep(&argument, " ");
        obey(queue, action, argument ? argument : "");
    }
    free(line);
    coop_queue_close(queue);
    coop_client_close(client);
    return EXIT_SUCCESS;
}
