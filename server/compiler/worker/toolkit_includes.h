/* Which names the toolkit's own headers use for their neighbours. */
#pragma once

#include "proto/base.h"

/* Sets `found[i]` if a header under CCCL_FD or INCLUDE_FD includes "names[i]", in quotes, and a file of the
 * toolkit's is there for it. False without memory. */
bool toolkit_includes_beside(const char *const *names, unsigned count, bool *found);
