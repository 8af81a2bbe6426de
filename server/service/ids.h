/* Short names for all that a key covers besides its request. Two daemons give a request the same key if their
 * builds' ids are equal, and those of the toolchains that serve it. */
#pragma once

#include "server/compiler/toolchain.h"

/* The first hex digits of a digest. */
typedef struct Id {
    char text[12 + 1];
} Id;

Id id_of(CoopDigest digest);

/* Of the sources that can shape a record, and the device code. Neither the C compiler nor the CPU counts. */
CoopDigest own_build_digest(CoopDigest device_code);

/* The toolchain's HEADERS_OF_CUB must be known. HEADERS_OF_CALLERS are left out, as few daemons ever read
 * them. */
Id toolchain_id(const Toolchain *toolchain);
