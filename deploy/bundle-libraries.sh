#!/bin/bash
# Copies every library that FOLDER/bin needs into FOLDER/lib, and their licences into FOLDER/licenses. It looks in each
# DIRECTORY first, as the linker did. glibc stays behind, since it must match the node's loader.
set -euo pipefail
folder=${1:?usage: deploy/bundle-libraries.sh FOLDER [DIRECTORY...]}

needed=$(IFS=: && LD_LIBRARY_PATH=${*:2}${2:+${LD_LIBRARY_PATH:+:}}${LD_LIBRARY_PATH:-} ldd "$folder"/bin/*)
if grep 'not found' <<<"$needed" >&2; then
    exit 1
fi
mapfile -t libraries < <(grep -Ev '^\s*(lib(c|m|dl|rt|pthread|resolv|util)\.so|\S*ld-linux)' <<<"$needed" |
    sed -n 's/.* => \(.*\) (0x.*/\1/p' | sort -u)
cp --dereference "${libraries[@]}" "$folder/lib"
"$(dirname "$0")/collect-licenses.sh" "$folder/licenses" "${libraries[@]}"
