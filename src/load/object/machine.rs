//! Telling the target from a file's header.
//!
//! DWARF does not say which ABI a unit was compiled for, so the container has to. Mostly the
//! architecture and the file format decide. Where they do not, other traces are used: symbol names
//! on Windows, a note on Android, and build attributes on ARM ("Addenda to, and Errata in, the ABI
//! for the Arm Architecture", under "Build Attributes"). The compiler's flags can refine the answer
//! later, for each unit.

use object::read::elf::{AttributesSection, FileHeader};
use object::{
    Architecture, BinaryFormat, Endianness, File, FileFlags, Object, ObjectSection, ObjectSymbol,
    elf,
};

use crate::abi::Abi;
use crate::problem::Cause;

/// Refuses the processors whose DWARF does not count in 8-bit bytes.
pub(crate) fn refuse_wide_bytes(file: &File<'_>) -> Result<(), Cause> {
    let File::Elf32(file) = file else { return Ok(()) };
    match file.elf_header().e_machine(file.endian()) {
        elf::EM_TI_C2000 => Err(Cause::WideBytes("TI C2000")),
        elf::EM_TI_C5500 => Err(Cause::WideBytes("TI C5500")),
        elf::EM_DSPIC30F => Err(Cause::WideBytes("Microchip XC16")),
        _ => Ok(()),
    }
}

/// The ABI of the file's target, or `None` if holes has no rules for it.
pub(crate) fn detect(file: &File<'_>) -> Option<Abi> {
    let windows = matches!(file.format(), BinaryFormat::Coff | BinaryFormat::Pe);
    // MinGW and MSVC write the same container. Only MSVC's ABI has C++ symbols that start with `?`,
    // and the marker `_fltused` for floating point.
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

// The tags of build attributes.
const TAG_CPU_RAW_NAME: u64 = 4;
const TAG_CPU_NAME: u64 = 5;
const TAG_CPU_ARCH: u64 = 6;
const TAG_CPU_ARCH_PROFILE: u64 = 7;
const TAG_CONFORMANCE: u64 = 67;

// Values of `Tag_CPU_arch`. Everything before ARMv6 is numbered up to ARMv5TEJ.
const ARCH_V5TEJ: u64 = 5;
const ARCH_V6_M: u64 = 11;
const ARCH_V6S_M: u64 = 12;
const ARCH_V8_M_BASELINE: u64 = 16;

/// The value of `Tag_CPU_arch_profile` for application cores, such as Cortex-A8.
const PROFILE_APPLICATION: u64 = b'A' as u64;

/// The ABI of a 32-bit ARM file. Its build attributes name the core, which tells whether there is a
/// cache, and whether misaligned words can be loaded.
fn arm(file: &File<'_>) -> Option<Abi> {
    // The EABI's version is in the header's flags. The older APCS leaves it 0.
    let is_eabi = match file.flags() {
        FileFlags::Elf { e_flags, .. } => e_flags.0 & elf::EF_ARM_EABIMASK != 0,
        _ => false,
    };
    let mut abi = Abi::named(if is_eabi { "arm" } else { "arm-apcs" })?;
    abi.big_endian = !file.is_little_endian();
    let data = file.section_by_name(".ARM.attributes").and_then(|section| section.data().ok());
    for (tag, value) in
        data.and_then(|data| arm_attributes(file.endianness(), data).ok()).unwrap_or_default()
    {
        match tag {
            // Misaligned loads are missing before ARMv6, and on cores like Cortex-M0 and M23.
            TAG_CPU_ARCH => {
                abi.strict_alignment =
                    matches!(value, 0..=ARCH_V5TEJ | ARCH_V6_M | ARCH_V6S_M | ARCH_V8_M_BASELINE)
            }
            TAG_CPU_ARCH_PROFILE if value == PROFILE_APPLICATION => abi.cache_line = Some(64),
            _ => {}
        }
    }
    Some(abi)
}

/// The tags and values of `Tag_CPU_arch` and `Tag_CPU_arch_profile` in `.ARM.attributes`.
///
/// An attribute cannot be skipped without knowing its type. gcc and clang put at most three strings
/// ahead of these two, so reading stops at the first other tag.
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
                TAG_CPU_RAW_NAME | TAG_CPU_NAME | TAG_CONFORMANCE => {
                    _ = attributes.read_string()?
                }
                TAG_CPU_ARCH | TAG_CPU_ARCH_PROFILE => {
                    found.push((tag, attributes.read_integer()?))
                }
                _ => break,
            }
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_core_is_read_from_behind_the_strings() {
        // Tag_conformance, Tag_CPU_name, Tag_CPU_arch (v6S-M), the profile, and Tag_THUMB_ISA_use.
        let attributes = b"\x432.09\0\x056S-M\0\x06\x0c\x07M\x09\x01";
        let length = |header: usize| ((header + attributes.len()) as u32).to_le_bytes();
        // The format's version, the vendor's subsection, and Tag_File. Lengths count their headers.
        let section =
            [&b"A"[..], &length(15), b"aeabi\0", b"\x01", &length(5), attributes].concat();
        assert_eq!(arm_attributes(Endianness::Little, &section), Ok(vec![(6, 12), (7, 0x4d)]));
    }
}
