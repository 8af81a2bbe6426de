/* Calls that do not block. One epoll descriptor holds libcurl's sockets, a timer, and the bell of the thread
 * that starts the private daemon.
 *
 *   submitted ─> waiting ─> active: follows its course ─> finished ─> collected
 */
#include "client/lib/client.h"
#include "client/lib/course.h"
#include "client/lib/lifecycle.h"
#include "client/lib/process.h"
#include "proto/host/files.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/timerfd.h>

/* Each takes a descriptor here and in the daemon, and more would only stand in the daemon's queue. */
enum { MOST_ACTIVE = 64 };

#define NEVER INT64_MAX

typedef struct Job {
    uint64_t ticket; /* first, for the tree */
    void *context;
    Call call;
    Course course;
    Answer answer;
    Connection *connection; /* while it is being sent */
    int64_t resume_ms;      /* while it pauses */
    struct Jobs *list;
    TAILQ_ENTRY(Job) link;
} Job;

typedef struct Jobs {
    TAILQ_HEAD(, Job) all;
    size_t count;
} Jobs;

/* The thread has all but `is_running` until it rings the bell. */
typedef struct Starter {
    bool is_running;
    pthread_t thread;
    const char *socket;
    int64_t deadline_ms;
    CoopError *error;
} Starter;

struct CoopQueue {
    CoopClient *client;
    int epoll, timer, bell;
    CURLM *multi;
    int64_t curl_due_ms;
    Jobs waiting, active, finished;
    void *by_ticket; /* a tsearch tree of the jobs */
    uint64_t last_ticket;
    Starter starter;
};

