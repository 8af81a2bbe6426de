/* One line an event, on standard error, from any thread. Control characters are escaped, so a client's text
 * cannot make a line of its own. */
#pragma once

#include "proto/base.h"

void log_info(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_error(const char *format, ...) PRINTF_LIKE(1);
/* Warns that a signal ended a worker. */
void log_signal(const char *who, int pid, int number);
