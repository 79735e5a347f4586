//! Patching a copy of a debug section as a linker would.
//!
//! In an object file, the references in DWARF are not filled in yet: a name's offset into
//! `.debug_str` may be 0 in the section, with the real value in a relocation (ELF gABI,
//! "Relocation"). Read as it is, every type would have the same name. Patching a copy once keeps
//! the DWARF reader free of relocations, and as fast on objects as on linked files.
//!
//! `object` decodes the plain absolute relocations of each processor. [`patch`] adds the few others
//! that matter, from the RISC-V and LoongArch psABIs ("Relocations") and for BPF. An unknown
//! relocation is an error if it refers to a debug section. Otherwise it is skipped, since it is
//! then an address that holes does not need, such as that of a function.

use object::{
    Architecture, BinaryFormat, File, Object, ObjectSection, ObjectSymbol, Relocation,
    RelocationFlags, RelocationKind, RelocationTarget, Section, SymbolIndex, SymbolKind, elf,
};

use super::Binary;
use crate::problem::Cause;

/// The DWARF operation whose operand is an unsigned constant of 8 bytes.
const DW_OP_CONST8U: u8 = 0x0e;

// The BPF relocations of data, which `object` does not name. See "BPF LLVM Relocations" in the
// Linux kernel's documentation.
const R_BPF_64_ABS64: elf::RelocationType = elf::RelocationType(2);
const R_BPF_64_ABS32: elf::RelocationType = elf::RelocationType(3);
const R_BPF_64_NODYLD32: elf::RelocationType = elf::RelocationType(4);

/// What a relocation does with its value. The number is the width of the patched field in bytes.
#[derive(Clone, Copy)]
enum Patch {
    Set(usize),
    Add(usize),
    Subtract(usize),
}

/// What a relocation refers to.
#[derive(Clone, Copy, Default)]
struct Referent {
    address: u64,
    /// The symbol's offset within its section.
    offset: u64,
    thread_local: bool,
    /// Whether the symbol lies in a debug section. Skipping such a relocation would give names that
    /// look plausible and are wrong.
    debug: bool,
}

/// Whether the section must be patched before it is read. A wasm object has relocations, but their
/// values are in the section already.
pub(crate) fn is_needed(file: &File<'_>, section: &Section<'_, '_>) -> bool {
    file.format() != BinaryFormat::Wasm && section.relocations().next().is_some()
}

/// Applies the relocations of `section` to `bytes`.
pub(crate) fn apply(
    binary: &Binary<'_>,
    section: &Section<'_, '_>,
    bytes: &mut [u8],
) -> Result<(), Cause> {
    let (architecture, big_endian) = (binary.file.architecture(), binary.is_big_endian());
    // Nearly all relocations refer to the same few section symbols, so recent lookups are cached.
    let mut recent = [(SymbolIndex(usize::MAX), Referent::default()); 16];
    for (offset, relocation) in section.relocations() {
        let RelocationTarget::Symbol(symbol) = relocation.target() else { continue };
        let known = &mut recent[symbol.0 % 16];
        if known.0 != symbol {
            *known = (symbol, referent(binary, symbol)?);
        }
        let (referent, offset) = (known.1, usize::try_from(offset).unwrap_or(usize::MAX));
        let patch = match patch(architecture, &relocation) {
            Some(patch) => patch,
            // The offset of a thread-local variable. Each architecture has its own relocation type
            // for it, but the field is always the operand of DW_OP_const4u or DW_OP_const8u, so the
            // byte before the field gives the width.
            None if referent.thread_local => {
                Patch::Set(if bytes.get(offset.wrapping_sub(1)) == Some(&DW_OP_CONST8U) {
                    8
                } else {
                    4
                })
            }
            None if referent.debug => {
                return Err(Cause::Relocation(format!("{:?}", relocation.flags())));
            }
            None => continue,
        };
        let (Patch::Set(width) | Patch::Add(width) | Patch::Subtract(width)) = patch;
        let place = bytes.get_mut(offset..).and_then(|rest| rest.get_mut(..width));
        let place =
            place.ok_or_else(|| Cause::Damaged("a relocation lies outside its section".into()))?;
        let symbol = if relocation.kind() == RelocationKind::SectionOffset {
            referent.offset
        } else {
            referent.address
        };
        let value = symbol.wrapping_add_signed(relocation.addend());
        let value = match patch {
            Patch::Set(_) if !relocation.has_implicit_addend() => value,
            // An implicit addend (ELF's REL, as against RELA) is stored in the field itself.
            Patch::Set(_) | Patch::Add(_) => {
                (number_in(place, big_endian) as u64).wrapping_add(value)
            }
            Patch::Subtract(_) => (number_in(place, big_endian) as u64).wrapping_sub(value),
        };
        match (width, big_endian) {
            // The commonest case. With a constant width, the copy is a single store.
            (4, false) => place.copy_from_slice(&(value as u32).to_le_bytes()),
            (_, false) => place.copy_from_slice(&value.to_le_bytes()[..width]),
            (_, true) => place.copy_from_slice(&value.to_be_bytes()[8 - width..]),
        }
    }
    Ok(())
}

