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
pub enum Compiler {
    Gcc,
    Clang,
    Go,
    Other,
}

impl Compiler {
    /// The compiler that wrote this `DW_AT_producer`.
    pub fn of(producer: &str) -> Compiler {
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
pub struct Machine {
    /// The target's rules, before the compiler and its flags are known.
    pub abi: Option<Abi>,
    /// Whether the user chose the rules with `--abi`. A unit's flags are then ignored.
    pub forced: bool,
}

impl Machine {
    /// The rules of the unit with this producer string. gcc records its flags there by default, and
    /// clang with `-grecord-command-line`.
    pub fn abi_for(&self, producer: &str) -> Option<Abi> {
        let compiler = Compiler::of(producer);
        let mut abi = self.abi?;
        if self.forced {
            let keeps_compiler = compiler == Compiler::Other || abi.msvc;
            return Some(if keeps_compiler { abi } else { Abi { compiler, ..abi } });
        }
        let flags = || producer.split(' ').filter(|word| word.starts_with('-'));
        let has = |flag: &str| flags().any(|word| word == flag);
        let vector_abi = has("-mvx")
            || flags().any(|flag| flag.strip_prefix("-march=z").is_some_and(is_z13_or_later));
        let variant = match (abi.name, compiler) {
            ("avr", Compiler::Clang) => Abi::named("avr-clang"),
            ("m68k", Compiler::Clang) => Abi::named("m68k-clang"),
            ("arm" | "arm-linux", Compiler::Clang) if has("-mabi=apcs-gnu") => {
                Abi::named("arm-apcs-clang")
            }
            ("i386", _) if has("-malign-double") => Abi::named("i386-align-double"),
            ("s390x", _) if vector_abi => Abi::named("s390x-z13"),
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
            let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
            let number = value.parse().ok();
            match name {
                "-mms-bitfields" => abi.dialect = Dialect::Microsoft,
                "-mno-ms-bitfields" if abi.dialect == Dialect::Microsoft => {
                    abi.dialect = Dialect::SystemV
                }
                "-fpack-struct" => {
                    abi.default_packing =
                        number.and_then(Align::new).map_or(Packing::Packed, Packing::Pack);
                }
                "-mstructure-size-boundary" => {
                    abi.record_floor = number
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
