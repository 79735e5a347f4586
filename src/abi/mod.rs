//! The rule engine: given a target and a list of members, where does a compiler put each one?
//!
//! C leaves layout to the implementation (C11 6.7.2.1), and each target's ABI fills the gap. Nearly
//! all follow the pattern of the System V AMD64 psABI, 3.1.2 (Data Representation), and differ only
//! in a few figures and in their bitfields. So a target is a row of data, an [`Abi`], and one
//! placement loop, [`Placer`], serves them all. With code for each target, every rule would have
//! dozens of copies to keep right.
//!
//! The engine knows nothing about debug information: it takes [`Field`]s and returns offsets. Where
//! a compiler departs from the documents, the engine follows the compiler.

mod class;
mod detect;
mod place;
mod shape;
mod targets;
#[cfg(test)]
mod tests;
mod typedefs;

pub(crate) use detect::{Compiler, Machine};
pub(crate) use place::{Field, FieldKind, Packing, Placement, Placer, RecordAttributes, lay_out};
pub(crate) use shape::{Class, ClassId, Pod, Shape, VirtualBase};
pub(crate) use typedefs::standard_typedef;

use crate::units::{Align, Bits};

/// How a target lays out bitfields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Dialect {
    /// A field may not cross a *unit*: an aligned block of the size of its declared type. A named
    /// field aligns the record as its type would.
    SystemV,
    /// Arm's rules (AAPCS32 and AAPCS64, "Bit-fields"): as System V, but unnamed and zero-width
    /// fields align the record too.
    Aapcs,
    /// Fields follow each other whatever their type. A zero-width one pads to this alignment.
    Untyped(Align),
    /// Only neighbours whose types have one size share a unit.
    Microsoft,
}

impl Dialect {
    /// Its usual name.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Dialect::SystemV => "System V",
            Dialect::Aapcs => "AAPCS",
            Dialect::Untyped(_) => "untyped",
            Dialect::Microsoft => "Microsoft",
        }
    }
}

/// The scalar types whose size depends on the target, and those that align in their own way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Scalar {
    Short,
    Int,
    Long,
    Pointer,
    Double,
    LongDouble,
    WideChar,
    BitInt,
    /// `__int128`, `__float128` and the decimal floats, which i386 does not cap at 4.
    Extended,
    /// Any other scalar. It has the same size on every target.
    Fixed,
}

/// The layout rules of one target under one compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Abi {
    /// The name that `--as` and `--abi` take.
    pub name: &'static str,
    /// The name in a report's heading.
    pub title: &'static str,
    /// The compiler. gcc and clang differ in places, such as the alignment of `_Atomic` types.
    pub(crate) compiler: Compiler,
    /// The bitfield rules.
    pub(crate) dialect: Dialect,
    /// Whether the most significant byte comes first.
    pub(crate) big_endian: bool,
    /// Whether an enum takes the smallest type that holds its values.
    pub(crate) short_enums: bool,
    /// Whether records follow Microsoft's compiler beyond their bitfields.
    pub(crate) msvc: bool,
    /// The size of a cache line in bytes, where the target has a cache.
    pub(crate) cache_line: Option<u64>,
    /// What `malloc` guarantees.
    pub(crate) malloc_align: Align,
    /// The bytes that one bus read fetches.
    pub(crate) word: u8,
    /// Whether a misaligned load of a word faults.
    pub(crate) strict_alignment: bool,
    /// A `-fpack-struct` that applies to every record.
    pub(crate) default_packing: Packing,
    /// This field and the next five are the sizes of the C types, in bytes.
    int: u8,
    long: u8,
    pointer: u8,
    double: u8,
    long_double: u8,
    wide_char: u8,
    /// A scalar aligns to its size, up to this. It is 4 on i386, even for `double`.
    scalar_cap: Align,
    /// A vector aligns to its size, up to this.
    vector_cap: Align,
    /// A further limit for `_BitInt(N)`.
    bit_int_cap: Align,
    /// The least alignment of a record that is not packed. It is 4 under Arm's old APCS.
    record_floor: Align,
    /// gcc aligns a power-of-two atomic to its size, up to this.
    gcc_atomic_cap: Align,
    /// clang rounds an atomic up to a power of two, up to this many bytes.
    clang_atomic_limit: u8,
}

impl Abi {
    /// The size of a scalar, if the target decides it.
    pub(crate) fn size_of(&self, scalar: Scalar) -> Option<Bits> {
        let bytes = match scalar {
            Scalar::Short => 2,
            Scalar::Int => self.int,
            Scalar::Long => self.long,
            Scalar::Pointer => self.pointer,
            Scalar::Double => self.double,
            Scalar::LongDouble => self.long_double,
            Scalar::WideChar => self.wide_char,
            Scalar::BitInt | Scalar::Extended | Scalar::Fixed => return None,
        };
        Some(Bits::from_bytes(bytes.into()))
    }

    /// The size of a data pointer.
    pub fn pointer_size(&self) -> Bits {
        Bits::from_bytes(self.pointer.into())
    }

    /// The alignment of a scalar as a member.
    pub(crate) fn align_of(&self, scalar: Scalar, size: Bits) -> Align {
        let natural = Align::dividing(size.bytes().max(1));
        match scalar {
            // clang for AVR aligns `short` to 2, although it aligns the 2-byte `int` to 1.
            Scalar::Short if self.name == "avr-clang" => natural,
            Scalar::Extended if self.is_i386() => natural,
            Scalar::BitInt => natural.min(self.scalar_cap).min(self.bit_int_cap),
            _ => natural.min(self.scalar_cap),
        }
    }

    /// The alignment of a vector as a member.
    pub(crate) fn align_of_vector(&self, size: Bits, of_integers: bool) -> Align {
        // Without MMX, gcc aligns an 8-byte integer vector as it does `long long`.
        if self.is_i386() && self.compiler == Compiler::Gcc && of_integers && size.bytes() == 8 {
            return self.scalar_cap;
        }
        Align::dividing(size.bytes().max(1)).min(self.vector_cap)
    }

    /// The size and alignment of `_Atomic T`, from those of `T`.
    pub(crate) fn atomic(&self, size: Bits, align: Align) -> (Bits, Align) {
        let bytes = size.bytes();
        match self.compiler {
            Compiler::Clang if (1..=self.clang_atomic_limit.into()).contains(&bytes) => {
                let align = Align::dividing(bytes.next_power_of_two());
                (align.bits(), align)
            }
            Compiler::Gcc if bytes.is_power_of_two() && bytes <= 16 => {
                (size, align.max(Align::dividing(bytes).min(self.gcc_atomic_cap)))
            }
            _ => (size, align),
        }
    }

    /// The size of an enum without a fixed type whose values need `bits` bits.
    pub(crate) fn size_of_enum(&self, bits: u8) -> Bits {
        let least = if self.short_enums { 1 } else { self.int.into() };
        Bits::from_bytes(u64::from(bits).div_ceil(8).next_power_of_two().max(least))
    }

    fn is_i386(&self) -> bool {
        self.name.starts_with("i386")
    }
}
