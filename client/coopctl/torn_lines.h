/* A trace on a disk that filled up has lines that were cut short, perhaps with the next one joined to them.
 */
#pragma once

#include "proto/base.h"

/* If `text` is a trace, overwrites what is torn with spaces, and tells `warn` of each such line, counted from
 * 1. Any other text is left as it is, for its faults to be reported. `text` is followed by a NUL. */
void torn_lines_blank(char *text, void (*warn)(void *context, size_t line), void *context);
