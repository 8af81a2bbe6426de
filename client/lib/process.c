#include "client/lib/process.h"

#include <curl/curl.h>
#include <poll.h>
#include <pthread.h>
#include <time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool watching_forks;
static bool curl_ready;
static unsigned generation; /* changes only in a new child, which has one thread */

void process_lock(void)
{
    pthread_mutex_lock(&lock);
}

void process_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void enter_child(void)
{
    generation++;
    process_unlock();
}

static void prepare_once(void)
{
    watching_forks = pthread_atfork(process_lock, process_unlock, enter_child) == 0;
}

CoopError *process_prepare(void)
{
    pthread_once(&once, prepare_once);
    process_lock();
    /* Never undone: the host program may use libcurl too. */
    curl_ready = curl_ready || curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
    bool ready = curl_ready && watching_forks;
    process_unlock();
    return ready ? NULL : error_memory();
}

unsigned process_generation(void)
{
    return generation;
}

int64_t process_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void process_sleep_ms(int64_t milliseconds)
{
    poll(NULL, 0, (int)milliseconds);
}
