#!/usr/bin/env bash
# Install the Debian packages that the tests need, and this machine lacks.
set -euo pipefail

missing=()
for program in make mosquitto openssl npm git chromium; do
    PATH="$PATH:/usr/sbin" command -v "$program" >/dev/null || missing+=("$program")
done
python3 -c "import ensurepip" 2>/dev/null || missing+=(python3-venv)
for package in g++ cmake dpkg-dev debian-archive-keyring \
    gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm \
    gcc-xtensa-lx106 picolibc-xtensa-lx106-elf qemu-user \
    gcc-avr avr-libc simavr arduino-core-avr arduino-builder; do
    dpkg -s "$package" &>/dev/null || missing+=("$package")
done
if ((${#missing[@]})); then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    install=($as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes)
    # What qemu-user recommends would change how the whole machine starts programs.
    "${install[@]}" --no-install-recommends qemu-user >/dev/null
    "${install[@]}" "${missing[@]}" >/dev/null
fi
