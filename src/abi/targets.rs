//! The table of targets, and the names they go by.
//!
//! Each row is written as its differences from a similar one, starting from x86-64 (System V AMD64
//! psABI 3.1.2). The sizes and alignments were measured by compiling `sizeof` and `offsetof` probes
//! with gcc and clang. A target has a second row where the two compilers disagree, or where a flag
//! changes its rules.

use super::{Abi, Compiler, Dialect, Packing};
use crate::units::Align;

const fn align(bytes: u64) -> Align {
    Align::dividing(bytes)
}

const LP64: Abi = Abi {
    name: "x86_64",
    title: "x86-64",
    compiler: Compiler::Gcc,
    dialect: Dialect::SystemV,
    big_endian: false,
    short_enums: false,
    msvc: false,
    cache_line: Some(64),
    malloc_align: align(16),
    word: 8,
    strict_alignment: false,
    default_packing: Packing::None,
    int: 4,
    long: 8,
    pointer: 8,
    double: 8,
    long_double: 16,
    wide_char: 4,
    scalar_cap: align(16),
    vector_cap: Align::MAX,
    bit_int_cap: align(8),
    record_floor: Align::BYTE,
    gcc_atomic_cap: align(16),
    clang_atomic_limit: 16,
};
const ILP32: Abi = Abi { long: 4, pointer: 4, word: 4, clang_atomic_limit: 8, ..LP64 };
/// A 32-bit processor without a cache, on which a misaligned load faults.
const SMALL32: Abi = Abi {
    long_double: 8,
    cache_line: None,
    malloc_align: align(8),
    strict_alignment: true,
    ..ILP32
};
const STRICT64: Abi = Abi { strict_alignment: true, ..LP64 };
const I386: Abi = Abi { long_double: 12, scalar_cap: align(4), ..ILP32 };
const ARM: Abi = Abi {
    dialect: Dialect::Aapcs,
    scalar_cap: align(8),
    vector_cap: align(8),
    gcc_atomic_cap: align(8),
    strict_alignment: false,
    ..SMALL32
};
const APCS: Abi =
    Abi { scalar_cap: align(4), gcc_atomic_cap: align(4), malloc_align: align(4), ..SMALL32 };
const AARCH64: Abi = Abi { vector_cap: align(16), ..LP64 };
const BITS16: Abi = Abi { int: 2, pointer: 2, wide_char: 2, clang_atomic_limit: 0, ..SMALL32 };
const AVR: Abi = Abi {
    double: 4,
    long_double: 4,
    word: 1,
    strict_alignment: false,
    scalar_cap: Align::BYTE,
    gcc_atomic_cap: Align::BYTE,
    malloc_align: Align::BYTE,
    ..BITS16
};
const MIPS64: Abi = Abi { big_endian: true, clang_atomic_limit: 8, ..STRICT64 };
const S390X: Abi = Abi {
    big_endian: true,
    scalar_cap: align(8),
    cache_line: Some(256),
    malloc_align: align(8),
    ..LP64
};
const M68K: Abi = Abi { big_endian: true, clang_atomic_limit: 4, ..SMALL32 };
const WIN64: Abi = Abi { dialect: Dialect::Microsoft, long: 4, wide_char: 2, ..LP64 };
const WIN32: Abi = Abi {
    dialect: Dialect::Microsoft,
    long_double: 12,
    wide_char: 2,
    malloc_align: align(8),
    ..ILP32
};

const fn gcc(name: &'static str, title: &'static str, rules: Abi) -> Abi {
    Abi { name, title, compiler: Compiler::Gcc, ..rules }
}

const fn clang(name: &'static str, title: &'static str, rules: Abi) -> Abi {
    Abi { name, title, compiler: Compiler::Clang, ..rules }
}

