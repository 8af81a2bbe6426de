/* What machine this is, and how much of it this process may use. */
#pragma once

#include <stdint.h>

typedef struct CpuName {
    char text[16];
} CpuName;

/* "x86_64" or "aarch64". NVRTC follows its host: plain char and wchar_t are signed on the first and unsigned
 * on the second, so the same source may mean two things. */
CpuName cpu_name(void);

/* By its affinity and its cgroup's quota. */
unsigned usable_cpus(void);

/* In bytes, by its cgroup. Without a limit, more than any machine has. */
uint64_t usable_memory(void);

/* Raises the limit on descriptors as far as `wanted`, and returns the limit. */
unsigned claim_descriptors(unsigned wanted);
