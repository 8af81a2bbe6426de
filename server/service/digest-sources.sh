#!/bin/sh
# Writes the C definition of source_digest for the given files. Only their names and contents count, so every machine
# gets the same digest from the same sources.
set -eu

sums=$(sha256sum "$@")
echo '#include "server/service/build.h"'
echo "const char source_digest[] = \"$(echo "$sums" | sha256sum | cut -d ' ' -f 1)\";"
