//! How much of a record is padding.
//!
//! The obvious way is to subtract the members' sizes from the record's. That fails whenever members
//! overlap: in unions and Rust enums, with empty bases, and where a derived class reuses a base's
//! tail. So each member is given the range of bits that it *covers*, and padding is whatever no
//! range covers. That one definition serves every kind of record.

use std::ops::Range;

use super::{Layout, Layouts, Slot};
use crate::model::{Body, Language, RecordId, Role, Type};
use crate::units::{Bits, total};

/// The most steps spent looking for the padding that all members of one union share. Bytes that
/// were not examined by then count as used.
const MOST_STEPS: u32 = 1 << 16;

/// The padding of a record.
#[derive(Clone, Copy, Debug, Default)]
pub struct Padding {
    /// The whole bytes that no member touches.
    pub bytes: u64,
    /// The bits that no member covers.
    pub unused_bits: u64,
    /// The bytes of padding inside its members. Where members overlay, only bytes that are padding
    /// in all of them.
    pub nested: u64,
    /// Its own and nested padding before the end of its data. This is what remains of its padding
    /// when another record reuses its tail.
    pub(super) within_data: u64,
}

impl Padding {
    /// Its own padding and that inside its members.
    pub fn total(&self) -> u64 {
        self.bytes.saturating_add(self.nested)
    }
}

/// The parts of `0..size` that lie in none of `covered`.
fn complement(mut covered: Vec<Range<Bits>>, size: Bits) -> Vec<Range<Bits>> {
    covered.sort_unstable_by_key(|range| range.start);
    covered.push(size..Bits::MAX);
    let mut reached = Bits::ZERO;
    covered.retain_mut(|range| {
        let gap = reached..range.start.min(size);
        if range.start >= range.end {
            return false;
        }
        reached = reached.max(std::mem::replace(range, gap).end);
        range.start < range.end
    });
    covered
}

/// The whole bytes in a range of bits.
fn whole_bytes(range: &Range<Bits>) -> u64 {
    range.end.bytes().saturating_sub(range.start.byte_up().bytes())
}

impl Layout<'_> {
    /// The bits that no member covers.
    pub(crate) fn gaps(&self) -> Vec<Range<Bits>> {
        let mut covered = Vec::with_capacity(self.slots.len() + 1);
        covered.extend(self.slots.iter().filter_map(|slot| Some(slot.offset?..slot.end()?)));
        // Members that could not be placed lie somewhere after the others.
        let is_open = self.open_ended || self.slots.iter().any(|slot| slot.offset.is_none());
        let end = if is_open {
            covered.iter().map(|range| range.end).max().min(self.size)
        } else {
            self.size
        };
        complement(covered, end.unwrap_or_default())
    }
}

/// Completes a layout whose slots have their offsets and sizes: works out what each member covers,
/// and from that the padding.
pub(super) fn measure<'p>(layouts: &Layouts<'p>, id: RecordId, layout: &mut Layout<'p>) {
    let body = layouts.program.body(id);
    let in_cpp = layouts.program.language(id) == Language::Cpp;
    layout.open_ended = body.hides_members();
    find_cover(layouts, body, in_cpp, layout);
    layout.hollow = in_cpp
        && !layout.open_ended
        && layout
            .slots
            .iter()
            .all(|slot| is_hollow(layouts, slot) && slot.member.role != Role::VirtualBase)
        && layout.size <= layout.align.map(|align| align.bits()).or(Some(Bits::BYTE));
    let own = layout.slots.iter().filter(|slot| slot.member.role != Role::VirtualBase);
    let as_base = layout.class().filter(|_| layout.has_virtual_bases).map(|class| class.base_size);
    layout.data_end =
        as_base.or_else(|| own.filter_map(Slot::end).max()).unwrap_or_default().byte_up();
    layout.padding = padding(layouts, body, layout);
}

/// The layout of a member's type, if that is a record and not an array of records.
fn layout_of<'a, 'p>(layouts: &'a Layouts<'p>, slot: &Slot<'_>) -> Option<&'a Layout<'p>> {
    layouts
        .held(slot.member.ty)
        .filter(|_| matches!(layouts.program.peel(slot.member.ty), Type::Record(_)))
}

/// Whether a member is a class with no data.
fn is_hollow(layouts: &Layouts<'_>, slot: &Slot<'_>) -> bool {
    layout_of(layouts, slot).is_some_and(|inner| inner.hollow)
}

/// Sets what the bases, the classes and the members of unknown size cover. Any other member covers
/// its size.
fn find_cover<'p>(layouts: &Layouts<'p>, body: &Body, in_cpp: bool, layout: &mut Layout<'p>) {
    let mut starts: Option<Vec<Bits>> = None;
    for index in 0..layout.slots.len() {
        let slot = layout.slots[index];
        let is_base = slot.member.role.is_base();
        let class = layout_of(layouts, &slot)
            .filter(|inner| is_base || inner.class().is_some() || inner.align.is_none());
        layout.has_virtual_bases |= slot.member.role == Role::VirtualBase
            || is_base && class.is_some_and(|base| base.has_virtual_bases);
        layout.open_ended |= is_base && class.is_none_or(|base| base.open_ended);
        let Some(offset) = slot.offset.filter(|_| slot.size.is_none() || class.is_some()) else {
            continue;
        };
        // The offsets of the members with data, sorted. Most records never need them.
        let starts = starts.get_or_insert_with(|| {
            let solid =
                layout.slots.iter().filter(|slot| !is_hollow(layouts, slot) && !body.overlays());
            let mut starts: Vec<_> = solid.filter_map(|slot| slot.offset).collect();
            starts.sort_unstable();
            starts
        });
        let next =
            starts.get(starts.partition_point(|&start| start <= offset)).copied().or(layout.size);
        let room = next.unwrap_or(offset) - offset;
        // `room` is the distance to the next member. If a class has less room than its size, its
        // tail padding was reused, and it covers only its data.
        layout.slots[index].covers = match (slot.size, class) {
            (_, Some(base)) if is_base && base.hollow => Bits::ZERO,
            (_, Some(base)) if is_base && base.has_virtual_bases => base.data_end.min(room),
            (Some(size), Some(inner)) if room < size && !inner.hollow && inner.open_ended => room,
            (Some(size), Some(inner)) if room < size && !inner.hollow && in_cpp => {
                inner.data_end.max(inner.class().map_or(Bits::ZERO, |class| class.data_size))
            }
            (size, _) => size.unwrap_or(room),
        };
    }
}

