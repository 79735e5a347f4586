//! Patching a copy of a debug section as a linker would.

use object::{
    Architecture, BinaryFormat, File, Object, ObjectSection, ObjectSymbol, Relocation,
    RelocationFlags, RelocationKind, RelocationTarget, Section, SymbolIndex, SymbolKind,
};

use super::Binary;
use crate::problem::Cause;

const DW_OP_CONST8U: u8 = 0x0e;

/// What a relocation does to how many bytes.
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
    /// Its offset within its section.
    offset: u64,
    thread_local: bool,
    /// Whether it lies in a debug section, where a wrong value gives plausible, wrong names.
    debug: bool,
}

/// Whether the section has relocations that change what holes reads. A wasm object holds their values already.
pub fn is_needed(file: &File<'_>, section: &Section<'_, '_>) -> bool {
    file.format() != BinaryFormat::Wasm && section.relocations().next().is_some()
}

/// Applies the relocations of `section` to `bytes`.
pub fn apply(
    binary: &Binary<'_>,
    section: &Section<'_, '_>,
    bytes: &mut [u8],
) -> Result<(), Cause> {
    let (architecture, big_endian) = (binary.file.architecture(), binary.is_big_endian());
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
            // Each architecture numbers these differently, but the operation before it gives the width.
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
            Patch::Set(_) | Patch::Add(_) => {
                (number_in(place, big_endian) as u64).wrapping_add(value)
            }
            Patch::Subtract(_) => (number_in(place, big_endian) as u64).wrapping_sub(value),
        };
        match (width, big_endian) {
            (4, false) => place.copy_from_slice(&(value as u32).to_le_bytes()),
            (_, false) => place.copy_from_slice(&value.to_le_bytes()[..width]),
            (_, true) => place.copy_from_slice(&value.to_be_bytes()[8 - width..]),
        }
    }
    Ok(())
}

/// The unsigned number that up to 16 bytes hold.
pub fn number_in(bytes: &[u8], big_endian: bool) -> u128 {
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

fn patch(architecture: Architecture, relocation: &Relocation) -> Option<Patch> {
    use Architecture::{Bpf, LoongArch32, LoongArch64, Riscv32, Riscv64};
    match (relocation.kind(), relocation.size(), relocation.flags()) {
        (RelocationKind::None, ..) => Some(Patch::Add(0)),
        (
            RelocationKind::Absolute | RelocationKind::SectionOffset,
            bits @ (8 | 16 | 32 | 64),
            _,
        ) => Some(Patch::Set(usize::from(bits / 8))),
        (.., RelocationFlags::Elf { r_type }) => match (architecture, r_type.0) {
            (Bpf, 2) => Some(Patch::Set(8)),
            (Bpf, 3 | 4) => Some(Patch::Set(4)),
            (Riscv32 | Riscv64, 35) | (LoongArch32 | LoongArch64, 50) => Some(Patch::Add(4)),
            (Riscv32 | Riscv64, 36) | (LoongArch32 | LoongArch64, 51) => Some(Patch::Add(8)),
            (Riscv32 | Riscv64, 39) | (LoongArch32 | LoongArch64, 55) => Some(Patch::Subtract(4)),
            (Riscv32 | Riscv64, 40) | (LoongArch32 | LoongArch64, 56) => Some(Patch::Subtract(8)),
            _ => None,
        },
        _ => None,
    }
}
