#include "server/task_queue.h"

enum { MAX_THREADS = 16, STACK_SIZE = 1 << 20 };

typedef TAILQ_HEAD(TaskList, Task) TaskList;

struct TaskQueue {
    uv_async_t wakeup;
    Closing closing;
    unsigned max_threads;
    unsigned thread_count;
    uv_thread_t threads[MAX_THREADS];
    _Atomic uint64_t progress_ms;

    uv_mutex_t mutex; /* guards all below */
    uv_cond_t work, quiet;
    TaskList waiting, finished;
    unsigned waiting_count, running_count;
    bool stopping;
};

uint64_t task_clock_ms(void)
{
    return uv_hrtime() / 1000000 + 1;
}

static void serve(void *argument)
{
    TaskQueue *queue = argument;
    uv_mutex_lock(&queue->mutex);
    while (!queue->stopping) {
        Task *task = TAILQ_FIRST(&queue->waiting);
        if (!task) {
            uv_cond_wait(&queue->work, &queue->mutex);
            continue;
        }
        TAILQ_REMOVE(&queue->waiting, task, link);
        queue->waiting_count--;
        queue->running_count++;
        queue->progress_ms = task->started_ms = task_clock_ms();
        uv_mutex_unlock(&queue->mutex);
        task->run(task);
        uv_mutex_lock(&queue->mutex);
        queue->running_count--;
        TAILQ_INSERT_TAIL(&queue->finished, task, link);
        if (queue->stopping)
            uv_cond_signal(&queue->quiet);
        else
            uv_async_send(&queue->wakeup);
    }
    uv_mutex_unlock(&queue->mutex);
}

static void report(TaskQueue *queue, TaskList *list)
{
    for (;;) {
        uv_mutex_lock(&queue->mutex);
        Task *task = TAILQ_FIRST(list);
        if (task)
            TAILQ_REMOVE(list, task, link);
        uv_mutex_unlock(&queue->mutex);
        if (!task)
            return;
        task->done(task);
    }
}

static void on_wakeup(uv_async_t *async)
{
    TaskQueue *queue = CONTAINER_OF(async, TaskQueue, wakeup);
    report(queue, &queue->finished);
}

TaskQueue *task_queue_new(uv_loop_t *loop, unsigned max_threads)
{
    AUTO_FREE TaskQueue *queue = calloc(1, sizeof *queue);
    if (!queue || uv_mutex_init(&queue->mutex) != 0 || uv_cond_init(&queue->work) != 0 ||
        uv_cond_init(&queue->quiet) != 0 || uv_async_init(loop, &queue->wakeup, on_wakeup) != 0)
        return NULL;
    queue->max_threads = max_threads < MAX_THREADS ? max_threads : MAX_THREADS;
    TAILQ_INIT(&queue->waiting);
    TAILQ_INIT(&queue->finished);
    return TAKE(queue);
}

bool task_queue_submit(TaskQueue *queue, Task *task)
{
    uv_thread_options_t options = {UV_THREAD_HAS_STACK_SIZE, STACK_SIZE};
    task->started_ms = 0;
    uv_mutex_lock(&queue->mutex);
    if (!queue->stopping && queue->waiting_count + queue->running_count >= queue->thread_count &&
        queue->thread_count < queue->max_threads &&
        uv_thread_create_ex(&queue->threads[queue->thread_count], &options, serve, queue) == 0)
        queue->thread_count++;
    bool accepted = queue->thread_count > 0 && !queue->stopping;
    if (accepted) {
        TAILQ_INSERT_TAIL(&queue->waiting, task, link);
        queue->waiting_count++;
    }
    uv_mutex_unlock(&queue->mutex);
    uv_cond_signal(&queue->work);
    return accepted;
}

bool task_queue_withdraw(TaskQueue *queue, Task *task)
{
    uv_mutex_lock(&queue->mutex);
    bool waiting = task->started_ms == 0;
    if (waiting) {
        TAILQ_REMOVE(&queue->waiting, task, link);
        queue->waiting_count--;
    }
    uv_mutex_unlock(&queue->mutex);
    return waiting;
}

uint64_t task_queue_progress_ms(const TaskQueue *queue)
{
    return queue->progress_ms;
}

bool task_queue_stop(TaskQueue *queue, uint64_t patience_ms)
{
    if (!queue)
        return true;
    uv_mutex_lock(&queue->mutex);
    queue->stopping = true;
    uv_cond_broadcast(&queue->work);
    while (queue->running_count > 0 &&
           uv_cond_timedwait(&queue->quiet, &queue->mutex, patience_ms * 1000000) == 0) {
    }
    bool stuck = queue->running_count > 0;
    uv_mutex_unlock(&queue->mutex);
    if (stuck) {
        handle_close(&queue->wakeup);
        return false;
    }
    for (unsigned i = 0; i < queue->thread_count; i++)
        uv_thread_join(&queue->threads[i]);
    report(queue, &queue->finished);
    report(queue, &queue->waiting);
    handles_close_and_free(&queue->closing, queue, HANDLES(&queue->wakeup));
    return true;
}
