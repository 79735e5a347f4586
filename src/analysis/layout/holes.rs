//! Each hole of a record, and why it is there.

use std::cmp::Reverse;

use crate::abi::{Dialect, Field, FieldKind, Placer};
use crate::analysis::{Layout, Layouts, Slot, Verdict};
use crate::model::{RecordId, Role};
use crate::units::{Align, Bits};

/// The kinds of hole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HoleKind {
    /// Bytes between members.
    Gap,
    /// Spare bits beside a bitfield.
    Bits,
    /// Bytes after the last member.
    Tail,
}

impl HoleKind {
    /// Its name in reports.
    pub fn as_str(self) -> &'static str {
        match self {
            HoleKind::Gap => "gap",
            HoleKind::Bits => "bits",
            HoleKind::Tail => "tail",
        }
    }
}

/// Bits that no member covers.
#[derive(Clone, Copy, Debug)]
pub struct Hole {
    /// Where it starts.
    pub offset: Bits,
    /// Its size: whole bytes, or less than one.
    pub size: Bits,
    /// Its kind.
    pub kind: HoleKind,
    /// The end of the run of unused bits that it is part of.
    run_end: Bits,
}

/// A variant of a Rust enum.
#[derive(Clone, Copy, Debug)]
pub struct VariantUse {
    /// The bytes of its fields.
    pub payload: u64,
    /// The bytes of the enum that neither they nor the tag touch.
    pub unused: u64,
}

/// A variant dwarfs the others when it has this many times the payload of the next, and this many bytes more.
const DWARFS: (u64, u64) = (3, 64);

