//! A layout as a person reads it: members and holes in one sequence, with the cache lines between them.

use crate::analysis::{Hole, Layout, Layouts, Slot};
use crate::model::{Language, RecordId, Role};
use crate::text::{counted, grouped, or_unknown};
use crate::units::Bits;

pub enum Row<'a> {
    /// With its index among the layout's slots.
    Member(usize, &'a Slot<'a>),
    Hole(Hole, String),
}

pub fn rows<'a>(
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
    // An empty member may lie before those declared ahead of it.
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

/// Tells when the members pass into another cache line.
pub struct CacheLines {
    size: Option<u64>,
    current: u64,
}

impl CacheLines {
    pub fn new(size: Option<u64>) -> Self {
        CacheLines { size, current: 0 }
    }

    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// The number and first byte of the line that `offset` is in, the first time that it is reached.
    pub fn enter(&mut self, offset: Option<Bits>) -> Option<(u64, u64)> {
        let size = self.size?;
        self.current = Some(offset?.bytes() / size).filter(|&line| line > self.current)?;
        Some((self.current, self.current * size))
    }
}

/// `7 bytes` or `3 bits`.
pub fn amount(size: Bits) -> String {
    if size < Bits::BYTE { counted(size.get(), "bit") } else { counted(size.bytes(), "byte") }
}

/// A size in a table: its bytes, or `?`.
pub fn size_cell(size: Option<Bits>) -> String {
    or_unknown(size, |size| grouped(size.bytes()))
}