const TARGETS: &[Abi] = &[
    LP64,
    gcc("x32", "x32", Abi { long: 4, pointer: 4, ..LP64 }),
    gcc("i386", "i386", I386),
    gcc("i386-align-double", "i386, -malign-double", Abi { scalar_cap: align(16), ..I386 }),
    clang("i386-android", "i386 Android", Abi { long_double: 8, ..I386 }),
    gcc("arm", "ARM EABI", Abi { short_enums: true, ..ARM }),
    gcc("arm-linux", "ARM EABI Linux", Abi { cache_line: Some(64), ..ARM }),
    clang("arm-clang", "ARM EABI", ARM),
    gcc("arm-apcs", "ARM APCS", Abi { record_floor: align(4), ..APCS }),
    clang("arm-apcs-clang", "ARM APCS", Abi { dialect: Dialect::Untyped(align(4)), ..APCS }),
    gcc("aarch64", "AArch64", Abi { dialect: Dialect::Aapcs, bit_int_cap: align(16), ..AARCH64 }),
    clang(
        "aarch64-darwin",
        "Apple arm64",
        Abi { long_double: 8, cache_line: Some(128), bit_int_cap: align(16), ..AARCH64 },
    ),
    gcc(
        "riscv32",
        "RISC-V 32",
        Abi { long_double: 16, malloc_align: align(16), clang_atomic_limit: 16, ..SMALL32 },
    ),
    gcc("riscv64", "RISC-V 64", STRICT64),
    gcc("avr", "AVR", Abi { dialect: Dialect::Untyped(Align::BYTE), ..AVR }),
    clang("avr-clang", "AVR", AVR),
    clang(
        "msp430",
        "MSP430",
        Abi {
            word: 2,
            scalar_cap: align(2),
            gcc_atomic_cap: align(2),
            malloc_align: align(2),
            ..BITS16
        },
    ),
    gcc("xtensa", "Xtensa", Abi { wide_char: 2, malloc_align: align(4), ..SMALL32 }),
    gcc(
        "mips",
        "MIPS o32",
        Abi { big_endian: true, cache_line: Some(32), clang_atomic_limit: 4, ..SMALL32 },
    ),
    gcc("mips-n32", "MIPS n32", Abi { long: 4, pointer: 4, ..MIPS64 }),
    gcc("mips64", "MIPS n64", MIPS64),
    gcc(
        "powerpc",
        "PowerPC",
        Abi { big_endian: true, cache_line: Some(32), clang_atomic_limit: 4, ..ILP32 },
    ),
    gcc("powerpc64", "PowerPC 64", Abi { big_endian: true, cache_line: Some(128), ..LP64 }),
    gcc("s390x", "s390x", S390X),
    gcc("s390x-z13", "s390x, vector ABI", Abi { vector_cap: align(8), ..S390X }),
    gcc(
        "m68k",
        "m68k",
        Abi {
            dialect: Dialect::Untyped(align(2)),
            long_double: 12,
            scalar_cap: align(2),
            gcc_atomic_cap: align(2),
            ..M68K
        },
    ),
    clang("m68k-clang", "m68k", M68K),
    gcc("loongarch64", "LoongArch 64", LP64),
    clang("hexagon", "Hexagon", Abi { short_enums: true, cache_line: Some(32), ..SMALL32 }),
    clang("wasm32", "WebAssembly", Abi { cache_line: None, ..ILP32 }),
    clang(
        "bpf",
        "BPF",
        Abi { long_double: 8, cache_line: None, clang_atomic_limit: 8, ..STRICT64 },
    ),
    gcc("x86_64-mingw", "x86-64 MinGW", WIN64),
    gcc("i386-mingw", "i386 MinGW", WIN32),
    clang("x86_64-msvc", "x86-64 MSVC", Abi { msvc: true, long_double: 8, ..WIN64 }),
    clang("i386-msvc", "i386 MSVC", Abi { msvc: true, long_double: 8, ..WIN32 }),
];

impl Abi {
    /// Every known target.
    pub fn all() -> &'static [Abi] {
        TARGETS
    }

    /// The target with a name from the table (`arm`), or for a triple (`thumbv7em-none-eabihf`).
    pub fn named(name: &str) -> Option<Abi> {
        let row = |name: &str| TARGETS.iter().find(|abi| abi.name == name).copied();
        row(name).or_else(|| {
            let (name, big_endian) = family_of_triple(name)?;
            row(name).map(|abi| Abi { big_endian, ..abi })
        })
    }
}

