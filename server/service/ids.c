#include "server/service/ids.h"

#include "server/service/build.h"

#include <string.h>

Id id_of(CoopDigest digest)
{
    Id id = {0};
    memcpy(id.text, coop_digest_hex(&digest).text, sizeof id.text - 1);
    return id;
}

CoopDigest own_build_digest(CoopDigest device_code)
{
    CoopHasher hasher = coop_hasher_start(source_digest);
    coop_hasher_bytes(&hasher, &device_code, sizeof device_code);
    return coop_hasher_finish(&hasher);
}

static void add_library(CoopHasher *hasher, CoopCudaVersion version, const Fingerprint *fingerprint)
{
    coop_hasher_number(hasher, version.major);
    coop_hasher_number(hasher, version.minor);
    coop_hasher_bytes(hasher, &fingerprint->contents, sizeof(CoopDigest));
}

Id toolchain_id(const Toolchain *toolchain)
{
    CoopHasher hasher = coop_hasher_start("coopd toolchain");
    add_library(&hasher, toolchain->nvrtc, &toolchain->compiler);
    add_library(&hasher, toolchain->nvjitlink, &toolchain->linker);
    coop_hasher_number(&hasher, toolchain->cccl);
    coop_hasher_bytes(&hasher, &toolchain->headers[HEADERS_OF_CUB].contents, sizeof(CoopDigest));
    return id_of(coop_hasher_finish(&hasher));
}
