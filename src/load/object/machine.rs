//! Telling the target from a file's header.

use object::read::elf::{AttributesSection, FileHeader};
use object::{
    Architecture, BinaryFormat, Endianness, File, FileFlags, Object, ObjectSection, ObjectSymbol,
    elf,
};

use crate::abi::Abi;
use crate::problem::Cause;

/// Refuses the processors whose DWARF does not count in 8-bit bytes.
pub fn refuse_wide_bytes(file: &File<'_>) -> Result<(), Cause> {
    let File::Elf32(file) = file else { return Ok(()) };
    match file.elf_header().e_machine(file.endian()) {
        elf::EM_TI_C2000 => Err(Cause::WideBytes("TI C2000")),
        elf::EM_TI_C5500 => Err(Cause::WideBytes("TI C5500")),
        elf::EM_DSPIC30F => Err(Cause::WideBytes("Microchip XC16")),
        _ => Ok(()),
    }
}

/// The rules of the file's target, if they are known.
pub fn detect(file: &File<'_>) -> Option<Abi> {
    let windows = matches!(file.format(), BinaryFormat::Coff | BinaryFormat::Pe);
    let msvc = || {
        file.symbols().any(|symbol| {
            symbol.name().is_ok_and(|name| name.starts_with('?') || name.ends_with("_fltused"))
        })
    };
    let apple = file.format() == BinaryFormat::MachO;
    let has = |name| file.section_by_name(name).is_some();
    let name = match file.architecture() {
        Architecture::X86_64 if windows => {
            if msvc() {
                "x86_64-msvc"
            } else {
                "x86_64-mingw"
            }
        }
        Architecture::I386 if windows => {
            if msvc() {
                "i386-msvc"
            } else {
                "i386-mingw"
            }
        }
        Architecture::Aarch64 if apple => "aarch64-darwin",
        Architecture::X86_64 => "x86_64",
        Architecture::Wasm32 => "wasm32",
        _ if windows || apple => return None,
        Architecture::X86_64_X32 => "x32",
        Architecture::I386 if has(".note.android.ident") => "i386-android",
        Architecture::I386 => "i386",
        Architecture::Arm => return arm(file),
        Architecture::Aarch64 => "aarch64",
        Architecture::Riscv32 => "riscv32",
        Architecture::Riscv64 => "riscv64",
        Architecture::Avr => "avr",
        Architecture::Msp430 => "msp430",
        Architecture::Xtensa => "xtensa",
        Architecture::Mips => "mips",
        Architecture::Mips64_N32 => "mips-n32",
        Architecture::Mips64 => "mips64",
        Architecture::PowerPc => "powerpc",
        Architecture::PowerPc64 => "powerpc64",
        Architecture::S390x => "s390x",
        Architecture::M68k => "m68k",
        Architecture::LoongArch64 => "loongarch64",
        Architecture::Hexagon => "hexagon",
        Architecture::Bpf => "bpf",
        _ => return None,
    };
    let mut abi = Abi::named(name)?;
    abi.big_endian = !file.is_little_endian();
    Some(abi)
}

const TAG_CPU_ARCH: u64 = 6;
const TAG_CPU_ARCH_PROFILE: u64 = 7;

/// ARM's build attributes say which core it is: whether it has a cache, and whether it can load misaligned words.
fn arm(file: &File<'_>) -> Option<Abi> {
    let is_eabi = matches!(file.flags(), FileFlags::Elf { e_flags, .. } if e_flags.0 >> 24 != 0);
    let mut abi = Abi::named(if is_eabi { "arm" } else { "arm-apcs" })?;
    abi.big_endian = !file.is_little_endian();
    let data = file.section_by_name(".ARM.attributes").and_then(|section| section.data().ok());
    for (tag, value) in
        data.and_then(|data| arm_attributes(file.endianness(), data).ok()).unwrap_or_default()
    {
        match tag {
            // Everything before ARMv6, and the baseline M profiles.
            TAG_CPU_ARCH => abi.strict_alignment = matches!(value, 0..=5 | 11 | 12 | 16),
            TAG_CPU_ARCH_PROFILE if value == u64::from(b'A') => abi.cache_line = Some(64),
            _ => {}
        }
    }
    Some(abi)
}

/// The numeric attributes up to the profile, which come first.
fn arm_attributes(endian: Endianness, data: &[u8]) -> object::Result<Vec<(u64, u64)>> {
    let mut found = Vec::new();
    let mut vendors =
        AttributesSection::<elf::FileHeader32<Endianness>>::new(endian, data)?.subsections()?;
    while let Some(vendor) = vendors.next()? {
        let Some(scope) = vendor.subsubsections().next()?.filter(|_| vendor.vendor() == b"aeabi")
        else {
            continue;
        };
        let mut attributes = scope.attributes();
        while let Some(tag) = attributes.read_tag()? {
            match tag {
                4 | 5 | 67 => _ = attributes.read_string()?,
                TAG_CPU_ARCH | TAG_CPU_ARCH_PROFILE => {
                    found.push((tag, attributes.read_integer()?))
                }
                _ => break,
            }
        }
    }
    Ok(found)
}