impl std::str::FromStr for Abi {
    type Err = String;

    fn from_str(name: &str) -> Result<Abi, String> {
        Abi::named(name).ok_or_else(|| {
            let names: Vec<_> = TARGETS.iter().map(|abi| abi.name).collect();
            format!("unknown ABI {name:?}: give a target triple, or one of {}", names.join(", "))
        })
    }
}

/// The table's name for a target triple, and whether it is big-endian.
fn family_of_triple(triple: &str) -> Option<(&'static str, bool)> {
    let (arch, system) = triple.split_once('-').unwrap_or((triple, ""));
    let on = |words: &[&str]| words.iter().any(|word| system.contains(word));
    let mingw = on(&["mingw", "windows-gnu"]);
    let windows = on(&["windows", "msvc"]);
    let is = |prefix: &str| arch.starts_with(prefix);
    let family = match arch {
        "x86_64" | "x86-64" | "amd64" | "x64" if mingw => "x86_64-mingw",
        "x86_64" | "x86-64" | "amd64" | "x64" if windows => "x86_64-msvc",
        "x86_64" | "amd64" if on(&["x32"]) => "x32",
        "x86_64" | "amd64" | "x64" => "x86_64",
        "x86" if system == "64" => "x86_64",
        "i386" | "i486" | "i586" | "i686" | "x86" if mingw => "i386-mingw",
        "i386" | "i486" | "i586" | "i686" | "x86" if windows => "i386-msvc",
        "i386" | "i486" | "i586" | "i686" | "x86" if on(&["android"]) => "i386-android",
        "i386" | "i486" | "i586" | "i686" | "x86" => "i386",
        _ if mingw || windows => return None,
        "aarch64" | "arm64" if on(&["apple", "darwin"]) => "aarch64-darwin",
        "aarch64" | "aarch64_be" | "arm64" => "aarch64",
        "arm64_32" => return None,
        _ if (is("arm") || is("thumb")) && on(&["linux", "android"]) => "arm-linux",
        _ if is("arm") || is("thumb") => "arm",
        _ if is("riscv32") => "riscv32",
        _ if is("riscv64") => "riscv64",
        _ if is("mips64") && on(&["n32"]) => "mips-n32",
        _ if is("mips64") => "mips64",
        _ if is("mips") => "mips",
        _ if is("powerpc64") || is("ppc64") => "powerpc64",
        _ if is("powerpc") || is("ppc") => "powerpc",
        "bpfel" | "bpfeb" => "bpf",
        _ => TARGETS.iter().find(|abi| abi.name == arch)?.name,
    };
    // A suffix such as `eb` or `el` overrides the family's usual byte order.
    let usual = TARGETS.iter().any(|abi| abi.name == family && abi.big_endian);
    let big = arch.ends_with("eb") || arch.ends_with("_be") || is("armeb");
    Some((family, big || usual && !arch.ends_with("el") && !arch.ends_with("le")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triples_name_their_family() {
        for (triple, name, big_endian) in [
            ("thumbv7em-none-eabihf", "arm", false),
            ("armeb-none-eabi", "arm", true),
            ("armv7-unknown-linux-gnueabihf", "arm-linux", false),
            ("x86-64", "x86_64", false),
            ("x86_64-pc-windows-msvc", "x86_64-msvc", false),
            ("i686-w64-mingw32", "i386-mingw", false),
            ("arm64-apple-macos", "aarch64-darwin", false),
            ("mipsel-linux-gnu", "mips", false),
            ("powerpc-linux-gnu", "powerpc", true),
            ("xtensa-esp32-elf", "xtensa", false),
        ] {
            assert_eq!(
                Abi::named(triple).map(|abi| (abi.name, abi.big_endian)),
                Some((name, big_endian)),
                "{triple}"
            );
        }
        assert_eq!(Abi::named("aarch64-pc-windows-msvc"), None);
    }
}
