#!/bin/sh
# Put the real interpreters that the board tests use in .parts/: those that firmware/build.sh builds,
# and MicroPython's WebAssembly build, which has ulab. Each is skipped if it is there already, or if
# a tool that it needs is not.
set -eu

parts="$(cd "$(dirname "$0")/.." && pwd)/.parts"
ulab_build=@micropython/micropython-webassembly-pyscript
ulab_version=1.29.0-6 # not every version has ulab

if [ ! -f "$parts/wasm/node_modules/$ulab_build/micropython-ulab.wasm" ] && command -v npm >/dev/null; then
    mkdir -p "$parts/wasm"
    npm install --prefix "$parts/wasm" --no-save --no-package-lock --no-audit --no-fund \
        --ignore-scripts --loglevel error "$ulab_build@$ulab_version"
fi

if [ -f /usr/share/keyrings/debian-archive-keyring.gpg ] && command -v dpkg-source >/dev/null; then
    bash "$(dirname "$0")/firmware/build.sh"
fi
