#!/bin/bash
# Rebuilds every committed binary from the sources beside it. `.ci/tools` installs the compilers.
set -euo pipefail
cd "$(dirname "$0")"
sh firmware/build.sh firmware.elf
sh firmware/build.sh firmware-next.elf -DWITH_SEQUENCE

rm -rf bin
mkdir -p bin/{objects,linked,elsewhere,refused,other}
cd bin
src=../src
flags=(-w -Wno-packed-bitfield-compat -g -ffreestanding -fno-ident -fno-asynchronous-unwind-tables "-fdebug-prefix-map=$PWD=.")
alone=(-nostdlib -static -no-pie "-Wl,-e,entry,--nmagic,--build-id,--unresolved-symbols=ignore-all,--no-warn-rwx-segments")
by_lld=(-nostdlib -static -fuse-ld=lld-19 "-Wl,-e,entry,--nmagic,--unresolved-symbols=ignore-all")
cpp=(-std=c++20 -fno-rtti -fno-exceptions)
# cc OUTPUT COMPILER [ARGUMENTS]
cc() { "$2" "${flags[@]}" "${@:3}" -o "$1"; }

# Object files, whose names are right only after relocation.
cc objects/x86_64-tls.o gcc -c -O2 -DWITH_THREAD_LOCAL $src/record.c
cc objects/i386.o gcc -c -m32 $src/record.c
cc objects/armeb-dwarf4.o arm-none-eabi-gcc -c -mbig-endian -gdwarf-4 $src/record.c
cc objects/riscv32.o riscv64-unknown-elf-gcc -c -O2 -march=rv32imac -mabi=ilp32 $src/record.c
# This gcc would record the prefix map, and with it the path.
cc objects/avr.o avr-gcc -c -gno-record-gcc-switches -mmcu=atmega328p -gdwarf-2 $src/record.c
cc objects/xtensa.o xtensa-lx106-elf-gcc -c $src/record.c
cc objects/mingw.obj x86_64-w64-mingw32-gcc -c $src/record.c
for target in aarch64 avr bpfel hexagon loongarch64 mips64el msp430 powerpc riscv64 s390x sparc wasm32 arm64-apple-macos x86_64-windows-msvc; do
  cc "objects/clang-$target.o" clang-19 -c -O2 -gdwarf "--target=$target" $src/record.c
done
cc objects/slim-lto.o gcc -c -flto -ffat-lto-objects -frandom-seed=0 $src/record.c
objcopy -R '.debug_*' -R '.rela.debug_*' -R '.gnu.lto_*' objects/slim-lto.o
for method in zlib zstd; do objcopy --compress-debug-sections=$method objects/x86_64-tls.o objects/$method.o; done
cc objects/type-units.o g++ -c "${cpp[@]}" -gdwarf-4 -fdebug-types-section -DWITHOUT_DEFINITION $src/classes.cc
cc objects/single-split.o clang-19 -c -gsplit-dwarf=single $src/record.c
rustc --edition 2024 --crate-type lib --emit obj -g -C codegen-units=1 --remap-path-prefix "$PWD"=. $src/enums.rs -o objects/enums.o

# Linked programs.
for version in 2 4 5; do
  cc linked/traps-gcc-$version gcc "${alone[@]}" -gdwarf-$version $src/traps.c
  cc linked/traps-clang-$version clang-19 "${by_lld[@]}" -gdwarf-$version $src/traps.c
