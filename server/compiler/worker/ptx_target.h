/* nvJitLink 13.0 writes ".target sm_100" when it optimises for sm_100f, and then refuses that PTX itself. */
#pragma once

#include "proto/bytes.h"
#include "server/compiler/arch.h"

/* Appends `ptx` to `marked`, with the suffix of `arch` on its target. */
void ptx_keep_suffix(const char *ptx, Arch arch, CoopBytes *marked);
