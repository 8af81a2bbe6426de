/* A frontend that never blocks: on libuv, it asks for a sum at each of many tile sizes, and gives up on those
 * that have not come by a deadline.
 *
 *     cc event_loop.c $(pkg-config --cflags --libs coopclient libuv)
 *     ./a.out [REQUESTS [DEADLINE_MS]]
 */
#include <coopclient.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

typedef struct Frontend {
    CoopQueue *queue;
    uv_poll_t watch;
    uv_timer_t deadline;
    uint64_t *tickets;
    long submitted, answered, cancelled, failed;
} Frontend;

static void finish_if_done(Frontend *frontend)
{
    if (frontend->answered + frontend->cancelled + frontend->failed < frontend->submitted)
        return;
    uv_close((uv_handle_t *)&frontend->watch, NULL);
    uv_close((uv_handle_t *)&frontend->deadline, NULL);
}

static void on_readable(uv_poll_t *watch, int status, int events)
{
    (void)status;
    (void)events;
    Frontend *frontend = watch->data;
    for (CoopCompletion done; coop_queue_next(frontend->queue, &done);) {
        if (done.status == COOP_OK)
            frontend->answered++; /* here a frontend would link done.artifact into its kernel */
        else if (done.status == COOP_ERROR_CANCELLED)
            frontend->cancelled++;
        else if (frontend->failed++ == 0)
            fprintf(stderr, "event_loop: %s\n", done.error->message);
        coop_artifact_free(done.artifact);
        coop_error_free(done.error);
    }
    finish_if_done(frontend);
}

/* A request that has been answered is left as it is. */
static void on_deadline(uv_timer_t *timer)
{
    Frontend *frontend = timer->data;
    for (long i = 0; i < frontend->submitted; i++)
        coop_queue_cancel(frontend->queue, frontend->tickets[i]);
}

static CoopStatus submit(Frontend *frontend, CoopError **error)
{
    long number = frontend->submitted++;
    CoopRequest *request = coop_request_new();
    coop_request_set(request, COOP_BUNDLE, "arch", "sm_90");
    coop_request_set(request, COOP_BUNDLE, "dtype", "float32");
    coop_request_set_int(request, COOP_BUNDLE, "block_dim", 32 * (1 + number % 32));
    coop_request_set_int(request, COOP_BUNDLE, "items_per_thread", 1 + number / 32 % 32);
    coop_request_add(request, "sum");
    CoopStatus status = coop_queue_submit(frontend->queue, COOP_ROUTE_COMPILE, request, NULL,
                                          &frontend->tickets[number], error);
    coop_request_free(request);
    return status;
}

static void run_loop(Frontend *frontend, uint64_t deadline_ms)
{
    uv_loop_t *loop = uv_default_loop();
    uv_poll_init(loop, &frontend->watch, coop_queue_descriptor(frontend->queue));
    uv_timer_init(loop, &frontend->deadline);
    frontend->watch.data = frontend->deadline.data = frontend;
    uv_poll_start(&frontend->watch, UV_READABLE, on_readable);
    uv_timer_start(&frontend->deadline, on_deadline, deadline_ms, 0);
    finish_if_done(frontend);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    printf("%ld answered, %ld cancelled, %ld failed\n", frontend->answered, frontend->cancelled,
           frontend->failed);
}

int main(int argc, char **argv)
{
    long requests = argc > 1 ? strtol(argv[1], NULL, 10) : 32;
    Frontend frontend = {.tickets = calloc((size_t)requests + 1, sizeof(uint64_t))};
    if (!frontend.tickets)
        return EXIT_FAILURE;
    CoopClient *client = NULL;
    CoopError *error = NULL;
    CoopStatus status = coop_client_open(NULL, &client, &error);
    if (status == COOP_OK)
        status = coop_queue_open(client, &frontend.queue, &error);
    while (status == COOP_OK && frontend.submitted < requests)
        status = submit(&frontend, &error);
    if (status == COOP_OK)
        run_loop(&frontend, argc > 2 ? strtoul(argv[2], NULL, 10) : 60000);
    else
        fprintf(stderr, "event_loop: %s\n", error->message);

    coop_error_free(error);
    coop_queue_close(frontend.queue);
    coop_client_close(client);
    free(frontend.tickets);
    return status == COOP_OK && frontend.failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
