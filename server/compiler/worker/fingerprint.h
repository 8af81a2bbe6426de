/* Digests of a toolkit's files. With `read` false only the stamp is made, which needs no more than stat. */
#pragma once

#include "server/compiler/toolchain.h"

/* Opens the header directories as CCCL_FD and INCLUDE_FD, which fingerprint_headers and NVRTC read. One that
 * the toolkit lacks is left closed. */
bool headers_mount(const ToolkitFiles *files);

Fingerprint fingerprint_library(const char *path);
Fingerprint fingerprint_headers(Headers which, bool read);

/* Whether these are still the files that the scouts saw. */
bool library_unchanged(const char *path, const Fingerprint *seen);
bool headers_unchanged(Headers which, const Fingerprint *seen);
