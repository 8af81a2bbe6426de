/* Inside the library, a function that can fail returns a CoopError, or NULL when all is well. */
#pragma once

#include "proto/problem.h"

#include <coopclient.h>

#define AUTO_ERROR AUTO(error_release)

/* None of these returns NULL: without memory they give error_memory(), which needs none. */
CoopError *error_memory(void);
CoopError *error_new(CoopStatus status, const char *code, const char *format, ...) PRINTF_LIKE(3);
CoopError *error_copy(const CoopError *error);
CoopError *error_from_problem(const CoopProblem *problem);

#define error_argument(...) error_new(COOP_ERROR_ARGUMENT, "invalid_argument", __VA_ARGS__)
#define error_launch(...) error_new(COOP_ERROR_ARGUMENT, "bad_argument", __VA_ARGS__)
#define error_setting(...) error_new(COOP_ERROR_ARGUMENT, "invalid_setting", __VA_ARGS__)

/* strerror, safe on any thread. */
const char *error_reason(int number);

/* The last step of a public function: gives `error` to the caller, or frees it, and returns its status. */
CoopStatus error_deliver(CoopError *error, CoopError **out);
void error_release(CoopError **error);
