//! Why each hole is there, as a phrase for the report: "i needs 4-byte alignment".
//!
//! A hole is blamed on the member that follows it, and tail padding on the member that gives the
//! record its alignment. The alignments come from the engine under the record's hypothesis, so
//! packing and attributes are taken into account.

use std::cmp::Reverse;

use super::{Hole, HoleKind, Layout, Layouts, Slot, Verdict};
use crate::abi::{Dialect, Field, FieldKind, Placer};
use crate::model::{RecordId, Role};
use crate::units::{Align, Bits};

/// The holes of `layout`, each with its reason. `layout` is record `id` as it is, or reordered.
pub(super) fn explained_holes(
    layouts: &Layouts<'_>,
    id: RecordId,
    layout: &Layout<'_>,
) -> Vec<(Hole, String)> {
    let holes = layout.holes();
    if holes.is_empty() {
        return Vec::new();
    }
    let reasons = Reasons::new(layouts, id, layout);
    holes.into_iter().map(|hole| (hole, reasons.of(&hole))).collect()
}

/// What is needed to explain the holes of one layout.
struct Reasons<'a> {
    layouts: &'a Layouts<'a>,
    id: RecordId,
    layout: &'a Layout<'a>,
    /// If a hypothesis explains the record: a placer to ask for alignments, and the members.
    rules: Option<(Placer<'a>, Vec<Field>)>,
    /// The offset and index of each slot that can end a hole, by offset.
    starts: Vec<(Bits, usize)>,
}

impl<'a> Reasons<'a> {
    fn new(layouts: &'a Layouts<'a>, id: RecordId, layout: &'a Layout<'a>) -> Self {
        let rules = layouts
            .abi(id)
            .zip(layouts.declaration(id))
            .map(|(abi, (attributes, fields))| (Placer::new(abi, attributes), fields));
        let mut starts: Vec<(Bits, usize)> = layout
            .slots
            .iter()
            .enumerate()
            .filter(|(_, slot)| slot.covers > Bits::ZERO || slot.member.role == Role::Field)
            .filter_map(|(index, slot)| Some((slot.offset?, index)))
            .collect();
        starts.sort_unstable();
        Reasons { layouts, id, layout, rules, starts }
    }

    /// The reason for one hole.
    fn of(&self, hole: &Hole) -> String {
        let layout = self.layout;
        let next = self.member_after(hole);
        match (&self.rules, next, next.and_then(|slot| self.field(slot))) {
            _ if layout.hollow || layout.slots.is_empty() && self.rules.is_some() => {
                "an empty type still takes room".to_owned()
            }
            (Some((placer, _)), Some(slot), Some(field)) => {
                self.before_member(placer, field, slot, hole)
            }
            _ if hole.kind == HoleKind::Bits
                && layout.assessment.verdict != Verdict::Unexplained =>
            {
                "the rest of a bitfield's byte".to_owned()
            }
            (Some((placer, fields)), None, _) => self.at_tail(placer, fields, hole),
            _ => self.without_rules(next, hole),
        }
    }

    /// A member as the engine takes it. `None` for an indirect virtual base, too.
    fn field(&self, slot: &Slot<'_>) -> Option<&Field> {
        let (_, fields) = self.rules.as_ref()?;
        Some(&fields[self.layouts.program.body(self.id).index_of(slot.member)?])
    }

    /// The member that starts where a hole ends. Of several, the most aligned one is the cause.
    fn member_after(&self, hole: &Hole) -> Option<&'a Slot<'a>> {
        let first = self.starts.partition_point(|&(start, _)| start < hole.run_end);
        let alignment = |slot| Some(self.rules.as_ref()?.0.alignment(self.field(slot)?));
        self.starts[first..]
            .iter()
            .take_while(|&&(start, _)| start == hole.run_end)
            .map(|&(_, index)| &self.layout.slots[index])
            .min_by_key(|&slot| (Reverse(alignment(slot)), slot.covers == Bits::ZERO))
    }

    /// The reason for a hole that ends where `slot` starts.
    fn before_member(
        &self,
        placer: &Placer<'_>,
        field: &Field,
        slot: &Slot<'_>,
        hole: &Hole,
    ) -> String {
        let (name, unit, align) =
            (self.layouts.label(slot.member), field.shape.size.bytes(), placer.alignment(field));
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
                "{name} may not share an address with an empty object, \
                 or follows one that is aligned"
            ),
        }
    }

    /// The reason for a hole that no member follows.
    fn at_tail(&self, placer: &Placer<'_>, fields: &[Field], hole: &Hole) -> String {
        let layout = &self.layouts[self.id];
        let align = layout.align.unwrap_or_default();
        let cause = fields.iter().position(|field| placer.alignment(field) == align);
        match cause.map(|index| self.layouts.label(layout.slots[index].member)) {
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

    /// The reason when no hypothesis explains the record: an alignment, if a known one accounts for
    /// the whole hole.
    fn without_rules(&self, next: Option<&Slot<'_>>, hole: &Hole) -> String {
        let align = match next {
            Some(slot) => slot.member.align.or_else(|| {
                self.layouts.align_of(slot.member.ty, self.layouts.program[self.id].unit)
            }),
            None => self.layouts[self.id].align,
        };
        let accounts_for_it = |align: &Align| {
            hole.kind != HoleKind::Bits && hole.offset.align_up(*align) == hole.run_end
        };
        match (align.filter(accounts_for_it), next) {
            (Some(align), Some(slot)) => {
                format!("{} needs {align}-byte alignment", self.layouts.label(slot.member))
            }
            (Some(align), None) => format!("its alignment makes the size a multiple of {align}"),
            _ if self.layouts[self.id].assessment.verdict == Verdict::Unexplained => {
                "unexplained: perhaps an unnamed bitfield".to_owned()
            }
            _ => "the reason is not recorded".to_owned(),
        }
    }
}
