#!/bin/bash
# Installs what this machine lacks, saying so first. Each level includes the one before:
#
#   build  a C compiler, the libraries, and NVIDIA's compiler wheels if there is no CUDA toolkit
#   test   the Python environment, CUDA 12's wheels, and the servers and validators that the tests run
#   lint   clang-format, clang-tidy and libFuzzer
#
# `packages` is the part of `lint` that building needs: all that comes from apt, and the toolkit.
# System packages come from apt. All else goes under $TOOLS (build/), and the environment in $VENV.
set -euo pipefail
cd "$(dirname "$0")/.."

TOOLS=${TOOLS:-$PWD/build}
VENV=${VENV:-$TOOLS/venv}

CUDA_13=(nvidia-cuda-nvrtc==13.0.88 nvidia-nvjitlink==13.0.88 nvidia-cuda-cccl==13.0.85
    nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88)
# Frontends find wheels only in their own environment, and Numba also needs NVVM.
CUDA_13_FOR_FRONTENDS=("${CUDA_13[@]}" nvidia-nvvm==13.0.88)
CUDA_12=(nvidia-cuda-nvrtc-cu12==12.9.86 nvidia-nvjitlink-cu12==12.9.86 nvidia-cuda-cccl-cu12==12.9.27
    nvidia-cuda-runtime-cu12==12.9.79)
# Debian 12 has none of these. Without conda, the tests that need them are skipped.
CONDA_PROGRAMS=(seaweedfs valkey-server docker-compose)

