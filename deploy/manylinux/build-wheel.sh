#!/bin/bash
# Builds the manylinux wheel into OUTPUT, with what prepare.sh left in WORK. Run it from the repository's root.
set -euo pipefail
work=${1:?usage: deploy/manylinux/build-wheel.sh WORK OUTPUT} output=$2
tools=$(realpath "$work/tools") libraries=$(realpath "$work/libraries")
machine=$(uname -m)
platform=manylinux_2_28_$machine target=$tools/bin/$machine-conda-linux-gnu

# Nothing of this machine's compiler or libraries may get in.
unset MAKEFLAGS CPATH C_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH LD_RUN_PATH
export CC=$target-gcc AR=$target-ar LD=$target-ld OBJCOPY=$target-objcopy CFLAGS=-O2
export CPPFLAGS="-isystem $libraries/include"
export LDFLAGS="-L$libraries/lib -Wl,-rpath-link,$libraries/lib"
# Inside libcoopclient, where the process that loads it can neither see them nor put its own in their place.
export DIST_CLIENT_LIBS="-l:libcurl.a -l:libcjson.a -l:libssl.a -l:libcrypto.a -ldl"

COOP_WHEEL_BUILD=$work/build COOP_WHEEL_PLATFORM=$platform \
    "$tools/bin/python" -m pip wheel --quiet --no-deps --wheel-dir "$output" .

# The tag is only a claim. auditwheel reads which glibc the files need.
verdict=$("$tools/bin/auditwheel" show "$output"/coopclient-*.whl | tr '\n' ' ')
if ! [[ $verdict =~ platform\ tag:\ +\"manylinux_2_([0-9]+)_ ]] || ((BASH_REMATCH[1] > 28)); then
    echo "The wheel does not keep to $platform: $verdict" >&2
    rm "$output"/coopclient-*.whl
    exit 1
fi
