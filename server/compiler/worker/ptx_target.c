#include "server/compiler/worker/ptx_target.h"

#include <ctype.h>
#include <stdio.h>

void ptx_keep_suffix(const char *ptx, Arch arch, CoopBytes *marked)
{
    char directive[32];
    int length = snprintf(directive, sizeof directive, "\n.target sm_%u", arch.capability);
    const char *found = strstr(ptx, directive);
    if (arch.suffix && found && !isalnum((unsigned char)found[length])) {
        coop_bytes_append(marked, ptx, (size_t)(found + length - ptx));
        coop_bytes_append(marked, &arch.suffix, 1);
        ptx = found + length;
    }
    coop_bytes_puts(marked, ptx);
}
