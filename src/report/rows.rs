//! A layout as a person reads it: members and holes in one sequence, with the cache lines between
//! them. The member table and the C declaration are both written from these rows.

use crate::analysis::{Hole, Layout, Layouts, Slot};
use crate::model::{Language, RecordId, Role};
use crate::text::{counted, grouped, or_unknown};
use crate::units::Bits;

/// One line of a layout.
pub(crate) enum Row<'a> {
    /// A member, with its index among the layout's slots.
    Member(usize, &'a Slot<'a>),
    /// A hole, with the reason that it is there.
    Hole(Hole, String),
}

/// A layout's members and holes, by offset. A Rust enum's members are grouped by variant, and it
/// gets no holes, since each variant leaves different bytes unused.
pub(crate) fn rows<'a>(
    layouts: &Layouts<'_>,
    id: RecordId,
    layout: &'a Layout<'a>,
) -> impl Iterator<Item = Row<'a>> + use<'a> {
    let body = layouts.program.body(id);
    let keeps_order = layouts.program.language(id) != Language::Rust;
    let mut members: Vec<_> = layout
        .slots
        .iter()
        .enumerate()
        .map(|(index, slot)| (slot.offset.unwrap_or(Bits::MAX), index, slot))
        .collect();
    // An empty member may lie at a lower offset than members declared before it. Sort each field by
    // the highest offset so far, so that it keeps its place in the declaration. Rust is exempt,
    // since rustc chooses the order itself.
    let mut reached = Bits::ZERO;
    for (place, ..) in
        members.iter_mut().filter(|(.., slot)| keeps_order && slot.member.role == Role::Field)
    {
        reached = reached.max(*place);
        *place = reached;
    }
    members.sort_by_key(|&(place, _, slot)| (slot.member.variant, place));
    let holes =
        if body.variants.is_empty() { layouts.explained_holes(id, layout) } else { Vec::new() };
    let (mut members, mut holes) = (members.into_iter().peekable(), holes.into_iter().peekable());
    std::iter::from_fn(move || {
        let member = members
            .next_if(|&(place, ..)| holes.peek().is_none_or(|(hole, _)| place <= hole.offset));
        member
            .map(|(_, index, slot)| Row::Member(index, slot))
            .or_else(|| holes.next().map(|(hole, why)| Row::Hole(hole, why)))
    })
}

/// Follows the members down a layout, and tells when they pass into another cache line.
pub(crate) struct CacheLines {
    size: Option<u64>,
    current: u64,
}

impl CacheLines {
    /// `size` is that of a cache line in bytes, or `None` on a target without a cache.
    pub(crate) fn new(size: Option<u64>) -> Self {
        CacheLines { size, current: 0 }
    }

    pub(crate) fn size(&self) -> Option<u64> {
        self.size
    }

    /// The number and first byte of the cache line that `offset` is in, if that line is beyond all
    /// that were seen so far. Line 0 is never reported.
    pub(crate) fn enter(&mut self, offset: Option<Bits>) -> Option<(u64, u64)> {
        let size = self.size?;
        self.current = Some(offset?.bytes() / size).filter(|&line| line > self.current)?;
        Some((self.current, self.current * size))
    }
}

/// `7 bytes` or `3 bits`.
pub(crate) fn amount(size: Bits) -> String {
    if size < Bits::BYTE { counted(size.get(), "bit") } else { counted(size.bytes(), "byte") }
}

/// A size in a table: its bytes, or `?`.
pub(crate) fn size_cell(size: Option<Bits>) -> String {
    or_unknown(size, |size| grouped(size.bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cache_line_after_the_first_is_announced_once() {
        let mut lines = CacheLines::new(Some(64));
        let entered = [0, 63, 64, 72, 8, 200].map(|byte| lines.enter(Some(Bits::from_bytes(byte))));
        assert_eq!(entered, [None, None, Some((1, 64)), None, None, Some((3, 192))]);
    }
}