done
cc linked/dwarf64 gcc "${alone[@]}" -gdwarf64 $src/record.c
cc linked/plain gcc "${alone[@]}" $src/record.c
for method in zlib zlib-gnu zstd; do objcopy --compress-debug-sections=$method linked/plain linked/$method; done
classes=("${cpp[@]}" "$src/classes.cc" "$src/keyed.cc")
cc linked/classes-gcc g++ "${alone[@]}" "${classes[@]}"
cc linked/classes-gcc-type-units g++ "${alone[@]}" -gdwarf-4 -fdebug-types-section "${classes[@]}"
cc linked/classes-gcc-lto g++ "${alone[@]}" -O1 -flto -frandom-seed=0 -Wl,-u,entry "${classes[@]}"
cc linked/classes-clang-simple-names clang++-19 "${by_lld[@]}" -gdwarf-4 -gsimple-template-names "${classes[@]}"
cc linked/classes-clang-type-units clang++-19 "${by_lld[@]}" -fdebug-types-section "${classes[@]}"
cc linked/classes-clang-lto clang++-19 "${by_lld[@]}" -flto "${classes[@]}"
cc linked/program.exe x86_64-w64-mingw32-gcc -nostdlib -Wl,-e,entry,--no-insert-timestamp $src/record.c
cc linked/program.wasm clang-19 --target=wasm32 -c $src/record.c
wasm-ld-19 --no-entry --export-all --no-gc-sections linked/program.wasm -o linked/program.wasm

# Debug information in another file. Each program is named `*.exe`.
cd elsewhere
src=../../src
flags+=("-fdebug-prefix-map=$PWD=.")
objcopy --only-keep-debug ../linked/plain link.debug
objcopy --strip-all --add-gnu-debuglink=link.debug ../linked/plain link.exe
for version in 4 5; do
  cc split$version.o gcc -c -gdwarf-$version -gsplit-dwarf $src/record.c
  gcc "${alone[@]}" split$version.o -o split$version.exe
  for unit in classes keyed; do cc $unit.o clang++-19 -c "${cpp[@]}" -gdwarf-$version -gsplit-dwarf -fdebug-types-section $src/$unit.cc; done
  clang-19 "${by_lld[@]}" classes.o keyed.o -o package$version.exe
  llvm-dwp-19 keyed.dwo classes.dwo -o package$version.exe.dwp
done
for link in gnu sup; do
  cc dwz-$link.exe g++ "${alone[@]}" "${cpp[@]}" $src/classes.cc $src/keyed.cc
  cc twin g++ "${alone[@]}" "${cpp[@]}" -O1 $src/classes.cc $src/keyed.cc
  if [[ $link == sup ]]; then standard=(--dwarf-5); else standard=(); fi
  dwz "${standard[@]}" -m dwz-$link.debug -M dwz-$link.debug dwz-$link.exe twin
done
cc apple.o clang-19 -c --target=arm64-apple-macos $src/record.c
ZERO_AR_DATE=1 ld64.lld-19 -arch arm64 -platform_version macos 11 11 -e _entry -oso_prefix "$PWD/" apple.o -o apple.exe
dsymutil-19 apple.exe
rm -r ./*.o classes.dwo keyed.dwo twin apple.exe.dSYM/Contents/{Info.plist,Resources/Relocations}
cd ..
src=../src

# What must be refused.
cc refused/no-debug gcc "${alone[@]}" -g0 $src/record.c
cc refused/g1 gcc "${alone[@]}" -g1 $src/record.c
cc refused/stabs.o avr-gcc -c -g0 -gstabs $src/keyed.cc
cc refused/bitcode.o clang-19 -c -g0 -flto $src/record.c
cc refused/codeview.obj clang-19 -c -gcodeview -gno-codeview-command-line -Xclang -object-file-name=codeview.obj --target=x86_64-windows-msvc $src/record.c
arm-none-eabi-objcopy -O ihex ../firmware.elf refused/firmware.hex
arm-none-eabi-objcopy -O binary ../firmware.elf refused/firmware.bin

# For one test each.
cc other/textbook.o gcc -c $src/textbook.c
cc other/reorder.o g++ -c -fno-eliminate-unused-debug-types $src/reorder.cc
cc other/costs gcc "${alone[@]}" $src/costs.c
cc first.o gcc -c -fno-toplevel-reorder $src/hazards.c
cc second.o gcc -c -DSECOND $src/hazards.c
gcc "${alone[@]}" first.o second.o -o other/hazards
cc other/bare.o gcc -c -g0 $src/keyed.cc
(cd other && ar rcD library.a bare.o ../objects/x86_64-tls.o && ar rcDT thin.a bare.o ../objects/x86_64-tls.o)
as $src/forms.s -o other/forms.o
rm first.o second.o
find . ../*.elf -type f -exec chmod 644 {} +
