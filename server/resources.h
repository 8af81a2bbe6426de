/* How much of the machine this process may use. */
#pragma once

#include <stdint.h>

/* By its affinity and its cgroup's quota. */
unsigned usable_cpus(void);

/* In bytes, by its cgroup. Without a limit, more than any machine has. */
uint64_t usable_memory(void);

/* Raises the limit on descriptors as far as `wanted`, and returns the limit. */
unsigned claim_descriptors(unsigned wanted);
