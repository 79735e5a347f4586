//! [`Layouts`]: the layout of every record, and the questions that other modules ask about them.
//!
//! A record's layout depends on those of the records that it holds, so the table is filled from the
//! innermost records outwards, and each level is laid out in parallel. There is one row for each
//! body, since records that share a body have the same layout.
//!
//! The methods here are the module's interface. The work behind the longer ones is done in the
//! sibling module that each calls.

use foldhash::HashMap;
use rayon::prelude::*;

use super::infer::Fit;
use super::shapes::Shaper;
use super::{
    Flat, Hit, Hole, Layout, Scenario, Slot, VariantUse, changes, flat, holes, infer, offset,
    predict, rearrange, reasons, variants,
};
use crate::abi::{Abi, Field, Placement, RecordAttributes, Shape};
use crate::model::{Language, Member, Program, RecordId, Role, Type, TypeId, UnitId};
use crate::units::{Align, Bits};

/// The layout of every record of a program.
pub struct Layouts<'p> {
    /// The program.
    pub program: &'p Program,
    /// What the layouts were predicted for. It is the default for the recorded layouts.
    pub scenario: Scenario,
    /// The rules of each unit.
    abis: Vec<Option<Abi>>,
    /// The layouts, indexed by body.
    rows: Vec<Layout<'p>>,
}

impl<'p> Layouts<'p> {
    /// The layouts as the compiler recorded them, each checked against the ABI's rules.
    pub(crate) fn recorded(program: &'p Program) -> Self {
        Layouts::build(program, Scenario::default(), infer::verify)
    }

    /// Fills the table with `lay_out`, which may look up the records that its own record holds.
    pub(super) fn build(
        program: &'p Program,
        scenario: Scenario,
        lay_out: impl Fn(&Self, RecordId) -> Layout<'p> + Sync,
    ) -> Self {
        let abis = program.units.iter().map(|unit| scenario.abi_for(unit)).collect();
        let mut layouts = Layouts { program, scenario, abis, rows: Vec::new() };
        let mut done = Vec::with_capacity(program.bodies.len());
        let firsts = program.first_users();
        for level in firsts.chunk_by(|&a, &b| program.body(a).depth == program.body(b).depth) {
            done.par_extend(level.par_iter().with_min_len(64).map(|&id| lay_out(&layouts, id)));
            // The first level is the largest, so its vector becomes the table and is not copied.
            if layouts.rows.is_empty() {
                layouts.rows = std::mem::take(&mut done);
            }
            layouts.rows.append(&mut done);
        }
        layouts
    }

    /// The rules that a record is laid out under.
    pub fn abi(&self, id: RecordId) -> Option<&Abi> {
        self.abi_of(self.program[id].unit)
    }

    fn abi_of(&self, unit: UnitId) -> Option<&Abi> {
        self.abis[unit.0 as usize].as_ref()
    }

