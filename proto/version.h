/* coopd's own version, and the CUDA versions that decide what a linker can take. */
#pragma once

#include <stdbool.h>

#define COOP_RELEASE "0.7.0"

/* A major of 0 means "not stated". */
typedef struct CoopCudaVersion {
    unsigned major;
    unsigned minor;
} CoopCudaVersion;

typedef struct CoopVersionText {
    char text[24];
} CoopVersionText;

CoopVersionText coop_cuda_version_text(CoopCudaVersion version);
/* "13.0", or "13.0.88" with the patch level ignored. */
bool coop_cuda_version_parse(const char *text, CoopCudaVersion *version);
int coop_cuda_version_compare(CoopCudaVersion a, CoopCudaVersion b);

/* LTO-IR links within one major, with a linker at least as new as its producer. An unstated linker takes all.
 */
bool coop_linker_accepts(CoopCudaVersion linker, CoopCudaVersion producer);