/// Reads up to 16 bytes as an unsigned number.
pub(crate) fn number_in(bytes: &[u8], big_endian: bool) -> u128 {
    let append = |value: u128, byte: &u8| value << 8 | u128::from(*byte);
    if big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) }
}

fn referent(binary: &Binary<'_>, index: SymbolIndex) -> Result<Referent, Cause> {
    let symbol = binary.file.symbol_by_index(index)?;
    let address = binary.addresses.of_symbol(&symbol);
    let is_debug = |index| {
        binary
            .file
            .section_by_index(index)
            .is_ok_and(|s| s.name().is_ok_and(|name| name.contains("debug_")))
    };
    Ok(Referent {
        address: address.map_or(symbol.address(), |address| address.value),
        offset: symbol.address(),
        thread_local: symbol.kind() == SymbolKind::Tls
            || address.is_some_and(|address| address.thread_local),
        debug: address.is_none() && symbol.section_index().is_some_and(is_debug),
    })
}

/// What a relocation does, or `None` if its type is unknown.
fn patch(architecture: Architecture, relocation: &Relocation) -> Option<Patch> {
    use Architecture::{Bpf, LoongArch32, LoongArch64, Riscv32, Riscv64};
    match (relocation.kind(), relocation.size(), relocation.flags()) {
        (RelocationKind::None, ..) => Some(Patch::Add(0)),
        (
            RelocationKind::Absolute | RelocationKind::SectionOffset,
            bits @ (8 | 16 | 32 | 64),
            _,
        ) => Some(Patch::Set(usize::from(bits / 8))),
        (.., RelocationFlags::Elf { r_type }) => match (architecture, r_type) {
            (Bpf, R_BPF_64_ABS64) => Some(Patch::Set(8)),
            (Bpf, R_BPF_64_ABS32 | R_BPF_64_NODYLD32) => Some(Patch::Set(4)),
            // These linkers may shorten code, so a distance between two labels is left to them, as
            // one relocation that adds and one that subtracts.
            (Riscv32 | Riscv64, elf::R_RISCV_ADD32)
            | (LoongArch32 | LoongArch64, elf::R_LARCH_ADD32) => Some(Patch::Add(4)),
            (Riscv32 | Riscv64, elf::R_RISCV_ADD64)
            | (LoongArch32 | LoongArch64, elf::R_LARCH_ADD64) => Some(Patch::Add(8)),
            (Riscv32 | Riscv64, elf::R_RISCV_SUB32)
            | (LoongArch32 | LoongArch64, elf::R_LARCH_SUB32) => Some(Patch::Subtract(4)),
            (Riscv32 | Riscv64, elf::R_RISCV_SUB64)
            | (LoongArch32 | LoongArch64, elf::R_LARCH_SUB64) => Some(Patch::Subtract(8)),
            _ => None,
        },
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_in_either_byte_order_and_any_width() {
        assert_eq!(number_in(&[0x12, 0x34, 0x56], true), 0x12_3456);
        assert_eq!(number_in(&[0x12, 0x34, 0x56], false), 0x56_3412);
        assert_eq!(number_in(&[], false), 0);
        let wide = u128::MAX - 0x1234;
        assert_eq!(number_in(&wide.to_be_bytes(), true), wide);
        assert_eq!(number_in(&wide.to_le_bytes(), false), wide);
    }
}
