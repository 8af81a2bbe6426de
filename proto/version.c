#include "proto/version.h"

#include "proto/space.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

CoopVersionText coop_cuda_version_text(CoopCudaVersion version)
{
    CoopVersionText result;
    snprintf(result.text, sizeof result.text, "%u.%u", version.major, version.minor);
    return result;
}

static bool read_part(const char **cursor, unsigned *part)
{
    size_t digits = strspn(*cursor, "0123456789");
    if (digits == 0 || digits > 4)
        return false;
    *part = (unsigned)strtoul(*cursor, NULL, 10);
    *cursor += digits;
    return true;
}

bool coop_cuda_version_parse(const char *text, CoopCudaVersion *version)
{
    CoopCudaVersion read = {0};
    text += strspn(text, COOP_SPACE);
    if (!read_part(&text, &read.major) || read.major == 0 || *text++ != '.' || !read_part(&text, &read.minor))
        return false;
    if (*text == '.')
        text += strspn(text, ".0123456789");
    if (!coop_is_blank(text))
        return false;
    *version = read;
    return true;
}

int coop_cuda_version_compare(CoopCudaVersion a, CoopCudaVersion b)
{
    return a.major != b.major ? (int)a.major - (int)b.major : (int)a.minor - (int)b.minor;
}

bool coop_linker_accepts(CoopCudaVersion linker, CoopCudaVersion producer)
{
    return linker.major == 0 || (linker.major == producer.major && linker.minor >= producer.minor);
}
