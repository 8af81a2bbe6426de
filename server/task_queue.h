/* Threads that make blocking calls for the loop. Each tier has queues of its own, rather than libuv's shared
 * pool, so a hung file system or store holds up nothing else. */
#pragma once

#include "server/loop.h"

#include <stdatomic.h>
#include <sys/queue.h>

typedef struct Task {
    void (*run)(struct Task *task);  /* on a thread */
    void (*done)(struct Task *task); /* then on the loop */
    _Atomic uint64_t started_ms;     /* by task_clock_ms; 0 while it waits */
    TAILQ_ENTRY(Task) link;
} Task;

typedef struct TaskQueue TaskQueue;

/* Threads start when they are first needed. */
TaskQueue *task_queue_new(uv_loop_t *loop, unsigned max_threads);

/* False if there is no thread and none can be started. */
bool task_queue_submit(TaskQueue *queue, Task *task);
/* True if the task had not started; then it will not, and `done` is not called. */
bool task_queue_withdraw(TaskQueue *queue, Task *task);
/* When a task last started, which tells a busy queue from a stuck one. */
uint64_t task_queue_progress_ms(const TaskQueue *queue);

/* Calls `done` for every task, whether it ran or not, and frees the queue. If a task is still running after
 * `patience_ms`, returns false instead: then nothing that the task uses may be freed. */
bool task_queue_stop(TaskQueue *queue, uint64_t patience_ms);

uint64_t task_clock_ms(void);
