#!/bin/bash
# Puts a library that Debian 12 lacks in DIRECTORY, unless it is there. If it cannot be had, the reason is left
# in DIRECTORY.missing, for the tests that are then skipped.
#
#   hiredis  1.3 with TLS, built from the copy in its makers' Python package; conda-forge's has no TLS
#   libcurl  7.76, the oldest that coopd supports, from conda-forge
set -euo pipefail
usage="usage: tests/cluster/libraries.sh hiredis|libcurl DIRECTORY"
library=${1:?$usage} directory=${2:?$usage}

HIREDIS='hiredis==3.3.0 --hash=sha256:105596aad9249634361815c574351f1bd50455dc23b537c2940066c4a9dea685'

install_hiredis() {
    mkdir -p "$directory"/{source,include/hiredis,lib}
    echo "$HIREDIS" >"$directory/source/requirements.txt"
    "${PYTHON:-python3}" -m pip download --quiet --disable-pip-version-check --retries 1 --no-deps \
        --no-binary hiredis --requirement "$directory/source/requirements.txt" --dest "$directory/source"
    cd "$directory/source"
    tar --extract --file hiredis-*.tar.gz --strip-components 3 --wildcards '*/vendor/hiredis/*'
    cc -g -fPIC -c alloc.c async.c hiredis.c net.c read.c sds.c ssl.c
    ar rcs ../lib/libhiredis.a alloc.o async.o hiredis.o net.o read.o sds.o
    ar rcs ../lib/libhiredis_ssl.a ssl.o
    cp ./*.h ../include/hiredis
}

install_libcurl() {
    local conda
    if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "there is no micromamba, mamba or conda"
        return 1
    fi
    "$conda" create --yes --quiet --prefix "$directory" --override-channels --channel conda-forge libcurl=7.76.1
}

[[ -e $directory/complete ]] && exit
rm -rf "$directory"
mkdir -p "$(dirname "$directory")"
# In the background, since `set -e` does not hold inside a command whose status is tested.
"install_$library" >"$directory.missing" 2>&1 &
if wait $!; then
    mv "$directory.missing" "$directory/complete"
else
    echo "the tests that need this $library will be skipped; $directory.missing says why" >&2
fi
