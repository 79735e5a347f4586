//! Sizes and alignments, as types that cannot be confused or overflow.
//!
//! Every size and offset is in bits, so that bitfields need no second unit. The numbers come from
//! untrusted files, so arithmetic saturates: an absurd size stays absurd, where wrapping could make
//! it look plausible. An alignment is always a power of two (C11 6.2.8).

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use nonmax::NonMaxU64;

/// A size or an offset in bits. Arithmetic stops at zero and at [`Bits::MAX`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bits(NonMaxU64);

impl Bits {
    /// No bits.
    pub const ZERO: Bits = Bits::new(0);
    /// One byte.
    pub const BYTE: Bits = Bits::new(8);
    /// The largest size that a type may have: 2⁵⁶ bytes.
    pub const LIMIT: Bits = Bits::new(1 << 59);
    /// The largest value. `u64::MAX` is left for `None`, so that `Option<Bits>` also takes 8 bytes.
    pub const MAX: Bits = Bits(NonMaxU64::MAX);

    /// A size of `bits` bits.
    pub const fn new(bits: u64) -> Bits {
        if let Some(bits) = NonMaxU64::new(bits) { Bits(bits) } else { Bits::MAX }
    }

    /// The number of bits.
    pub const fn get(self) -> u64 {
        self.0.get()
    }

    /// A size of `bytes` bytes.
    pub const fn from_bytes(bytes: u64) -> Bits {
        Bits::new(bytes.saturating_mul(8))
    }

    /// The number of bytes, rounded down.
    pub const fn bytes(self) -> u64 {
        self.get() / 8
    }

    /// The bit within its byte, from 0 to 7.
    pub const fn bit(self) -> u64 {
        self.get() % 8
    }

    /// This size multiplied by `count`.
    pub const fn times(self, count: u64) -> Bits {
        Bits::new(self.get().saturating_mul(count))
    }

    /// Rounds up to a multiple of `align`.
    pub const fn align_up(self, align: Align) -> Bits {
        let mask = align.bits().get() - 1;
        Bits::new(self.get().saturating_add(mask) & !mask)
    }

    /// Rounds up to a whole byte.
    pub const fn byte_up(self) -> Bits {
        self.align_up(Align::BYTE)
    }

    /// How far it lies past a multiple of `align`.
    pub const fn past(self, align: Align) -> Bits {
        Bits::new(self.get() & (align.bits().get() - 1))
    }

    /// Whether it is a multiple of `align`.
    pub const fn is_aligned(self, align: Align) -> bool {
        self.past(align).get() == 0
    }
}

impl Add for Bits {
    type Output = Bits;
    fn add(self, other: Bits) -> Bits {
        Bits::new(self.get().saturating_add(other.get()))
    }
}

impl AddAssign for Bits {
    fn add_assign(&mut self, other: Bits) {
        *self = *self + other;
    }
}

impl Sub for Bits {
    type Output = Bits;
    fn sub(self, other: Bits) -> Bits {
        Bits::new(self.get().saturating_sub(other.get()))
    }
}

impl Sum for Bits {
    fn sum<I: Iterator<Item = Bits>>(sizes: I) -> Bits {
        sizes.fold(Bits::ZERO, Add::add)
    }
}

/// An alignment in bytes, stored as an exponent so that only powers of two exist.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    /// No constraint.
    pub const BYTE: Align = Align(0);
    /// The largest alignment: 4 GiB.
    pub const MAX: Align = Align(32);

    /// An alignment of `bytes`, if that is a power of two up to [`Align::MAX`].
    pub const fn new(bytes: u64) -> Option<Align> {
        if bytes.is_power_of_two() && bytes <= Align::MAX.bytes() {
            Some(Align::dividing(bytes))
        } else {
            None
        }
    }

    /// The largest alignment that divides `bytes`: 4 for 12, and [`Align::MAX`] for 0.
    pub const fn dividing(bytes: u64) -> Align {
        Align((bytes | Align::MAX.bytes()).trailing_zeros() as u8)
    }

    /// The alignment in bytes.
    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The alignment in bits.
    pub const fn bits(self) -> Bits {
        Bits::new(8 << self.0)
    }

    /// Every alignment from one byte up to this one.
    pub fn and_below(self) -> impl DoubleEndedIterator<Item = Align> {
        (0..=self.0).map(Align)
    }
}

impl fmt::Display for Align {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bytes().fmt(f)
    }
}

/// Adds up byte counts without wrapping.
pub(crate) fn total(counts: impl IntoIterator<Item = u64>) -> u64 {
    counts.into_iter().fold(0, u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_saturates_at_both_ends() {
        assert_eq!(Bits::new(u64::MAX), Bits::MAX);
        assert_eq!(Bits::MAX + Bits::BYTE, Bits::MAX);
        assert_eq!(Bits::from_bytes(1 << 61), Bits::MAX);
        assert_eq!(Bits::LIMIT.times(32), Bits::MAX);
        assert_eq!([Bits::MAX, Bits::MAX].into_iter().sum::<Bits>(), Bits::MAX);
        assert_eq!(Bits::BYTE - Bits::new(9), Bits::ZERO);
        assert_eq!(total([u64::MAX, 1]), u64::MAX);
    }

    #[test]
    fn rounding_up_keeps_multiples_and_never_wraps() {
        let four = Align::dividing(4);
        for (bits, rounded) in [(0, 0), (1, 32), (32, 32), (33, 64)] {
            assert_eq!(Bits::new(bits).align_up(four), Bits::new(rounded));
        }
        assert_eq!(Bits::new(43).past(four), Bits::new(11));
        assert!(Bits::MAX.align_up(Align::MAX) > Bits::LIMIT);
    }

    #[test]
    fn an_alignment_is_a_power_of_two_up_to_the_limit() {
        assert_eq!([0, 3, 12, 1 << 33].map(Align::new), [None; 4]);
        assert_eq!(Align::new(1 << 32), Some(Align::MAX));
        assert_eq!([1, 12, 48].map(|bytes| Align::dividing(bytes).bytes()), [1, 4, 16]);
        assert_eq!([0, 1 << 40].map(Align::dividing), [Align::MAX; 2]);
    }
}