/// Adds up the padding, once every slot's cover is known.
fn padding(layouts: &Layouts<'_>, body: &Body, layout: &Layout<'_>) -> Padding {
    let gaps = layout.gaps();
    let bytes = total(gaps.iter().map(whole_bytes));
    let inside = |slot: &Slot<'_>| layouts.padding_inside(slot);
    let nested = match layout.size {
        Some(size) if body.overlays() => {
            shared_padding(layouts, layout, size).saturating_sub(bytes)
        }
        _ => total(layout.slots.iter().map(inside)),
    };
    let before_end =
        total(gaps.iter().map(|gap| whole_bytes(&(gap.start..gap.end.min(layout.data_end)))));
    let in_virtual_bases =
        total(layout.slots.iter().filter(|slot| slot.member.role == Role::VirtualBase).map(inside));
    let within_data = before_end.saturating_add(nested.saturating_sub(in_virtual_bases));
    Padding {
        bytes,
        unused_bits: total(gaps.iter().map(|gap| (gap.end - gap.start).get())),
        nested,
        within_data,
    }
}

/// The bytes of a union or Rust enum in which no member has data.
fn shared_padding(layouts: &Layouts<'_>, layout: &Layout<'_>, size: Bits) -> u64 {
    let mut used = Vec::new();
    find_data(layouts, layout, Bits::ZERO, size, &mut used, &mut { MOST_STEPS });
    total(complement(used, size).iter().map(whole_bytes))
}

/// Adds to `used` the ranges before `end` that hold data, for a record at offset `base`. It
/// descends into the members that have padding, for as long as `steps` lasts.
fn find_data(
    layouts: &Layouts<'_>,
    layout: &Layout<'_>,
    base: Bits,
    end: Bits,
    used: &mut Vec<Range<Bits>>,
    steps: &mut u32,
) {
    // If a member without padding starts at offset 0, every bit that it covers is used, and members
    // that end within it need no closer look.
    let is_solid = |slot: &Slot<'_>| layouts.padding_inside(slot) == 0;
    let solid = layout
        .slots
        .iter()
        .filter(|slot| slot.offset == Some(Bits::ZERO) && is_solid(slot))
        .map(|slot| slot.covers)
        .max();
    *steps = steps.saturating_sub(layout.slots.len() as u32);
    for slot in &layout.slots {
        let Some(offset) = slot.offset else { continue };
        let range = base + offset..(base + offset + slot.covers).min(end);
        let held = layouts
            .program
            .held(slot.member.ty)
            .filter(|_| !is_solid(slot) && Some(offset + slot.covers) > solid);
        let mut start = range.start;
        if let Some((inner, size)) =
            held.and_then(|(inner, _)| Some((&layouts[inner], layouts[inner].size?)))
        {
            while start < range.end && *steps > 0 {
                *steps -= 1;
                find_data(layouts, inner, start, range.end, used, steps);
                start += size;
            }
        }
        used.push(start..range.end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gaps(covered: &[(u64, u64)], size: u64) -> Vec<(u64, u64)> {
        let covered = covered.iter().map(|&(start, end)| Bits::new(start)..Bits::new(end));
        let gaps = complement(covered.collect(), Bits::new(size));
        gaps.iter().map(|gap| (gap.start.get(), gap.end.get())).collect()
    }

    #[test]
    fn gaps_lie_before_between_and_after_ranges_in_any_order() {
        assert_eq!(gaps(&[], 8), [(0, 8)]);
        assert_eq!(gaps(&[(0, 4), (4, 8)], 8), []);
        assert_eq!(gaps(&[(5, 6), (1, 3)], 8), [(0, 1), (3, 5), (6, 8)]);
    }

    #[test]
    fn overlapping_empty_and_outlying_ranges_make_no_false_gaps() {
        assert_eq!(gaps(&[(0, 6), (1, 2), (4, 7)], 8), [(7, 8)]);
        assert_eq!(gaps(&[(0, 2), (4, 4)], 8), [(2, 8)]);
        assert_eq!(gaps(&[(0, 2), (12, 16)], 8), [(2, 8)]);
        assert_eq!(gaps(&[(0, 16)], 8), []);
    }

    #[test]
    fn a_byte_that_is_partly_used_is_not_whole() {
        let whole = |start, end| whole_bytes(&(Bits::new(start)..Bits::new(end)));
        assert_eq!([whole(8, 24), whole(7, 23), whole(1, 15), whole(2, 5)], [2, 1, 0, 0]);
    }
}
