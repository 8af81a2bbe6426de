#!/bin/bash
# Runs apt-get or apt-cache on one release of Debian, with its lists in STATE. It needs no root, and the machine's own
# lists stay as they are. DEBIAN_MIRROR is by default the mirror that the machine uses.
set -euo pipefail
(($# >= 3)) || {
    echo "usage: deploy/debian-apt.sh RELEASE STATE apt-get|apt-cache ARGUMENT..." >&2
    exit 2
}
release=$1 state=$(realpath --canonicalize-missing "$2") keyring=/usr/share/keyrings/debian-archive-keyring.gpg

# shellcheck disable=SC2016 # apt expands it
own_mirror() { apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p; }

mirror=${DEBIAN_MIRROR:-$(own_mirror)}
if [[ -z $mirror || ! -e $keyring ]]; then
    echo "This needs Debian's archive. On Debian, run \`apt-get update\` first." \
        "On Ubuntu, install debian-archive-keyring and set DEBIAN_MIRROR." >&2
    exit 1
fi

mkdir -p "$state/lists/partial"
printf '%s\n' {deb,deb-src}" [signed-by=$keyring] $mirror $release main" >"$state/sources.list"
exec "$3" -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$state/lists" \
    -o Dir::State::Status=/dev/null -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)" "${@:4}"
