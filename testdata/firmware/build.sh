#!/bin/sh
# Builds the sample firmware: build.sh OUTPUT [COMPILER FLAGS]
set -eu
output=$(realpath "$1")
shift
cd "$(dirname "$0")"
arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Os -g -Wall -ffreestanding \
  -ffunction-sections -fdata-sections -fdebug-prefix-map="$PWD"=. -fdebug-prefix-map=/usr=/toolchain \
  -nostdlib -Wl,--gc-sections,--nmagic -T link.ld "$@" app/main.c app/shell.c drivers/board.c -o "$output"
