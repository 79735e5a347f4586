//! Choosing a unit's rules from the file's header and the unit's `DW_AT_producer`.
//!
//! The header names only the machine. The compiler and flags such as `-fpack-struct` change the
//! rules too, and one binary may link units that were built differently. So the rules are chosen
//! for each unit.

use super::{Abi, Dialect, Packing};
use crate::units::Align;

/// The compilers that lay out the same target differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub(crate) enum Compiler {
    Gcc,
    Clang,
    Go,
    Other,
}

impl Compiler {
    /// The compiler that wrote this `DW_AT_producer`.
    pub(crate) fn of(producer: &str) -> Compiler {
        match producer {
            _ if producer.starts_with("GNU ") => Compiler::Gcc,
            _ if producer.starts_with("Go ") => Compiler::Go,
            _ if producer.contains("clang") || producer.contains("LLVM") => Compiler::Clang,
            _ => Compiler::Other,
        }
    }
}

/// What a file's header says about its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Machine {
    /// The target's rules, before the compiler and its flags are known.
    pub abi: Option<Abi>,
    /// Whether the user chose the rules with `--abi`. A unit's flags are then ignored.
    pub forced: bool,
}

impl Machine {
    /// The rules of the unit with this producer string. gcc records its flags there by default, and
    /// clang with `-grecord-command-line`.
    pub(crate) fn abi_for(&self, producer: &str) -> Option<Abi> {
        let compiler = Compiler::of(producer);
        let mut abi = self.abi?;
        if self.forced {
            let keeps_compiler = compiler == Compiler::Other || abi.msvc;
            return Some(if keeps_compiler { abi } else { Abi { compiler, ..abi } });
        }
        let flags = || producer.split(' ').filter(|word| word.starts_with('-'));
        let has = |flag: &str| flags().any(|word| word == flag);
        let has_vector_abi = || {
            has("-mvx")
                || flags().any(|flag| flag.strip_prefix("-march=z").is_some_and(is_z13_or_later))
        };
        let variant = match (abi.name, compiler) {
            ("avr", Compiler::Clang) => Abi::named("avr-clang"),
            ("m68k", Compiler::Clang) => Abi::named("m68k-clang"),
            ("arm" | "arm-linux", Compiler::Clang) if has("-mabi=apcs-gnu") => {
                Abi::named("arm-apcs-clang")
            }
            ("i386", _) if has("-malign-double") => Abi::named("i386-align-double"),
            ("s390x", _) if has_vector_abi() => Abi::named("s390x-z13"),
            _ => None,
        };
        if let Some(variant) = variant {
            abi = Abi { big_endian: abi.big_endian, ..variant };
        }
        match compiler {
            Compiler::Other => {}
            Compiler::Go => {
                // Go aligns nothing beyond the size of a pointer.
                abi = Abi { compiler, scalar_cap: Align::dividing(abi.pointer.into()), ..abi }
            }
            _ => abi.compiler = compiler,
        }
        for flag in flags() {
            let number = || flag.split_once('=')?.1.parse().ok();
            let is = |name| {
                flag.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('='))
            };
            match flag {
                "-mms-bitfields" => abi.dialect = Dialect::Microsoft,
                "-mno-ms-bitfields" if abi.dialect == Dialect::Microsoft => {
                    abi.dialect = Dialect::SystemV
                }
                _ if is("-fpack-struct") => {
                    abi.default_packing =
                        number().and_then(Align::new).map_or(Packing::Packed, Packing::Pack);
                }
                _ if is("-mstructure-size-boundary") => {
                    abi.record_floor = number()
                        .and_then(|bits: u64| Align::new(bits / 8))
                        .unwrap_or(abi.record_floor);
                }
                "-malign-int" if abi.name == "m68k" => abi.scalar_cap = Align::dividing(4),
                _ => {}
            }
        }
        Some(abi)
    }
}

