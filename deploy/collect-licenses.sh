#!/bin/bash
# Writes into FOLDER what must accompany each LIBRARY:
#
#   PACKAGE           the licence of the package that the library came in
#   common/           the full texts that those refer to, such as the GPL's and the LGPL's
#   recipes/PACKAGE/  for a conda package, its recipe, which has the address and checksum of the source, and the patches
#   SOURCES           a line for each library: its package, and where its exact source is
set -euo pipefail
folder=${1:?usage: deploy/collect-licenses.sh FOLDER LIBRARY...}

# Each from_* function fails if the library did not come that way. Else it copies the licence, and prints the package
# and the source.

debian_source() { echo "source package $1, version $2, of $3: apt-get source $1=$2"; }

from_dpkg() {
    local package source version
    package=$(awk -F: -v path="${1#/usr}" '$NF == " " path || $NF == " /usr" path { print $1; exit }' <<<"$dpkg_owners")
    [[ $package ]] || return
    read -r source version < <(dpkg-query --show --showformat '${source:Package} ${source:Version}\n' "$package")
    cp "/usr/share/doc/$package/copyright" "$folder/$package" || return
    echo "$package $(debian_source "$source" "$version" "$distribution")"
}

from_rpm() {
    local package source texts
    read -r package source < <(rpm --query --queryformat '%{NAME} %{SOURCERPM}\n' --file "$1" 2>/dev/null) || return
    [[ $source == *.rpm ]] || return
    # The licence may be in any of the packages made from that source.
    mapfile -t texts < <(rpm --query --all --licensefiles "sourcerpm=$source" | grep '^/')
    ((${#texts[@]} > 0)) && cat "${texts[@]}" >"$folder/$package" || return
    echo "$package source package $source of $distribution"
}

from_conda() {
    local record release package info
    record=$(grep -lsF "\"lib/${1##*/}\"" "${1%/lib/*}"/conda-meta/*.json) || return
    release=$(basename "$record" .json)
    package=${release%-*-*}
    info=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$record")/info
    [[ -d $info/licenses ]] || return
    find "$info/licenses" -type f -print0 | sort -z | xargs -0 cat >"$folder/$package"
    mkdir -p "$folder/recipes"
    cp -rT "$info/recipe" "$folder/recipes/$package"
    echo "$package conda package $release: see recipes/$package"
}

# As manylinux/prepare.sh leaves them.
from_debian_source() {
    local manifest origin package version
    manifest=$(grep -lsxF "$1" "${1%/lib/*}"/debian-sources/*/install_manifest.txt) || return
    origin=$(dirname "$manifest")
    package=${origin##*/}
    version=$(dpkg-parsechangelog --file "$origin/changelog" --show-field Version)
    cp "$origin/copyright" "$folder/$package"
    echo "$package $(debian_source "$package" "$version" Debian)"
}

unknown() {
    echo "warning: found no licence for $1; add it to $folder before you pass this on" >&2
    echo "unknown unknown"
}

libraries=("${@:2}")
distribution=$(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release)
# One search, since each reads all of dpkg's lists. It knows some under /lib and some under /usr/lib.
spellings=("${libraries[@]#/usr}")
dpkg_owners=$(dpkg-query --search "${spellings[@]}" "${spellings[@]/#//usr}" 2>/dev/null || true)

for library in "${libraries[@]}"; do
    origin=$(from_dpkg "$library" || from_debian_source "$library" || from_conda "$library" || from_rpm "$library" ||
        unknown "$library")
    printf '%-24s %-20s %s\n' "${library##*/}" "${origin%% *}" "${origin#* }"
done >"$folder/SOURCES"

if [[ -d /usr/share/common-licenses ]]; then
    cp -rLT /usr/share/common-licenses "$folder/common"
fi