impl Layout<'_> {
    /// Its holes in order. Spare bits and whole bytes are apart.
    pub fn holes(&self) -> Vec<Hole> {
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

impl Layouts<'_> {
    /// The gaps between a record's members and the holes in its bitfields' units, as pahole counts them.
    pub fn count_holes(&self, id: RecordId) -> (usize, usize) {
        let (layout, mut counts) = (&self[id], (0, 0));
        let unit_end = |slot: &Slot<'_>| {
            let unit = slot
                .member
                .width
                .and_then(|_| self.size_of(slot.member.ty, self.program[id].unit))?;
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

    /// The holes of a record, as it is or reordered, each with why it is there.
    pub fn explained_holes(&self, id: RecordId, layout: &Layout<'_>) -> Vec<(Hole, String)> {
        let holes = layout.holes();
        if holes.is_empty() {
            return Vec::new();
        }
        let (abi, declaration) = (self.abi(id), self.declaration(id));
        let rules = abi
            .as_ref()
            .zip(declaration.as_ref())
            .map(|(abi, (attributes, fields))| (Placer::new(abi, *attributes), fields));
        let mut starts: Vec<(Bits, usize)> = layout
            .slots
            .iter()
            .enumerate()
            .filter(|(_, slot)| slot.covers > Bits::ZERO || slot.member.role == Role::Field)
            .filter_map(|(index, slot)| Some((slot.offset?, index)))
            .collect();
        starts.sort_unstable();
        let why = |hole: &Hole| {
            // Of the members that start where the hole ends, the most aligned one is its cause.
            let there = starts[starts.partition_point(|&(start, _)| start < hole.run_end)..]
                .iter()
                .take_while(|&&(start, _)| start == hole.run_end);
            let alignment = |slot: &&Slot<'_>| {
                rules
                    .as_ref()
                    .zip(self.program.body(id).index_of(slot.member))
                    .map(|((placer, fields), index)| placer.alignment(&fields[index]))
            };
            let next = there
                .map(|&(_, index)| &layout.slots[index])
                .min_by_key(|slot| (Reverse(alignment(slot)), slot.covers == Bits::ZERO));
            match (&rules, next.map(|slot| (slot, self.program.body(id).index_of(slot.member)))) {
                _ if layout.hollow || layout.slots.is_empty() && rules.is_some() => {
                    "an empty type still takes room".to_owned()
                }
                (Some((placer, fields)), Some((slot, Some(index)))) => {
                    self.why_before(placer, &fields[index], slot, hole)
                }
                _ if hole.kind == HoleKind::Bits
                    && layout.assessment.verdict != Verdict::Unexplained =>
                {
                    "the rest of a bitfield's byte".to_owned()
                }
                (Some((placer, fields)), None) => self.why_tail(id, placer, fields, hole),
                _ => self.why_unruled(id, next, hole),
            }
        };
        holes.into_iter().map(|hole| (hole, why(&hole))).collect()
    }

    fn why_before(
        &self,
        placer: &Placer<'_>,
        field: &Field,
        slot: &Slot<'_>,
        hole: &Hole,
    ) -> String {
        let (name, unit, align) =
            (self.label(slot.member), field.shape.size.bytes(), placer.alignment(field));
        match field.kind {
            FieldKind::Bitfield { .. } if placer.dialect() == Dialect::Microsoft => {
                format!("{name} starts a new {unit}-byte unit")
            }
            FieldKind::Bitfield { .. } if field.aligned.is_none() => {
                format!("{name} would cross the end of a {unit}-byte unit")
            }
            _ if hole.kind == HoleKind::Bits => format!("{name} starts on a byte"),
            _ if hole.offset.align_up(align) >= hole.run_end => {
                format!("{name} needs {align}-byte alignment")
            }
            _ if placer.dialect() == Dialect::Microsoft && field.shape.class.is_none() => {
                "the rest of a bitfield's unit".to_owned()
            }
            _ => format!(
                "{name} may not share an address with an empty object, or follows one that is aligned"
            ),
        }
    }

    fn why_tail(&self, id: RecordId, placer: &Placer<'_>, fields: &[Field], hole: &Hole) -> String {
        let layout = &self[id];
        let align = layout.align.unwrap_or_default();
        let cause = fields.iter().position(|field| placer.alignment(field) == align);
        match cause.map(|index| self.label(layout.slots[index].member)) {
            _ if hole.offset.align_up(align) < hole.run_end
                && fields.last().is_some_and(|last| last.extent() == Bits::ZERO) =>
            {
                "a last member of no size must lie inside the object".to_owned()
            }
            _ if hole.offset.align_up(align) < hole.run_end => {
                "the rest of a bitfield's unit".to_owned()
            }
            Some(name) => format!("{name} makes the size a multiple of {align}"),
            None => format!("its alignment makes the size a multiple of {align}"),
        }
    }

    /// Without a declaration that explains the record, only the alignments that are known can be named.
    fn why_unruled(&self, id: RecordId, next: Option<&Slot<'_>>, hole: &Hole) -> String {
        let align = match next {
            Some(slot) => {
                slot.member.align.or_else(|| self.align_of(slot.member.ty, self.program[id].unit))
            }
            None => self[id].align,
        };
        let accounts_for_it = |align: &Align| {
            hole.kind != HoleKind::Bits && hole.offset.align_up(*align) == hole.run_end
        };
        match (align.filter(accounts_for_it), next) {
            (Some(align), Some(slot)) => {
                format!("{} needs {align}-byte alignment", self.label(slot.member))
            }
            (Some(align), None) => format!("its alignment makes the size a multiple of {align}"),
            _ if self[id].assessment.verdict == Verdict::Unexplained => {
                "unexplained: perhaps an unnamed bitfield".to_owned()
            }
            _ => "the reason is not recorded".to_owned(),
        }
    }

    /// How much of a Rust enum each of its variants uses.
    pub fn variants(&self, id: RecordId) -> Vec<VariantUse> {
        let layout = &self[id];
        let shared: Vec<_> =
            layout.slots.iter().filter(|slot| slot.member.variant.is_none()).collect();
        let mut uses =
            vec![
                VariantUse { payload: 0, unused: layout.size.unwrap_or_default().bytes() };
                self.program.body(id).variants.len()
            ];
        let mut tag_is_data = vec![false; uses.len()];
        for slot in &layout.slots {
            let Some(variant) = slot.member.variant else { continue };
            uses[variant as usize].payload += slot.covers.bytes();
            tag_is_data[variant as usize] |= shared.iter().any(|tag| {
                tag.member.role == Role::Tag && slot.offset <= tag.offset && tag.end() <= slot.end()
            });
        }
        let tag: Bits = shared.iter().map(|slot| slot.covers).sum();
        for (usage, tag_is_data) in uses.iter_mut().zip(tag_is_data) {
            usage.unused = usage
                .unused
                .saturating_sub(usage.payload + if tag_is_data { 0 } else { tag.bytes() });
        }
        uses
    }

    /// The variant that makes an enum much larger than its others need, and the payload of the next largest.
    pub fn dominant_variant(&self, id: RecordId) -> Option<(usize, u64)> {
        let mut payloads: Vec<(u64, usize)> = self
            .variants(id)
            .iter()
            .enumerate()
            .map(|(index, usage)| (usage.payload, index))
            .collect();
        payloads.sort_unstable();
        let [.., (next, _), (largest, index)] = payloads[..] else { return None };
        (next > 0 || payloads.len() > 2)
            .then_some((index, next))
            .filter(|_| largest >= next.saturating_mul(DWARFS.0) && largest - next >= DWARFS.1)
    }
}
