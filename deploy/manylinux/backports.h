/* What coopd calls and glibc 2.28 lacks. The wheel's build includes this before every source file. */
#pragma once

#include <malloc.h>
#include <pthread.h>
#include <time.h>

/* Hidden, or the daemon's would stand in for a newer glibc's in the libraries that it loads. */
#pragma GCC visibility push(hidden)

void closefrom(int lowest);
const char *strerrordesc_np(int number);
int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *due);
int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock, const struct timespec *due);

#pragma GCC visibility pop

/* Its members are ints, which hold the size of a zygote's heap. */
#define mallinfo2 mallinfo

#define MADV_POPULATE_WRITE 23
