/* The kernels that C++ source seems to declare. Without preprocessing this is a guess, so it only says which
 * names to ask the compiler about, and what to call a parameter in a message. */
#pragma once

#include "proto/bytes.h"
#include "proto/map.h"

typedef struct KernelScan {
    CoopMap params;    /* by a kernel's name, a line for each of its parameters' names */
    CoopBytes c_names; /* a line for each kernel of a file that says extern "C" */
} KernelScan;

void kernel_scan(KernelScan *scan, const char *source);
