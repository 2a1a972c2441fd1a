#!/bin/sh
# Installs what a make target lacks. Everything but system packages goes into the cache folder.
#   install.sh system GROUP   Debian packages: build, test, fuzz or lint
#   install.sh openvino DIR   the OpenVINO release whose number ends DIR's name
#   install.sh llama DIR      the llama-cpp-python release whose number ends DIR's name, unoptimized
#   install.sh python DIR GROUP   tools/requirements/GROUP.txt, into the virtual environment DIR
set -eu
here=$(dirname "$0")
missing=

want() { # want PACKAGE PROBE...
    package=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $package"
}

install_system() {
    case $1 in
    build)
        want build-essential command -v c++
        want cmake command -v cmake
        want pkg-config command -v pkg-config
        want python3-venv python3 -c 'import ensurepip'
        want libpcre2-dev pkg-config libpcre2-8
        want libutf8proc-dev pkg-config libutf8proc
        want libjansson-dev pkg-config jansson
        want libedit-dev pkg-config libedit
        want libspng-dev pkg-config spng
        want libjpeg-dev pkg-config libjpeg
        want libwebp-dev pkg-config libwebpdemux
        ;;
    test)
        want libcmocka-dev pkg-config cmocka
        want ccache command -v ccache
        ;;
    fuzz)
        want clang-14 command -v clang-14
        want libclang-rt-14-dev ls /usr/lib/llvm-14/lib/clang/*/lib/linux/libclang_rt.fuzzer-*.a
        ;;
    arm)
        want gcc-aarch64-linux-gnu command -v aarch64-linux-gnu-gcc
        want libc6-dev-arm64-cross ls /usr/aarch64-linux-gnu/include/stdio.h
        want qemu-user command -v qemu-aarch64
        ;;
    lint)
        want clang-14 command -v clang-14
        want libc6-dev-arm64-cross ls /usr/aarch64-linux-gnu/include/stdio.h
        want clang-format-14 command -v clang-format-14
        want clang-tidy-14 command -v clang-tidy-14
        ;;
    esac
    [ -n "$missing" ] || return 0
    if ! command -v apt-get >/dev/null; then
        echo "Install your system's equivalent of these Debian packages, then run make again:$missing" >&2
        exit 1
    fi
    echo "Installing system packages:$missing" >&2
    as_root=
    [ "$(id -u)" = 0 ] || as_root=sudo
    $as_root apt-get update -qq
    # shellcheck disable=SC2086
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing >&2
}

install_release() { # install_release PACKAGE DIR PIP_FLAG...
    package=$1
    folder=$2
    shift 2
    [ ! -d "$folder" ] || return 0
    echo "Installing $package into $folder" >&2
    work=$folder.partial
    rm -rf "$work"
    python3 -m venv "$work"
    "$work/bin/pip" install -q --no-deps --no-compile --target "$work/wheel" "$@" "$package==${folder##*-}"
    mv "$work/wheel" "$folder"
    rm -rf "$work"
}

install_openvino() { install_release openvino "$1"; }

# Out of pip's cache, where a later install would find this slow build.
install_llama() {
    install_release llama-cpp-python "$1" --no-cache-dir -C cmake.define.LLAVA_BUILD=OFF \
        -C cmake.define.CMAKE_PROJECT_llama.cpp_INCLUDE="$(realpath "$here/quick_llama.cmake")"
}

install_python() {
    stamp=$1/$2-$(cat "$here"/requirements/*.txt | cksum | cut -d' ' -f1).done
    [ ! -e "$stamp" ] || return 0
    echo "Installing Python packages ($2) into $1" >&2
    [ -x "$1/bin/pip" ] || python3 -m venv "$1"
    "$1/bin/pip" install -q -r "$here/requirements/$2.txt"
    # pip takes any build of llama.cpp that is installed or in its cache, even one without the oracle for images.
    for libraries in "$1"/lib/python*/site-packages/llama_cpp/lib; do
        [ ! -d "$libraries" ] || [ -e "$libraries/libmtmd.so" ] ||
            "$1/bin/pip" install -q --force-reinstall --no-deps --no-cache-dir -r "$here/requirements/oracle.txt"
    done
    touch "$stamp"
}

what=$1
shift
"install_$what" "$@"
