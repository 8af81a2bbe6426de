/* What a kernel that sums its rows needs of a launch: no more blocks than run at once, and memory for their
 * sums. */
#pragma once

#include "client/lib/launch/gpus.h"
#include "client/lib/launch/kernel.h"

/* These return the driver's result. The grid is the same for the same kernel and GPU, and so are a sum's
 * bits. */
int workspace_limit_grid(const Signature *signature, Loaded *loaded, int device, unsigned cluster,
                         CoopLaunchConfig *config);
/* In the stream's order, so no other launch has it meanwhile, and a graph has its own. Free it there too. */
int workspace_take(const Signature *signature, const Loaded *loaded, int device,
                   const CoopLaunchConfig *config, void **memory);
