#include "server/primitives/implementation.h"

#include <stddef.h>

/* A family need not read all of its options. */
#define UNUSED_IS_FINE "--diag-suppress=177"

static const char *const own_options[] = {"--std=c++17", UNUSED_IS_FINE, "--minimal", NULL};

static const char *const cub_options[] = {
    "--std=c++20",
    UNUSED_IS_FINE,
    "-DCCCL_IGNORE_DEPRECATED_API", /* CCCL 2.8 warns about itself */
    /* CCCL would parse these types' headers, and leave their constants in every object. */
    "-DCCCL_DISABLE_FP16_SUPPORT",
    "-DCCCL_DISABLE_BF16_SUPPORT",
    "-DCCCL_DISABLE_NVFP8_SUPPORT",
    "-DCCCL_DISABLE_NVFP6_SUPPORT",
    "-DCCCL_DISABLE_NVFP4_SUPPORT",
    "-DCCCL_DISABLE_FLOAT128_SUPPORT",
    "-DCCCL_DISABLE_INT128_SUPPORT",
    NULL,
};

const Implementation implementations[IMPLEMENTATION_COUNT] = {
    [IMPLEMENTATION_OWN] = {"own", "#include \"coop/dtypes.cuh\"\n#include \"coop/entry.cuh\"\n", own_options,
                            .needs_cccl = false},
    [IMPLEMENTATION_CUB] = {"cub", "#include \"coop/cub/prelude.cuh\"\n", cub_options, .needs_cccl = true},
};
