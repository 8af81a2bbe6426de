/* Has NVRTC tell the types of kernels' parameters, which the symbol of an extern "C" kernel does not spell.
 *
 * A name expression instantiates a variable template on the kernel's type, and its lowered name spells that.
 */
#pragma once

#include "proto/map.h"
#include "server/compiler/worker/compile.h"

/* As unit_compile. It also adds to `types`, by symbol, a mangled name with the type of each of the unit's
 * expressions, and of each line of `names` that is a function of the unit's global namespace. */
JobStatus signatures_compile(const Nvrtc *nvrtc, const Unit *unit, const char *names, JobOutput *output,
                             CoopMap *types);
