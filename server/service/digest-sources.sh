#!/bin/sh
# Writes the C definition of source_digest for the given files.
set -eu

sums=$(sha256sum "$@")
echo '#include "server/service/build.h"'
echo "const char source_digest[] = \"$(echo "$sums" | sha256sum | cut -d ' ' -f 1)\";"