/// Whether `-march=z<model>` has the vector ABI. The older z196, z900 and z990 do not.
fn is_z13_or_later(model: &str) -> bool {
    model.parse().is_ok_and(|model: u32| (13..100).contains(&model))
}

#[cfg(test)]
mod tests {
    use super::*;

    use crate::abi::{Field, FieldKind, RecordAttributes, Scalar, Shape, lay_out};
    use crate::units::Bits;

    fn rules(target: &str, producer: &str) -> Abi {
        Machine { abi: Abi::named(target), forced: false }.abi_for(producer).unwrap()
    }

    /// `sizeof(struct { char c; T x; })` for an integer `T` of `bytes`. `x` may be a bitfield.
    fn size_after_char(abi: &Abi, bytes: u64, width: Option<u64>) -> u64 {
        let integer = |size| Field::new(Shape::new(size, abi.align_of(Scalar::Fixed, size)));
        let kind = width.map_or(FieldKind::Plain, |width| FieldKind::Bitfield {
            width: Bits::new(width),
            named: true,
        });
        let fields = [integer(Bits::BYTE), Field { kind, ..integer(Bits::from_bytes(bytes)) }];
        lay_out(abi, RecordAttributes::default(), &fields).shape.size.bytes()
    }

    #[test]
    fn producers_name_their_compiler() {
        assert_eq!(Compiler::of("GNU C17 12.2.0 -mtune=generic"), Compiler::Gcc);
        assert_eq!(Compiler::of("Debian clang version 19.1.7 (3~deb12u1)"), Compiler::Clang);
        assert_eq!(Compiler::of("Go cmd/compile go1.22; regabi"), Compiler::Go);
        assert_eq!(Compiler::of(""), Compiler::Other);
    }

    /// The sizes are those that gcc 12 and clang 19 give.
    #[test]
    fn flags_and_compilers_change_the_layout() {
        for (target, producer, bytes, width, size) in [
            ("i386", "GNU C17 -m32", 8, None, 12),
            ("i386", "GNU C17 -m32 -malign-double", 8, None, 16),
            ("x86_64", "GNU C17 -fpack-struct", 8, None, 9),
            ("x86_64", "GNU C17 -fpack-struct=2", 8, None, 10),
            ("x86_64", "GNU C17", 4, Some(4), 4),
            ("x86_64", "GNU C17 -mms-bitfields", 4, Some(4), 8),
            ("x86_64", "GNU C17 -mms-bitfields -mno-ms-bitfields", 4, Some(4), 4),
            ("arm", "GNU C17 -mstructure-size-boundary=32", 1, None, 4),
            ("arm", "clang -mabi=apcs-gnu", 8, None, 12),
            ("m68k", "GNU C17", 4, None, 6),
            ("m68k", "clang", 4, None, 8),
        ] {
            let abi = rules(target, producer);
            assert_eq!(size_after_char(&abi, bytes, width), size, "{target}: {producer}");
        }
    }

    #[test]
    fn the_vector_abi_starts_with_z13() {
        let name = |flag: &str| rules("s390x", &format!("GNU C17 {flag}")).name;
        assert_eq!(["-march=z13", "-march=z16", "-mvx"].map(name), ["s390x-z13"; 3]);
        assert_eq!(["-march=z10", "-march=z196", "-march=zEC12"].map(name), ["s390x"; 3]);
    }

    #[test]
    fn a_variant_keeps_the_byte_order() {
        assert!(rules("armeb-none-eabi", "clang -mabi=apcs-gnu").big_endian);
    }

    #[test]
    fn forced_rules_take_the_compiler_and_ignore_its_flags() {
        let forced = Machine { abi: Abi::named("x86_64"), forced: true };
        let abi = forced.abi_for("clang -fpack-struct").unwrap();
        assert_eq!((abi.compiler, abi.default_packing), (Compiler::Clang, Packing::None));
    }
}
