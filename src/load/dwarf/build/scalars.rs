//! Building base types and enums (DWARF 5, sections 5.1, 5.2 and 5.9).

use gimli::{DwAte, Endianity, Reader as _, constants as dw};

use super::Builder;
use super::types::{byte_size, text};
use crate::abi::Scalar;
use crate::load::dwarf::decode::Failure;
use crate::load::dwarf::decode::{At, EntryAttributes, integer};
use crate::load::dwarf::identity::View;
use crate::model::{Encoding, Enum, Language, Type, TypeId};
use crate::units::Bits;

impl Builder<'_> {
    pub(super) fn scalar(&self, at: At) -> Result<Type, Failure> {
        let parts = self.entries.parts(at);
        let name = text(self.entries.name(&parts)?);
        let big_endian =
            match parts.number(dw::DW_AT_endianity).map(|code| gimli::DwEnd(code as u8)) {
                Some(dw::DW_END_big) => true,
                Some(dw::DW_END_little) => false,
                _ => self.entries.decoder.bytes.endian().is_big_endian(),
            };
        let encoding = encoding(&parts).unwrap_or(Encoding::Unsigned);
        let (size, class) = match (self.entries.tag(at), byte_size(&parts)) {
            (dw::DW_TAG_base_type, Some(size)) => {
                (size, class_of(&name, size, encoding, self.language))
            }
            (dw::DW_TAG_unspecified_type, size) if name.ends_with("(nullptr)") => {
                (size.unwrap_or(self.pointer_size), Scalar::Pointer)
            }
            (dw::DW_TAG_unspecified_type, _) if &*name == "void" => return Ok(Type::Void),
            _ => return Ok(Type::Unknown),
        };
        Ok(Type::Scalar { name, size, encoding, class, big_endian })
    }

    pub(super) fn enumeration(&mut self, at: At) -> Result<Type, Failure> {
        let (entries, parts) = (self.entries, self.entries.parts(at));
        let underlying = entries.peel(entries.type_of(&parts)).map(|at| entries.parts(at));
        let size = byte_size(&parts);
        let representation = size.zip(encoding(&parts).or_else(|| encoding(&underlying?)));
        let mut values = Vec::new();
        entries.each_child(at, |enumerator| {
            let parts = entries.decoder.parts(&enumerator);
            // A constant without a value is left out: any number in its place would be made up.
            let Some(value) = parts.get(dw::DW_AT_const_value).and_then(integer) else {
                return Ok(());
            };
            let value = representation.map_or(value, |(size, sign)| as_stored(value, size, sign));
            values.push((text(entries.name(&parts)?), value));
            Ok(())
        })?;
        Ok(Type::Enum(Box::new(Enum {
            name: self.name(at)?,
            size,
            underlying: Some(self.type_of(&parts, View::Whole)?).filter(|&ty| ty != TypeId::VOID),
            scoped: parts.has(dw::DW_AT_enum_class),
            values,
            place: self.place(entries.entry(at))?,
        })))
    }
}

fn encoding(parts: &EntryAttributes<'_, '_>) -> Option<Encoding> {
    Some(match DwAte(parts.number(dw::DW_AT_encoding)? as u8) {
        dw::DW_ATE_signed | dw::DW_ATE_signed_char | dw::DW_ATE_signed_fixed => Encoding::Signed,
        dw::DW_ATE_boolean => Encoding::Bool,
        dw::DW_ATE_float | dw::DW_ATE_decimal_float => Encoding::Float,
        // The first vendor code is for GNU C's complex integers.
        dw::DW_ATE_complex_float | dw::DW_ATE_lo_user => Encoding::Complex,
        _ => Encoding::Unsigned,
    })
}

/// An enumerator's value as its enum's type reads it. The `data` forms have no sign, so -1 may be
/// written as 0xff in a one-byte enum, and the largest unsigned value may be written as -1.
fn as_stored(value: i128, size: Bits, encoding: Encoding) -> i128 {
    let spare @ 1..128 = 128u64.saturating_sub(size.get()) else { return value };
    match encoding {
        Encoding::Signed => (value << spare) >> spare,
        _ => (((value as u128) << spare) >> spare) as i128,
    }
}

/// Which of the types whose size depends on the target a scalar is. DWARF says so only through the
/// name, which each compiler spells in its own way: `long unsigned int` or `unsigned long`.
fn class_of(name: &str, size: Bits, encoding: Encoding, language: Option<Language>) -> Scalar {
    let count = |word: &str| name.split(' ').filter(|part| *part == word).count();
    match name {
        "usize" | "isize" | "uintptr" => Scalar::Pointer,
        "int" | "uint" if language == Some(Language::Go) => Scalar::Pointer,
        "wchar_t" => Scalar::WideChar,
        // clang gives every complex type this one name.
        "complex" if size.bytes() > 16 => Scalar::LongDouble,
        "complex" if size.bytes() == 16 => Scalar::Double,
        _ if name.contains("_BitInt") => Scalar::BitInt,
        _ if name.contains("128") && encoding != Encoding::Complex => Scalar::Extended,
        _ if name.contains("_Decimal") => Scalar::Extended,
        _ if count("double") > 0 && count("long") > 0 => Scalar::LongDouble,
        _ if count("double") > 0 => Scalar::Double,
        _ if count("long") == 1 => Scalar::Long,
        _ if count("short") == 1 => Scalar::Short,
        _ if count("long") == 0 && (count("int") == 1 || name == "unsigned") => Scalar::Int,
        _ => Scalar::Fixed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_read_as_its_enum_stores_it() {
        let stored = |value, bytes, encoding| as_stored(value, Bits::from_bytes(bytes), encoding);
        assert_eq!(stored(0xff, 1, Encoding::Signed), -1);
        assert_eq!(stored(0xff, 4, Encoding::Signed), 255);
        assert_eq!(stored(-1, 8, Encoding::Unsigned), u64::MAX.into());
        assert_eq!(stored(-5, 16, Encoding::Signed), -5);
        assert_eq!(stored(7, 0, Encoding::Signed), 7);
    }

    #[test]
    fn gcc_and_clang_spell_the_same_classes() {
        let class = |name| class_of(name, Bits::new(64), Encoding::Unsigned, Some(Language::C));
        assert_eq!(["long unsigned int", "unsigned long"].map(class), [Scalar::Long; 2]);
        assert_eq!(["long long unsigned int", "unsigned long long"].map(class), [Scalar::Fixed; 2]);
        assert_eq!(["short int", "short"].map(class), [Scalar::Short; 2]);
    }
}