static int by_ticket(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void move_to(Job *job, Jobs *list)
{
    if (job->list) {
        TAILQ_REMOVE(&job->list->all, job, link);
        job->list->count--;
    }
    job->list = list;
    if (list) {
        TAILQ_INSERT_TAIL(&list->all, job, link);
        list->count++;
    }
}

/* In the middle of an exchange this closes the socket, which withdraws the request. */
static void hang_up(CoopQueue *queue, Job *job)
{
    if (job->connection)
        curl_multi_remove_handle(queue->multi, http_handle(job->connection));
    http_close(TAKE(job->connection));
}

static void free_job(CoopQueue *queue, Job *job)
{
    hang_up(queue, job);
    move_to(job, NULL);
    tdelete(job, &queue->by_ticket, by_ticket);
    answer_clear(&job->answer);
    coop_error_free(job->course.error);
    free((char *)job->call.body);
    free(job);
}

static void *run_starter(void *context)
{
    CoopQueue *queue = context;
    Starter *starter = &queue->starter;
    starter->error = lifecycle_start(&queue->client->settings, starter->socket, starter->deadline_ms);
    eventfd_write(queue->bell, 1);
    return NULL;
}

static CoopError *start_daemon(CoopQueue *queue, const Course *course)
{
    Starter *starter = &queue->starter;
    if (starter->is_running)
        return NULL;
    *starter = (Starter){.socket = course->endpoint->socket, .deadline_ms = course->deadline_ms};
    /* So that the program's signals go to its own threads. */
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    starter->is_running = pthread_create(&starter->thread, NULL, run_starter, queue) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return starter->is_running ? NULL : error_memory();
}

static CoopError *send_job(CoopQueue *queue, Job *job)
{
    const Course *course = &job->course;
    job->connection = http_open(course->endpoint, course->settings);
    if (job->connection &&
        http_prepare(job->connection, &job->call, course_time_left(course), &job->answer.reply) &&
        curl_easy_setopt(http_handle(job->connection), CURLOPT_PRIVATE, job) == CURLE_OK &&
        curl_multi_add_handle(queue->multi, http_handle(job->connection)) == CURLM_OK)
        return NULL;
    http_close(TAKE(job->connection));
    return error_memory();
}

/* Sets the course's next move going. */
static void follow(CoopQueue *queue, Job *job)
{
    Course *course = &job->course;
    while (course->move != MOVE_END) {
        job->resume_ms = course->move == MOVE_PAUSE ? process_now_ms() + course->pause_ms : NEVER;
        CoopError *error = course->move == MOVE_SEND    ? send_job(queue, job)
                           : course->move == MOVE_START ? start_daemon(queue, course)
                                                        : NULL;
        if (!error)
            return;
        course_advance(course, error);
    }
    move_to(job, &queue->finished);
}

static void advance(CoopQueue *queue, Job *job, CoopError *outcome)
{
    course_advance(&job->course, outcome);
    follow(queue, job);
}

static void collect_replies(CoopQueue *queue)
{
    int left = 0;
    for (const CURLMsg *message; (message = curl_multi_info_read(queue->multi, &left));) {
        char *owner = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        Job *job = (Job *)owner;
        CoopError *error = http_conclude(job->connection, message->data.result);
        hang_up(queue, job);
        advance(queue, job,
                error ? error : reply_read(&job->answer.reply, job->call.kind, NULL, &job->answer.artifact));
    }
}

static void resume_jobs(CoopQueue *queue)
{
    eventfd_t rings = 0;
    bool has_started = queue->starter.is_running && eventfd_read(queue->bell, &rings) == 0;
    if (has_started) {
        pthread_join(queue->starter.thread, NULL);
        queue->starter.is_running = false;
    }
    AUTO_ERROR CoopError *failure = has_started ? TAKE(queue->starter.error) : NULL;
    int64_t now = process_now_ms();
    for (Job *job = TAILQ_FIRST(&queue->active.all), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        if (has_started && job->course.move == MOVE_START)
            advance(queue, job, failure ? error_copy(failure) : NULL);
        else if (job->resume_ms <= now)
            advance(queue, job, NULL);
    }
    for (Job *job; queue->active.count < MOST_ACTIVE && (job = TAILQ_FIRST(&queue->waiting.all));) {
        move_to(job, &queue->active);
        course_begin(&job->course, &queue->client->settings, &queue->client->endpoints);
        follow(queue, job);
    }
}

static void drive_curl(CoopQueue *queue)
{
    struct epoll_event events[MOST_ACTIVE];
    int running = 0;
    for (int count = epoll_wait(queue->epoll, events, MOST_ACTIVE, 0); count-- > 0;)
        if (events[count].data.fd != queue->timer && events[count].data.fd != queue->bell)
            curl_multi_socket_action(queue->multi, events[count].data.fd, 0, &running);
    if (queue->curl_due_ms <= process_now_ms()) {
        queue->curl_due_ms = NEVER;
        curl_multi_socket_action(queue->multi, CURL_SOCKET_TIMEOUT, 0, &running);
    }
}

/* Setting the timer also takes back its last expiry, so the descriptor is readable only while there is work.
 */
static void set_timer(const CoopQueue *queue)
{
    bool has_work = queue->finished.count || (queue->waiting.count && queue->active.count < MOST_ACTIVE);
    int64_t due = has_work ? 1 : queue->curl_due_ms;
    for (const Job *job = TAILQ_FIRST(&queue->active.all); job && !has_work; job = TAILQ_NEXT(job, link))
        due = job->resume_ms < due ? job->resume_ms : due;
    struct itimerspec when = {0};
    if (due != NEVER)
        when.it_value = (struct timespec){due / 1000, due % 1000 * 1000000};
    timerfd_settime(queue->timer, TFD_TIMER_ABSTIME, &when, NULL);
}

static bool watch(int epoll, int fd, uint32_t events)
{
    struct epoll_event event = {events, .data.fd = fd};
    return epoll_ctl(epoll, EPOLL_CTL_MOD, fd, &event) == 0 ||
           epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

static int on_curl_socket(CURL *curl, curl_socket_t fd, int wants, void *context, void *own)
{
    (void)curl;
    (void)own;
    const CoopQueue *queue = context;
    if (wants == CURL_POLL_REMOVE)
        epoll_ctl(queue->epoll, EPOLL_CTL_DEL, fd, NULL);
    else /* a socket that cannot be watched times out */
        watch(queue->epoll, fd,
              (wants & CURL_POLL_IN ? EPOLLIN : 0) | (wants & CURL_POLL_OUT ? EPOLLOUT : 0));
    return 0;
}

static int on_curl_timer(CURLM *multi, long after_ms, void *context)
{
    (void)multi;
    ((CoopQueue *)context)->curl_due_ms = after_ms < 0 ? NEVER : process_now_ms() + after_ms;
    return 0;
}

static CoopError *open_queue(CoopQueue *queue)
{
    TAILQ_INIT(&queue->waiting.all);
    TAILQ_INIT(&queue->active.all);
    TAILQ_INIT(&queue->finished.all);
    queue->epoll = epoll_create1(EPOLL_CLOEXEC);
    queue->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    queue->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (queue->epoll < 0 || queue->timer < 0 || queue->bell < 0)
        return error_new(COOP_ERROR_MEMORY, "out_of_memory", "a queue needs three descriptors: %s",
                         error_reason(errno));
    queue->multi = curl_multi_init();
    if (!queue->multi || !watch(queue->epoll, queue->timer, EPOLLIN) ||
        !watch(queue->epoll, queue->bell, EPOLLIN))
        return error_memory();
    curl_multi_setopt(queue->multi, CURLMOPT_SOCKETFUNCTION, on_curl_socket);
    curl_multi_setopt(queue->multi, CURLMOPT_SOCKETDATA, queue);
    curl_multi_setopt(queue->multi, CURLMOPT_TIMERFUNCTION, on_curl_timer);
    curl_multi_setopt(queue->multi, CURLMOPT_TIMERDATA, queue);
    curl_multi_setopt(queue->multi, CURLMOPT_MAXCONNECTS, (long)MOST_ACTIVE);
    return NULL;
}

CoopStatus coop_queue_open(CoopClient *client, CoopQueue **queue, CoopError **error)
{
    if (!client || !queue)
        return error_deliver(error_argument("coop_queue_open needs a client, and a place for the queue"),
                             error);
    CoopQueue *made = malloc(sizeof *made);
    if (!made)
        return error_deliver(error_memory(), error);
    *made = (CoopQueue){client, .curl_due_ms = NEVER};
    CoopError *failure = open_queue(made);
    if (failure)
        coop_queue_close(made);
    else
        *queue = made;
    return error_deliver(failure, error);
}

void coop_queue_close(CoopQueue *queue)
{
    if (!queue)
        return;
    while (queue->by_ticket)
        free_job(queue, *(Job **)queue->by_ticket);
    if (queue->starter.is_running)
        pthread_join(queue->starter.thread, NULL);
    coop_error_free(queue->starter.error);
    curl_multi_cleanup(queue->multi);
    coop_close(&queue->epoll);
    coop_close(&queue->timer);
    coop_close(&queue->bell);
    free(queue);
}

int coop_queue_descriptor(const CoopQueue *queue)
{
    return queue ? queue->epoll : -1;
}

CoopStatus coop_queue_submit(CoopQueue *queue, CoopRoute route, const CoopRequest *request, void *context,
                             uint64_t *ticket, CoopError **error)
{
    if (!queue || route < COOP_ROUTE_COMPILE || route > COOP_ROUTE_LINK)
        return error_deliver(error_argument("coop_queue_submit needs a queue, and a CoopRoute"), error);
    AUTO_FREE char *body = NULL;
    CoopError *failure = request_print(request, &body);
    if (failure)
        return error_deliver(failure, error);
    AUTO_FREE Job *job = malloc(sizeof *job);
    if (job)
        *job = (Job){queue->last_ticket + 1, context, .call = client_routes[route]};
    if (!job || !tsearch(job, &queue->by_ticket, by_ticket))
        return error_deliver(error_memory(), error);
    job->call.body = TAKE(body);
    move_to(TAKE(job), &queue->waiting);
    set_timer(queue);
    queue->last_ticket++;
    if (ticket)
        *ticket = queue->last_ticket;
    return COOP_OK;
}

int coop_queue_cancel(CoopQueue *queue, uint64_t ticket)
{
    Job **found = queue ? tfind(&ticket, &queue->by_ticket, by_ticket) : NULL;
    Job *job = found ? *found : NULL;
    if (!job || job->list == &queue->finished)
        return 0;
    hang_up(queue, job);
    coop_error_free(job->course.error);
    job->course.error = error_new(COOP_ERROR_CANCELLED, "cancelled", "the request was cancelled");
    move_to(job, &queue->finished);
    set_timer(queue);
    return 1;
}

static void note_in_trace(Trace *trace, const Job *job)
{
    if (!trace->path || !job->answer.artifact)
        return;
    AUTO_REQUEST CoopRequest *request = coop_request_from_json(job->call.body, strlen(job->call.body));
    if (request)
        trace_note(trace, request, coop_artifact_info(job->answer.artifact)->arch);
}

int coop_queue_next(CoopQueue *queue, CoopCompletion *completion)
{
    if (!queue || !completion)
        return 0;
    if (queue->finished.count == 0) {
        drive_curl(queue);
        collect_replies(queue);
        resume_jobs(queue);
    }
    Job *job = TAILQ_FIRST(&queue->finished.all);
    if (job) {
        note_in_trace(&queue->client->trace, job);
        CoopError *error = TAKE(job->course.error);
        *completion = (CoopCompletion){job->ticket, job->context, error ? error->status : COOP_OK,
                                       TAKE(job->answer.artifact), error};
        free_job(queue, job);
    }
    set_timer(queue);
    return job != NULL;
}
