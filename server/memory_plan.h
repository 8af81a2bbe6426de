/* Shares a cgroup's memory out. Past that limit the kernel may kill every process of the group, so a job must
 * meet its own limit first. */
#pragma once

#include "server/options.h"

/* Which settings the operator chose. Only the others are lowered. */
typedef struct MemoryChoices {
    bool workers, job_memory, memory_size;
} MemoryChoices;

/* Warns if what was chosen does not fit. */
void memory_plan_fit(Options *options, MemoryChoices chosen, uint64_t limit);
