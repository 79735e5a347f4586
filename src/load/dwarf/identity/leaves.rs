//! Hashing a run of members, parameters or bounds straight from a unit's bytes.
//!
//! These *leaves* are most of a C program's entries, so this is the hottest loop of the
//! fingerprint. It makes no call and follows no reference, which keeps its values in registers. The
//! references are noted for a second loop to follow.

use super::digest::short_name;
use crate::load::dwarf::decode::{Decoder, Window, mix};

/// The hashes of an entry's children. They are kept apart so that each can be made in its own loop.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Children {
    numbers: u64,
    names_and_types: u64,
    pub places: u64,
}

impl Children {
    #[inline(always)]
    pub(crate) fn add_numbers(&mut self, numbers: u64, place: u64) {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        self.numbers = self.numbers.wrapping_add(numbers).wrapping_mul(ODD);
        self.places = self.places.wrapping_add(place).wrapping_mul(ODD);
    }

    #[inline(always)]
    pub(crate) fn add_name_and_type(&mut self, name: u64, ty: u64) {
        self.names_and_types = mix(self.names_and_types.wrapping_add(name), ty);
    }

    /// A hash of all but the places.
    pub(crate) fn content(self) -> u64 {
        mix(self.numbers, self.names_and_types)
    }
}

/// What is left to do for a leaf.
#[derive(Clone, Copy, Default)]
pub(crate) struct Leaf {
    /// Its [`short_name`].
    pub name: u64,
    /// The offset of its type, or 0.
    pub ty: u32,
}

/// The most leaves that one call of [`read`] takes.
pub(crate) const RUN: usize = 32;

/// Reads the leaves from `offset` on, and moves that to the first entry that it does not take.
/// Their numbers are added to `all`, and the rest goes in `leaves`. Returns how many there are.
///
/// It takes those that are declared in `file` or nowhere, and whose inline name is short. Without
/// `NAMED`, it takes only those that have no name at all, and is the faster for it.
#[inline(never)]
pub(crate) fn read<const NAMED: bool>(
    decoder: &Decoder<'_, '_>,
    offset: &mut usize,
    file: u32,
    all: &mut Children,
    leaves: &mut [Leaf; RUN],
) -> usize {
    let (bytes, plans) = (decoder.bytes.slice(), &decoder.plans.table.leaves[..]);
    let (mut at, mut sums, mut count) = (*offset, *all, 0);
    while count < RUN
        && let Some([code, rest @ ..]) =
            bytes.get(at..).and_then(<[u8]>::first_chunk::<{ 8 + size_of::<Window>() }>)
        && let Some(Some(plan)) = plans.get(usize::from(*code).wrapping_sub(1))
    {
        // gcc writes a name of up to three letters inline, as one member in eight has. A branch on
        // that would often be mispredicted.
        let word = u32::from_le_bytes([rest[0], rest[1], rest[2], rest[3]]);
        // The lowest bit that is set here is the top bit of the first null.
        let nulls = word.wrapping_sub(0x0101_0101) & !word & 0x8080_8080;
        let name_mask = if NAMED { plan.name_mask } else { 0 };
        let name_length = ((nulls.trailing_zeros() / 8 + 1) & name_mask) as usize;
        let letters = word & name_mask & (nulls ^ nulls.wrapping_sub(1));
        let Some(window) = rest[name_length..].first_chunk().filter(|_| name_length <= 4) else {
            break;
        };
        if NAMED && ![file, 0].contains(&plan.parts.file(window)) {
            break;
        }
        let raw = plan.parts.read(window);
        if NAMED {
            leaves[count] = Leaf { name: short_name(letters, raw.string), ty: raw.ty };
            sums.add_numbers(raw.numbers, raw.position);
        } else {
            if plan.name_mask | raw.string != 0 {
                break;
            }
            leaves[count] = Leaf { name: 0, ty: raw.ty };
            sums.add_numbers(raw.numbers, 0);
        }
        (at, count) = (at + name_length + plan.size as usize, count + 1);
    }
    (*offset, all.numbers, all.places) = (at, sums.numbers, sums.places);
    count
}
