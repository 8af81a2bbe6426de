#!/bin/bash
# Fills WORK with what a wheel for glibc 2.28 is made from:
#
#   tools/      a compiler whose sysroot is that glibc, and the tools that build and check the wheel
#   libraries/  conda-forge's libraries, and those built here from Debian's sources
set -euo pipefail
here=$(realpath "$(dirname "$0")")
work=$(realpath --canonicalize-missing "${1:?usage: deploy/manylinux/prepare.sh WORK}")
tools=$work/tools libraries=$work/libraries sources=$work/sources

machine=$(uname -m)
platform=linux-${machine#x86_}
TOOLS=("gcc_impl_$platform=14.4.0" "libstdcxx-devel_$platform=14.4.0" "sysroot_$platform=2.28"
    cmake=4.1.3 python=3.12 pip auditwheel=6.6.0)
# The sysroot's own kernel headers are older than Landlock.
LIBRARIES=(openssl=3.6.4 libopenssl-static=3.6.4 libuv=1.52.1 libmicrohttpd=1.0.10 gnutls=3.8.13 libseccomp=2.6.0
    libsystemd0=257.13 "kernel-headers_$platform=6.12.0")
# Debian's archive drops a revision once it is superseded, so each is the latest revision of this upstream version.
DEBIAN_RELEASE=trixie
declare -A SOURCES=([cjson]=1.7.18 [curl]=8.14.1 [hiredis]=1.2.0 [systemd]=257)

create() { micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@"; }
debian() { "$here/../debian-apt.sh" "$DEBIAN_RELEASE" "$sources/apt" "$@"; }

install_tools() {
    create "$tools" "${TOOLS[@]}"
    # Or all that it links would look for libraries in this folder, on every machine.
    sed -i 's/%{!static:-rpath [^}]*}//' "$tools"/lib/gcc/*/*/specs
    ln -s "$machine-conda-linux-gnu-gcc" "$tools/bin/cc"
}

# OpenSSL and GnuTLS read settings, and load modules, from under their prefix. On a node, that must be a place where no
# user can put any.
install_libraries() {
    create "$libraries" --always-copy --relocate-prefix /nonexistent "${LIBRARIES[@]}"
    find "$libraries/lib" -type f -name '*.so.*' -exec "$tools/bin/$machine-conda-linux-gnu-strip" --strip-unneeded {} +
    cp -r "$libraries"/*/sysroot/usr/include/{asm,asm-generic,linux} "$libraries/include"
}

unpack() {
    local package=$1 version
    (cd "$sources" && debian apt-get source -qq --only-source --download-only "$package")
    dpkg-source --no-check --extract "$sources/${package}_"*.dsc "$sources/$package" >/dev/null
    version=$(dpkg-parsechangelog --file "$sources/$package/debian/changelog" --show-field Version)
    if [[ $version != "${SOURCES[$package]}"[-.]* ]]; then
        echo "Debian $DEBIAN_RELEASE has $package $version, where $0 names ${SOURCES[$package]}" >&2
        exit 1
    fi
}

# build PACKAGE OPTION...
build() {
    local package=$1 folder=$sources/$1.build origin=$libraries/debian-sources/$1
    unpack "$package"
    "$tools/bin/cmake" -S "$sources/$package" -B "$folder" --log-level=error -Wno-dev -Wno-deprecated \
        -DCMAKE_C_COMPILER="$tools/bin/cc" -DCMAKE_BUILD_TYPE=Release -DCMAKE_POLICY_VERSION_MINIMUM=3.5 \
        -DCMAKE_C_FLAGS="-fstack-protector-strong -D_FORTIFY_SOURCE=2 -ffile-prefix-map=$sources/=" \
        -DCMAKE_SHARED_LINKER_FLAGS=-Wl,--as-needed,-z,relro,-z,now -DCMAKE_INSTALL_RPATH=\$ORIGIN \
        -DCMAKE_PREFIX_PATH="$libraries" -DCMAKE_INSTALL_PREFIX="$libraries" -DCMAKE_INSTALL_LIBDIR=lib \
        -DCMAKE_POSITION_INDEPENDENT_CODE=ON "${@:2}" >/dev/null
    "$tools/bin/cmake" --build "$folder" --parallel "$(nproc)" --target install/strip >/dev/null
    # For collect-licenses.sh.
    install -D -m 644 -t "$origin" "$sources/$package"/debian/{changelog,copyright} "$folder/install_manifest.txt"
}

rm -rf "$work"
mkdir -p "$sources"
install_tools
install_libraries
debian apt-get update -qq

build cjson -DENABLE_CJSON_TEST=OFF -DENABLE_CUSTOM_COMPILER_FLAGS=OFF -DBUILD_SHARED_AND_STATIC_LIBS=ON
# conda-forge's has no TLS.
build hiredis -DENABLE_SSL=ON -DDISABLE_TESTS=ON
# conda-forge's would bring Kerberos, SSH and more into the client's process. This one needs only OpenSSL.
build curl -DHTTP_ONLY=ON -DCURL_USE_OPENSSL=ON -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=/etc/ssl/certs \
    -DCMAKE_UNITY_BUILD=ON -DBUILD_STATIC_LIBS=ON -DBUILD_{CURL_EXE,EXAMPLES,LIBCURL_DOCS,MISC_DOCS,TESTING}=OFF \
    -DCURL_{BROTLI,ZLIB,ZSTD,USE_LIBPSL,USE_LIBSSH2,USE_PKGCONFIG}=OFF -DUSE_{LIBIDN2,NGHTTP2}=OFF \
    -DCURL_DISABLE_{ALTSVC,COOKIES,DOH,HSTS,WEBSOCKETS}=ON

# conda-forge's libsystemd0 comes without headers.
unpack systemd
install -D -m 644 -t "$libraries/include/systemd" "$sources"/systemd/src/systemd/{sd-daemon,_sd-common}.h
ln -s libsystemd.so.0 "$libraries/lib/libsystemd.so"
rm -rf "$sources"
