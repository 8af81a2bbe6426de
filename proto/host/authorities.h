/* The certificate authorities that this machine trusts. A TLS library knows only where the machine that built
 * it keeps them, which is no help to one that came in the wheel or in `make dist`. */
#pragma once

/* A file of certificates in PEM, or NULL if the machine has none in a known place. */
const char *coop_authorities_file(void);
