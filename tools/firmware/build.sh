#!/usr/bin/env bash
# Build MicroPython from Debian's source package into .parts/, skipping what is there already:
#   unix/bin/micropython    the unix port
#   firmware/pico.elf       for qemu's mps2-an385: Cortex-M0 code, single precision
#   firmware/esp8266.elf    the same with an ESP8266's options and 30-bit floats
set -euo pipefail
here="$(cd "$(dirname "$0")" && pwd)"
parts="$here/../../.parts"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
cd "$work"

quietly() {
    "$@" >"$work/log" 2>&1 || { tail -n 30 "$work/log" >&2 && return 1; }
}

# Debian 12 has no MicroPython, so ask for Debian 13's, with lists apart from the system's.
fetch_source() {
    [ -d source ] && return
    echo "Building MicroPython for the tests, once. It takes about two minutes." >&2
    local keys=/usr/share/keyrings/debian-archive-keyring.gpg
    local mirror
    mirror=$(apt-get update --print-uris | sed -nE "s,^'(.*/debian)/dists/.*,\1,p" | sed -n 1p)
    echo "deb-src [signed-by=$keys] $mirror trixie main" >sources.list
    mkdir -p lists/partial
    local apt=(apt-get -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache")
    quietly "${apt[@]}" update
    quietly "${apt[@]}" source micropython
    mv micropython-*/ source
    touch source/lib/micropython-lib/README.md # the build looks for it
    quietly make -j"$(nproc)" -C source/mpy-cross
}

build_unix() {
    # mpremote needs a board's REPL, which this version of the port does not have.
    local repl='pyexec_mode_kind == PYEXEC_MODE_RAW_REPL ? pyexec_raw_repl() : pyexec_friendly_repl()'
    local port=source/ports/unix
    sed -i -e '/^#include "py.compile.h"/a #include "shared/runtime/pyexec.h"' \
        -e "s/ret = do_repl();/mp_hal_stdio_mode_raw(); while (!($repl)) {} mp_hal_stdio_mode_orig();/" \
        "$port/main.c"
    sed -i 's|+= readline/readline.c|& runtime/pyexec.c|' "$port/Makefile"
    echo '#define MICROPY_BANNER_MACHINE "unix"' >>"$port/mpconfigport.h"
    quietly make -j"$(nproc)" -C "$port" FROZEN_MANIFEST= MICROPY_PY_BTREE=0 \
        MICROPY_PY_FFI=0 MICROPY_PY_SSL=0 MICROPY_SSL_MBEDTLS=0 CFLAGS_EXTRA=-Wno-error
    install -D "$port/build-standard/micropython" "$parts/unix/bin/micropython"
}

build_firmware() {
    local port=source/ports/qemu
    cp "$here/main.c" "$here/options.h" "$port"
    mkdir -p "$port/boards/$1"
    sed 's/cortex-m3/cortex-m0plus/; s/thumb2/thumb1/' "$port/boards/MPS2_AN385/mpconfigboard.mk" \
        >"$port/boards/$1/mpconfigboard.mk"
    echo 'SECTIONS { /DISCARD/ : { *(.ARM.exidx*) } }' >>"$port/mcu/arm/mps2.ld"
    quietly make -j"$(nproc)" -C "$port" BOARD="$1" MICROPY_HEAP_SIZE=1000000 MICROPY_VFS_LFS2=1 \
        FROZEN_MANIFEST="\"freeze('$here', '_boot.py')\"" \
        CFLAGS_EXTRA="-Wno-error -DLIKE_${1^^} -DMP_CONFIGFILE='<options.h>'"
    install -D -m 644 "$port/build-$1/firmware.elf" "$parts/firmware/$1.elf"
}

if [ ! -x "$parts/unix/bin/micropython" ]; then
    fetch_source
    build_unix
fi
recipe=$(cat "$here"/{main.c,options.h,_boot.py} | cksum)
if command -v arm-none-eabi-gcc >/dev/null && ! grep -sqx "$recipe" "$parts/firmware/recipe"; then
    fetch_source
    build_firmware pico
    build_firmware esp8266
    echo "$recipe" >"$parts/firmware/recipe"
fi
