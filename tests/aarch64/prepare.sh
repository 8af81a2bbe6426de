#!/bin/bash
# Fills WORK with what it takes to build coopd for aarch64 on an x86 Debian machine, and to run it there:
#
#   root/       Debian's arm64 packages, unpacked and not installed
#   CPU/cuNN/   NVIDIA's compiler wheels, of the same versions for both CPUs
#   Image       Debian's Linux, built for pages of 64 KiB, which none of its packages has
#
# The machine itself gains only the cross compiler and the emulators: no architecture, and no binfmt handler.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
work=$(realpath --canonicalize-missing "${1:?usage: tests/aarch64/prepare.sh WORK}")

# By a program that each has.
declare -A TOOLS=([aarch64-linux-gnu-gcc]=gcc-aarch64-linux-gnu [qemu-aarch64]=qemu-user
    [qemu-system-aarch64]=qemu-system-arm [bc]=bc [bison]=bison [flex]=flex [xz]=xz-utils)
PACKAGES=(g++ libuv1-dev libmicrohttpd-dev libcjson-dev libcurl4-openssl-dev libssl-dev libhiredis-dev
    libsystemd-dev libseccomp-dev check python3 libpython3-dev busybox)
CUDA_13=(nvidia-cuda-nvrtc==13.0.88 nvidia-nvjitlink==13.0.88 nvidia-cuda-cccl==13.0.85
    nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88)
CUDA_12=(nvidia-cuda-nvrtc-cu12==12.9.86 nvidia-nvjitlink-cu12==12.9.86 nvidia-cuda-cccl-cu12==12.9.27
    nvidia-cuda-runtime-cu12==12.9.79)

if [[ $(uname -m) != x86_64 ]]; then
    echo "This emulates aarch64 on x86. On an Arm machine, run \`make test\`." >&2
    exit 1
fi

install_tools() {
    local program missing=() as_root=()
    for program in "${!TOOLS[@]}"; do
        command -v "$program" >/dev/null || missing+=("${TOOLS[$program]}")
    done
    ((${#missing[@]} > 0)) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "setup: installing with apt-get: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    # qemu-user recommends the binfmt handlers.
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# This machine's release, so that the libraries suit the cross compiler.
debian() {
    "$here/../../deploy/debian-apt.sh" "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$work/scratch" \
        apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 "$@"
}

# unpack FOLDER PACKAGE...
unpack() {
    local package
    debian install --download-only --no-install-recommends "${@:2}"
    for package in "$work"/scratch/archives/*.deb; do
        dpkg-deb --extract "$package" "$1"
        rm "$package"
    done
}

make_root() {
    local link
    unpack "$work/root" "${PACKAGES[@]}"
    mkdir -p "$work"/root/{dev,mnt,opt,proc,srv,tmp}
    # An absolute link would lead out of the folder.
    find "$work/root" -type l -lname '/*' | while read -r link; do
        ln --symbolic --force --relative --no-target-directory "$work/root$(readlink "$link")" "$link"
    done
}

# unpack_wheels CPU NAME WHEEL...
unpack_wheels() {
    "${PYTHON:-python3}" -m pip install --quiet --disable-pip-version-check --no-compile --no-deps \
        --only-binary :all: --platform={manylinux2010,manylinux2014,manylinux_2_28}_"$1" --target "$work/$1/$2" "${@:3}"
}

build_kernel() {
    local source=$work/scratch/linux
    unpack "$source" linux-source
    tar --extract --file "$source"/usr/src/linux-source-*.tar.xz --directory "$source" --strip-components 1
    env -u MAKEFLAGS make --silent --directory "$source" --jobs "$(nproc)" ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- \
        KCONFIG_ALLCONFIG="$here/kernel.config" allnoconfig Image
    mv "$source/arch/arm64/boot/Image" "$work"
}

install_tools
recipe=$(cat "$0" "$here/kernel.config" | sha256sum)
[[ -e $work/.recipe && $(<"$work/.recipe") == "$recipe" ]] && exit
echo "setup: putting Debian's arm64 libraries, NVIDIA's wheels and a kernel in $work" >&2
rm -rf "$work"
mkdir -p "$work/scratch/archives/partial"
debian update
make_root
for cpu in aarch64 x86_64; do
    unpack_wheels "$cpu" cu13 "${CUDA_13[@]}"
    unpack_wheels "$cpu" cu12 "${CUDA_12[@]}"
done
build_kernel
rm -rf "$work/scratch"
echo "$recipe" >"$work/.recipe"