say() { echo "setup: $*" >&2; }
has() { PATH=$PATH:/usr/sbin:/sbin command -v "$1" >/dev/null; }
has_header() { cc -E -x c -include "$1" /dev/null >/dev/null 2>&1; }
has_venv() { python3 -c 'import ensurepip' 2>/dev/null; }
# The daemon reads kernels' names with its demangler.
has_cxx_runtime() { [[ $(cc -print-file-name=libsupc++.a 2>/dev/null) == /* ]]; }
has_python_headers() { [[ -e $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)/Python.h ]]; }
has_fuzzer() { compgen -G "$(clang -print-runtime-dir 2>/dev/null)/libclang_rt.fuzzer*" >/dev/null; }

# Looks where the Makefile's CUDA_DIR does.
has_toolkit() {
    local directory
    for directory in ${CUDA_HOME:-} ${CUDA_PATH:-} /usr/local/cuda; do
        [[ -e $directory/include/nvrtc.h ]] && return
    done
    false
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

missing=()
# need PACKAGE TEST...
need() { "${@:2}" || missing+=("$1"); }

find_missing_packages() {
    need gcc has cc
    need g++ has_cxx_runtime
    need make has make
    need libc6-dev has_header stdio.h
    need libuv1-dev has_header uv.h
    need libmicrohttpd-dev has_header microhttpd.h
    need libcjson-dev has_header cjson/cJSON.h
    need libcurl4-openssl-dev has_header curl/curlver.h
    need libssl-dev has_header openssl/opensslv.h
    need libhiredis-dev has_header hiredis/hiredis.h
    need libsystemd-dev has_header systemd/sd-daemon.h
    need libseccomp-dev has_header seccomp.h
    need python3-dev has_python_headers
    need python3-venv has_venv
    need ca-certificates has update-ca-certificates
    ((level >= 2)) || return 0
    need g++ has c++
    need pkg-config has pkg-config
    need cmake has cmake
    need check has_header check.h
    need git has git
    need curl has curl
    need openssl has openssl
    need procps has ps
    need redis-server has redis-server
    need nginx-light has nginx
    need systemd has systemd-socket-activate
    need dpkg-dev has dpkg-shlibdeps
    need mandoc has mandoc
    ((level >= 3)) || return 0
    need clang has clang
    need clang-format has clang-format
    need clang-tidy has clang-tidy
    need libclang-rt-dev has_fuzzer
    need shellcheck has shellcheck
}

install_packages() {
    ((${#missing[@]} > 0)) || return 0
    if ! has apt-get || { ((EUID != 0)) && ! has sudo; }; then
        say "this needs apt-get, and root or sudo. Install these or their equivalents, then run it again:"
        say "${missing[*]}"
        exit 1
    fi
    say "installing with apt-get: ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
    # The tests start servers of their own, so the packages' services are not wanted.
    local package
    for package in "${missing[@]}"; do
        if [[ $package =~ ^(redis-server|nginx) && -d /run/systemd/system ]]; then
            as_root systemctl disable --now --quiet "${BASH_REMATCH[1]}"
        fi
    done
}

# once DIRECTORY WHAT RECIPE COMMAND...: runs the command unless the directory was completed from this recipe.
once() {
    local stamp=$1/.recipe
    [[ -e $stamp && $(<"$stamp") == "$3" ]] && return
    say "installing $2 in $1"
    "${@:4}"
    echo "$3" >"$stamp"
}

pip_install() {
    [[ -x $VENV/bin/pip ]] || python3 -m venv "$VENV"
    "$VENV/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile "$@"
}

# The wheels share folders, which pip cannot add to.
unpack_wheels() {
    rm -rf "$1"
    pip_install --no-deps --target "$@"
}

install_toolkit() {
    has_toolkit && return
    once "$TOOLS/toolkit" "NVIDIA's CUDA 13 compiler wheels, since no toolkit was found," "${CUDA_13[*]}" \
        unpack_wheels "$TOOLS/toolkit" "${CUDA_13[@]}"
}

create_conda_prefix() {
    rm -rf "$TOOLS/programs"
    "$1" create --yes --quiet --prefix "$TOOLS/programs" --override-channels --channel conda-forge \
        "${CONDA_PROGRAMS[@]}" >/dev/null
}

# Unpacked, since installing the package would start a service. From Debian 13 on, promtool is a package of its own.
unpack_prometheus() (
    rm -rf "$TOOLS/prometheus"
    mkdir -p "$TOOLS/prometheus"
    cd "$TOOLS/prometheus"
    # With package lists of its own, it needs no root, and the system's may be old or absent.
    mkdir -p lists/partial
    local apt=(apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/lists" -o APT::Sandbox::User=root)
    "${apt[@]}" update
    "${apt[@]}" download "?architecture($(dpkg --print-architecture)) ?or(?exact-name(prometheus),?exact-name(promtool))"
    for package in *.deb; do
        dpkg-deb --extract "$package" .
    done
    rm -r lists ./*.deb
)

install_for_tests() {
    local lists=(tests/requirements.txt tests/*/requirements.txt) wheels=() conda
    has_toolkit || wheels=("${CUDA_13_FOR_FRONTENDS[@]}")
    once "$VENV" "the tests' Python packages" "$(cat "${lists[@]}")${wheels[*]}" \
        pip_install "${lists[@]/#/--requirement=}" "${wheels[@]}"
    once "$TOOLS/toolkit-cu12" "NVIDIA's CUDA 12 compiler wheels" "${CUDA_12[*]}" \
        unpack_wheels "$TOOLS/toolkit-cu12" "${CUDA_12[@]}"
    if has apt-get; then
        once "$TOOLS/prometheus" "Prometheus and promtool from apt" "prometheus promtool" unpack_prometheus
    elif ! has promtool; then
        say "without apt-get, tests that need prometheus and promtool will be skipped"
    fi
    if conda=$(command -v micromamba || command -v mamba || command -v conda); then
        once "$TOOLS/programs" "${CONDA_PROGRAMS[*]} from conda-forge" "${CONDA_PROGRAMS[*]}" \
            create_conda_prefix "$conda"
    elif [[ ! -d $TOOLS/programs ]]; then
        say "without micromamba, mamba or conda, tests that need ${CONDA_PROGRAMS[*]} will be skipped"
    fi
}

case "$#:${1:-}" in
1:build) level=1 ;;
1:test) level=2 ;;
1:lint | 1:packages) level=3 ;;
*)
    echo "usage: deploy/setup.sh build|test|lint|packages" >&2
    exit 2
    ;;
esac

find_missing_packages
install_packages
install_toolkit
if ((level >= 2)) && [[ $1 != packages ]]; then
    install_for_tests
fi