    /// The layout of the record that a type is or is an array of.
    pub(crate) fn held(&self, ty: TypeId) -> Option<&Layout<'p>> {
        self.program.held(ty).map(|(id, _)| &self[id])
    }

    /// A [`Shaper`] for the types that `unit` uses.
    pub(crate) fn shaper(&self, unit: UnitId) -> Shaper<'_, 'p> {
        // On an unknown machine any rules will do: they are used only for sizes, which are
        // recorded, and the verdict is `unchecked`.
        let (abi, unit) =
            (self.abi_of(unit).unwrap_or_else(|| &Abi::all()[0]), &self.program[unit]);
        let origin = unit.abi.as_ref().filter(|_| self.scenario.abi.is_some());
        Shaper { layouts: self, abi, language: unit.language, origin, changed: None }
    }

    /// The size of a type that a unit uses.
    pub fn size_of(&self, ty: TypeId, unit: UnitId) -> Option<Bits> {
        self.shaper(unit).shape(ty).map(|shape| shape.size)
    }

    /// The alignment of a type that a unit uses.
    pub fn align_of(&self, ty: TypeId, unit: UnitId) -> Option<Align> {
        let is_known = self.program[unit].abi.is_some()
            && self.held(ty).is_none_or(|layout| layout.align.is_some());
        self.shaper(unit).shape(ty).filter(|_| is_known).map(|shape| shape.align)
    }

    /// How a member is named in a sentence: `count`, `the anonymous union`, `base Shape`.
    pub fn label(&self, member: &Member) -> String {
        match (&*member.name, member.role) {
            (_, Role::VtablePointer) => "the vtable pointer".into(),
            (_, Role::Tag) => "the tag".into(),
            ("", Role::Field) => {
                match self.program.held(member.ty).map(|(id, _)| self.program.body(id)) {
                    Some(body) => format!("the anonymous {}", body.keyword.as_str()),
                    None => "an unnamed member".into(),
                }
            }
            ("", _) => format!("base {}", self.program.spell(member.ty, Language::Cpp)),
            (name, _) => name.into(),
        }
    }

    /// Whether a record ends in a flexible array member (C11 6.7.2.1) or the like, directly or
    /// inside its last member. An instance may then be larger than the record.
    pub(crate) fn ends_open(&self, mut record: RecordId) -> bool {
        while let Some(last) = self.program.body(record).members.last() {
            match *self.program.peel(last.ty) {
                _ if last.unsized_tail => return true,
                Type::Array { extent, .. } => {
                    return extent.count() == Some(0)
                        && self.program.language(record) != Language::Go;
                }
                Type::Record(inner) if self.program.body(inner).overlays() => {
                    let open = |member: &Member| {
                        self.program.elements(member.ty).1 == 0
                            || self
                                .program
                                .held(member.ty)
                                .is_some_and(|(inner, _)| self[inner].size == Some(Bits::ZERO))
                    };
                    return self.program.body(inner).members.iter().any(open);
                }
                Type::Record(inner) => record = inner,
                _ => break,
            }
        }
        false
    }

    /// A record's attributes and members as the engine takes them, if a hypothesis explains its
    /// layout.
    pub(crate) fn declaration(&self, id: RecordId) -> Option<(RecordAttributes, Vec<Field>)> {
        let hypothesis = self[id].assessment.hypothesis.as_ref()?;
        Some((hypothesis.attributes, self.shaper(self.program[id].unit).fields(id, hypothesis)?))
    }

    /// Where the rules would put a record's members if nothing were assumed.
    pub(crate) fn recomputed(&self, id: RecordId) -> Option<Placement> {
        infer::recomputed(self, id)
    }

    /// Every hypothesis that gives a record's recorded layout.
    pub(crate) fn fits(&self, id: RecordId) -> &[Fit] {
        infer::fits(self, id)
    }

    /// The shapes that a record may have beside the reported one. Many records that look natural
    /// are really packed.
    pub(crate) fn other_shapes(&self, id: RecordId) -> Vec<Shape> {
        infer::other_shapes(self, id)
    }

    /// The largest alignment that a record may have, if hypotheses with different alignments fit.
    pub(crate) fn uncertain_alignment(&self, id: RecordId) -> Option<Align> {
        let align = self[id].align?;
        self.other_shapes(id)
            .iter()
            .map(|shape| shape.align)
            .filter(|&other| other != align)
            .max()
            .map(|other| other.max(align))
    }

    /// Lays a record out with its members in `order`, and with new shapes for the records in
    /// `changed`. The offsets are in order of declaration, whatever `order` is.
    pub(crate) fn laid_out_again(
        &self,
        id: RecordId,
        order: Option<&[usize]>,
        changed: Option<&HashMap<RecordId, Shape>>,
    ) -> Option<Placement> {
        rearrange::laid_out_again(self, id, order, changed)
    }

    /// The layout that a record would have with its members in `order`. The slots are in that
    /// order.
    pub(crate) fn in_order(&self, id: RecordId, order: &[usize]) -> Option<Layout<'p>> {
        rearrange::in_order(self, id, order)
    }

    /// The bytes of padding within what a member covers.
    pub(crate) fn padding_inside(&self, slot: &Slot<'_>) -> u64 {
        match self.program.held(slot.member.ty) {
            // An empty member that shares its byte with another wastes nothing, and one that does
            // not is no hole.
            Some((inner, _)) if slot.covers == Bits::ZERO || self[inner].hollow => 0,
            Some((inner, _)) if Some(slot.covers) < slot.size => self[inner].padding.within_data,
            Some((inner, count)) => self[inner].padding.total().saturating_mul(count),
            None => 0,
        }
    }

    /// The bytes of padding in an object of a type.
    pub(crate) fn padding_of(&self, ty: TypeId) -> u64 {
        self.program
            .held(ty)
            .map_or(0, |(id, count)| self[id].padding.total().saturating_mul(count))
    }

    /// How much of a Rust enum each of its variants uses.
    pub(crate) fn variants(&self, id: RecordId) -> Vec<VariantUse> {
        variants::usage(self, id)
    }

    /// The index of a variant that is much larger than all the others, and the payload of the next
    /// largest.
    pub(crate) fn dominant_variant(&self, id: RecordId) -> Option<(usize, u64)> {
        variants::dominant(self, id)
    }

    /// The number of byte holes and of bit holes in a record, as pahole counts them.
    pub(crate) fn count_holes(&self, id: RecordId) -> (usize, usize) {
        holes::count(self, id)
    }

    /// The holes of `layout`, which is record `id` as it is or reordered, each with why it is
    /// there.
    pub(crate) fn explained_holes(&self, id: RecordId, layout: &Layout<'_>) -> Vec<(Hole, String)> {
        reasons::explained_holes(self, id, layout)
    }

    /// A record's members, with those of its unnamed inner records listed in place.
    pub(crate) fn flattened(&self, id: RecordId) -> Vec<Flat<'p>> {
        flat::flattened(self, id)
    }

    /// Everything at a byte of a record. Past its end there is nothing, unless it ends in a
    /// flexible array.
    pub(crate) fn at(&self, id: RecordId, byte: u64) -> Vec<Hit> {
        offset::at(self, id, byte)
    }

    /// Whether a record has the same size, offsets and widths in `other`, and so do the records
    /// inside it.
    pub(crate) fn is_same_in(&self, other: &Layouts<'_>, id: RecordId) -> bool {
        changes::is_same(self, other, id)
    }

    /// Why a record's layout differs in `other`: one line for each cause.
    pub(crate) fn causes_of_change(&self, other: &Layouts<'_>, id: RecordId) -> Vec<String> {
        changes::causes(self, other, id)
    }

    /// Lays every record out for another target or packing. A record that no hypothesis explains
    /// has no known layout there, and neither has any record that holds it.
    pub(crate) fn predicted(&self, scenario: Scenario) -> Layouts<'p> {
        predict::predicted(self, scenario)
    }
}

impl<'p> std::ops::Index<RecordId> for Layouts<'p> {
    type Output = Layout<'p>;
    fn index(&self, id: RecordId) -> &Layout<'p> {
        &self.rows[self.program[id].body.index()]
    }
}
