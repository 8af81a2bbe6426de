/* Part of the daemon only where it carries its own OpenSSL: in `make dist` and the wheel. Every store that
 * speaks TLS honours SSL_CERT_FILE, so this makes the node's authorities the default for all of them. */
#include "proto/host/authorities.h"

#include <stdlib.h>

__attribute__((constructor)) static void trust_node_authorities(void)
{
    const char *chosen = getenv("SSL_CERT_FILE");
    const char *file = chosen && *chosen ? NULL : coop_authorities_file();
    if (file)
        setenv("SSL_CERT_FILE", file, 1);
}
