//! A layout as a person reads it: members and holes in one sequence, with the cache lines between them.

use crate::analysis::{Hole, Layout, Layouts, Slot};
use crate::model::{Language, RecordId, Role};
use crate::units::Bits;

pub enum Row<'a> {
    /// With its index among the layout's slots.
    Member(usize, &'a Slot<'a>),
    Hole(Hole, String),
}

pub fn rows<'a>(layouts: &Layouts<'_>, id: RecordId, layout: &'a Layout<'a>) -> Vec<Row<'a>> {
    let record = &layouts.program[id];
    let keeps_order = layouts.program[record.unit].language != Language::Rust;
    let mut reached = Bits::ZERO;
    let mut keyed = Vec::with_capacity(layout.slots.len());
    for (index, slot) in layout.slots.iter().enumerate() {
        let mut place = slot.offset.unwrap_or(Bits(u64::MAX));
        // An empty member may lie before those declared ahead of it.
        if keeps_order && slot.member.role == Role::Field {
            reached = reached.max(place);
            place = reached;
        }
        keyed.push(((slot.member.variant, place, false), Row::Member(index, slot)));
    }
    let holes = if record.variants.is_empty() { layouts.explained_holes(id, layout) } else { Vec::new() };
    keyed.extend(holes.into_iter().map(|(hole, why)| ((None, hole.offset, true), Row::Hole(hole, why))));
    keyed.sort_by_key(|&(key, _)| key);
    keyed.into_iter().map(|(_, row)| row).collect()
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
    if size < Bits::BYTE { crate::text::counted(size.0, "bit") } else { crate::text::counted(size.bytes(), "byte") }
}
