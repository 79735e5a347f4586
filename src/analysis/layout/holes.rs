//! The holes of a record: its unused bits, cut at byte boundaries and classified for the reports.

use super::{Layout, Layouts, Slot};
use crate::model::RecordId;
use crate::units::Bits;

/// The kinds of hole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HoleKind {
    /// Bytes between members.
    Gap,
    /// Spare bits beside a bitfield.
    Bits,
    /// Bytes after the last member.
    Tail,
}

impl HoleKind {
    /// Its name in reports.
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            HoleKind::Gap => "gap",
            HoleKind::Bits => "bits",
            HoleKind::Tail => "tail",
        }
    }
}

/// Bits that no member covers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hole {
    /// Where it starts.
    pub offset: Bits,
    /// Its size: whole bytes, or less than one.
    pub size: Bits,
    /// Its kind.
    pub kind: HoleKind,
    /// Where the next member starts or the record ends. One run of unused bits gives up to three
    /// holes (bits, bytes, bits), which all have the same `run_end`.
    pub(super) run_end: Bits,
}

impl Layout<'_> {
    /// The holes by offset. Spare bits and whole bytes are separate holes.
    pub(crate) fn holes(&self) -> Vec<Hole> {
        let mut holes = Vec::new();
        for gap in if self.padding.unused_bits > 0 { self.gaps() } else { Vec::new() } {
            let first_byte = gap.start.byte_up().min(gap.end);
            let last_byte = Bits::from_bytes(gap.end.bytes()).max(first_byte);
            let is_last =
                Some(gap.end) == self.size && self.slots.iter().all(|slot| slot.offset < self.size);
            let bytes = if is_last { HoleKind::Tail } else { HoleKind::Gap };
            let parts = [
                (gap.start, first_byte, HoleKind::Bits),
                (first_byte, last_byte, bytes),
                (last_byte, gap.end, HoleKind::Bits),
            ];
            let parts = parts.into_iter().filter(|(start, end, _)| start < end);
            holes.extend(parts.map(|(offset, end, kind)| Hole {
                offset,
                size: end - offset,
                kind,
                run_end: gap.end,
            }));
        }
        holes
    }
}

/// Counts byte holes and bit holes as pahole does: the rest of a bitfield's unit is one bit hole,
/// however long, and tail padding is no hole.
pub(super) fn count(layouts: &Layouts<'_>, id: RecordId) -> (usize, usize) {
    let (layout, mut counts) = (&layouts[id], (0, 0));
    let unit_end = |slot: &Slot<'_>| {
        let unit = slot
            .member
            .width
            .and_then(|_| layouts.size_of(slot.member.ty, layouts.program[id].unit))?;
        Some((slot.end()?, Bits::new(slot.end()?.get().checked_next_multiple_of(unit.get())?)))
    };
    let unit_ends: foldhash::HashMap<Bits, Bits> =
        layout.slots.iter().filter_map(unit_end).collect();
    let last = layout.slots.iter().filter_map(|slot| slot.offset).max();
    for gap in layout.gaps().into_iter().filter(|gap| Some(gap.end) <= last) {
        let unit_end = unit_ends.get(&gap.start).copied().unwrap_or(gap.start);
        counts = (
            counts.0 + usize::from(unit_end + Bits::BYTE <= gap.end),
            counts.1 + usize::from(unit_end > gap.start),
        );
    }
    counts
}
