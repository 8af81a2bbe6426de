/* Where a kernel says why it traps. The GPU's memory is lost with the trap, so that place is the host's. */
#pragma once

#include "proto/record.h"

/* Points the library's variables there, in the current context. A kernel runs without it, so nothing fails.
 */
void traps_arm(void *library, const CoopRecord *record);
