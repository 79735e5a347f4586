//! Finding the hypotheses that give a recorded layout.
//!
//! A check that can explain anything checks nothing, so a hypothesis has one attribute for the
//! whole record, or on one member, and never a free parameter for each member. Beyond that, a
//! member has only the choices that its own type allows: it may be unaligned if that type fits as
//! packed.
//!
//! Trying every combination of choices would take exponential time. Instead the members are placed
//! one at a time, and a partial hypothesis is dropped as soon as it puts one at the wrong offset.

use std::cmp::Reverse;

use super::hypothesis::{Choice, Fit, Hypothesis};
use crate::abi::{
    Compiler, Dialect, Field, FieldKind, Packing, Placer, Pod, RecordAttributes, lay_out,
};
use crate::analysis::layout::Layouts;
use crate::analysis::layout::shapes::Shaper;
use crate::model::{Body, Language, RecordId, Role, UnitId};
use crate::units::{Align, Bits};

/// The largest n of `#pragma pack(n)`.
const MOST_PACK: Align = Align::dividing(16);
/// How many partial hypotheses are followed at a time.
const MOST_PATHS: usize = 32;

/// Which choices the search may make for a member, and in what order it tries them.
#[derive(Clone, Copy, PartialEq)]
enum Freedom {
    /// Only the choices that leave the alignment of a nested record as reported.
    Own,
    /// Every choice, starting with those that assume least.
    Nested,
    /// Every choice, starting with the most aligned, which is the worst case for a new order.
    Worst,
}

/// The search for the hypotheses that fit one record.
pub(crate) struct Inference<'a, 'p> {
    pub shaper: Shaper<'a, 'p>,
    pub body: &'p Body,
    unit: UnitId,
    /// The hypothesis that assumes nothing.
    pub plain: Hypothesis,
    /// The members under `plain`.
    pub fields: Vec<Field>,
}

impl<'a, 'p> Inference<'a, 'p> {
    /// Returns `None` if a member's size is not known.
    pub(crate) fn new(layouts: &'a Layouts<'p>, id: RecordId) -> Option<Self> {
        let (body, unit) = (layouts.program.body(id), layouts.program[id].unit);
        let shaper = layouts.shaper(unit);
        let plain = shaper.plain_hypothesis(id);
        Some(Inference { fields: shaper.fields(id, &plain)?, shaper, body, unit, plain })
    }

    /// The member with this index, under `choice`.
    fn chosen(&self, index: usize, choice: &Choice) -> Field {
        choice.applied(&self.fields[index], &self.body.members[index], self.shaper.abi)
    }

    /// Whether `offset` agrees with a member's recorded offset. A virtual base has none to
    /// disagree.
    fn is_at(&self, index: usize, offset: Bits) -> bool {
        self.body.members[index].offset.is_none_or(|recorded| recorded == offset)
    }

    /// The first member whose recorded offset is not the one in `offsets`.
    pub(crate) fn first_difference(&self, offsets: &[Bits]) -> Option<usize> {
        (0..offsets.len()).find(|&index| !self.is_at(index, offsets[index]))
    }

    /// Lays the record out under a hypothesis, and returns the fit if that is the recorded layout.
    fn check(&self, hypothesis: Hypothesis, fields: &[Field]) -> Option<Fit> {
        let placed = lay_out(self.shaper.abi, hypothesis.attributes, fields);
        let agrees = Some(placed.shape.size) == self.body.size
            && self.body.align.is_none_or(|align| align == placed.shape.align)
            && self.first_difference(&placed.offsets).is_none();
        agrees.then_some(Fit { hypothesis, shape: placed.shape, offsets: placed.offsets })
    }

    fn check_choices(
        &self,
        attributes: RecordAttributes,
        choices: Vec<(usize, Choice)>,
    ) -> Option<Fit> {
        let mut fields = self.fields.clone();
        for (index, choice) in &choices {
            fields[*index] = self.chosen(*index, choice);
        }
        self.check(Hypothesis { attributes, choices }, &fields)
    }

    /// The likeliest hypothesis that fits. Each attempt assumes something rarer than the one
    /// before.
    pub(crate) fn best(&self) -> Option<Fit> {
        let first =
            |attributes, freedom| self.search(attributes, &self.choices(freedom), freedom).next();
        let natural = self.plain.attributes;
        let fit = self
            .check(self.plain.clone(), &self.fields)
            .or_else(|| first(natural, Freedom::Own))
            .or_else(|| {
                self.packings()
                    .chain(self.ms_struct())
                    .find_map(|attributes| first(attributes, Freedom::Own))
            })
            .or_else(|| {
                [natural]
                    .into_iter()
                    .chain(self.packings())
                    .find_map(|attributes| first(attributes, Freedom::Nested))
            })
            .or_else(|| self.with_a_packed_member().next())
            .or_else(|| self.with_an_atomic_member())?;
        Some(self.without_implied_alignment(fit))
    }

    /// Every hypothesis that fits. Among those with the same attributes, the worst case is first.
    pub(crate) fn all(&self) -> Vec<Fit> {
        let choices = self.choices(Freedom::Worst);
        let packings = [self.plain.attributes].into_iter().chain(self.packings());
        let mut fits: Vec<Fit> = packings
            .flat_map(|attributes| self.search(attributes, &choices, Freedom::Worst))
            .collect();
        if fits.iter().all(|fit| fit.hypothesis.attributes != self.plain.attributes) {
            fits.extend(self.with_a_packed_member());
        }
        if fits.is_empty() {
            fits.extend(
                self.ms_struct()
                    .into_iter()
                    .flat_map(|attributes| self.search(attributes, &choices, Freedom::Worst)),
            );
        }
        fits
    }

    /// The record's attributes with each packing in turn, the likeliest first.
    fn packings(&self) -> impl Iterator<Item = RecordAttributes> + use<> {
        let natural = self.plain.attributes;
        // clang records the alignment that a `#pragma pack` leaves.
        let hinted = self
            .body
            .align
            .filter(|&align| self.shaper.abi.compiler == Compiler::Clang && align <= MOST_PACK);
        let limits = MOST_PACK.and_below().filter(move |&limit| Some(limit) != hinted);
        let packings = hinted
            .map(Packing::Pack)
            .into_iter()
            .chain([Packing::Packed])
            .chain(limits.map(Packing::Pack));
        packings.map(move |packing| RecordAttributes { packing, ..natural })
    }

    /// The record's attributes with `ms_struct`, if that could make a difference.
    fn ms_struct(&self) -> Option<RecordAttributes> {
        let applies = self.shaper.abi.dialect != Dialect::Microsoft
            && self.body.members.iter().any(|member| member.width.is_some());
        applies.then_some(RecordAttributes { ms_struct: true, ..self.plain.attributes })
    }

    /// The fit with one packed member, if there is one. The suspect is the first member that is out
    /// of place. If none is, it is the most aligned member, whose packing would lower the record's
    /// alignment.
    fn with_a_packed_member(&self) -> impl Iterator<Item = Fit> {
        let misplaced = self.first_difference(
            &lay_out(self.shaper.abi, self.plain.attributes, &self.fields).offsets,
        );
        let most_aligned =
            (0..self.fields.len()).max_by_key(|&index| self.fields[index].shape.align);
        let suspects = misplaced
            .or(most_aligned)
            .filter(|&index| self.body.members[index].role == Role::Field);
        let packed = Choice { packed: true, ..Choice::default() };
        suspects.into_iter().filter_map(move |index| {
            self.check_choices(self.plain.attributes, vec![(index, packed.clone())])
        })
    }

    /// The fit with one `_Atomic` member, which is not recorded before DWARF 5. `_Atomic` may align
    /// a member or enlarge it, so the suspects are the first member out of place and the one
    /// before.
    fn with_an_atomic_member(&self) -> Option<Fit> {
        let program = self.shaper.layouts.program;
        let unit = &program[self.unit];
        let misplaced = self.first_difference(
            &lay_out(self.shaper.abi, self.plain.attributes, &self.fields).offsets,
        );
        let last = misplaced
            .or(self.fields.len().checked_sub(1))
            .filter(|_| !unit.records_atomics && unit.language == Language::C)?;
        let can_be = |&index: &usize| {
            self.fields[index].kind == FieldKind::Plain
                && program.elements(self.body.members[index].ty).1 == 1
        };
        let atomic = Choice { atomic: true, ..Choice::default() };
        (last.saturating_sub(1)..=last).rev().filter(can_be).find_map(|index| {
            self.check_choices(self.plain.attributes, vec![(index, atomic.clone())])
        })
    }

    /// Drops the record's `aligned(n)` from a fit that does not need it. gcc records a member's
    /// alignment on its record too, and clang records that of a `#pragma pack`, although the source
    /// has no such attribute on the record.
    fn without_implied_alignment(&self, fit: Fit) -> Fit {
        let attributes = fit.hypothesis.attributes;
        let may_be_implied = matches!(attributes.packing, Packing::Pack(_))
            || self
                .body
                .members
                .iter()
                .zip(&self.fields)
                .any(|(member, field)| member.align.or(field.shape.required).is_some());
        let bare = || {
            self.check_choices(
                RecordAttributes { aligned: None, ..attributes },
                fit.hypothesis.choices.clone(),
            )
        };
        (attributes.aligned.is_some() && may_be_implied).then(bare).flatten().unwrap_or(fit)
    }

    /// For each member, what may be assumed about it. Assuming nothing comes first.
    fn choices(&self, freedom: Freedom) -> Vec<Vec<Choice>> {
        let layouts = self.shaper.layouts;
        let of_member = |(index, field): (usize, &Field)| {
            let member = &self.body.members[index];
            let mut choices = vec![Choice::default()];
            if let Some((inner, _)) = layouts
                .program
                .held(member.ty)
                .filter(|_| field.shape.required.is_none() || field.shape.class.is_some())
            {
                let is_direct = layouts[inner]
                    .shape
                    .as_ref()
                    .is_some_and(|shape| shape.size == field.shape.size);
                for shape in layouts.other_shapes(inner) {
                    let nested_align = (shape.align != field.shape.align).then_some(shape.align);
                    let nested_class =
                        shape.class.filter(|_| is_direct).map(|class| (shape.size, class));
                    if nested_align.is_none()
                        || freedom != Freedom::Own && field.shape.required.is_none()
                    {
                        choices.push(Choice { nested_align, nested_class, ..Choice::default() });
                    }
                }
            }
            // Adds a changed copy of each choice so far for which `applies` holds.
            let mut vary = |applies: &dyn Fn(&Field) -> bool, change: &dyn Fn(&mut Choice)| {
                for index in 0..choices.len() {
                    if applies(&choices[index].applied(field, member, self.shaper.abi)) {
                        let mut choice = choices[index].clone();
                        change(&mut choice);
                        choices.push(choice);
                    }
                }
            };
            let has_tail =
                |field: &Field| {
                    field.shape.class.as_ref().is_some_and(|class| {
                        class.data_size.max(class.base_size) < field.shape.size
                    })
                };
            let is_empty =
                |field: &Field| field.shape.class.as_ref().is_some_and(|class| class.empty);
            let looks_pod = |field: &Field| {
                field
                    .shape
                    .class
                    .as_ref()
                    .is_some_and(|class| class.pod == Pod::Likely && !class.empty)
            };
            vary(&|field| member.align.is_some() && field.aligned.is_none(), &|choice| {
                choice.own_alignment = true
            });
            vary(
                &|field| {
                    !field.packed && member.align.is_some_and(|align| align < field.shape.align)
                },
                &|choice| (choice.packed, choice.own_alignment) = (true, true),
            );
            vary(
                &|field| field.kind == FieldKind::Plain && (is_empty(field) || has_tail(field)),
                &|choice| choice.overlapping = true,
            );
            vary(
                &|field| field.kind != FieldKind::Plain && looks_pod(field) && has_tail(field),
                &|choice| choice.lends_tail = true,
            );
            choices
        };
        self.fields.iter().enumerate().map(of_member).collect()
    }

    /// The fits that have these record attributes. Each member takes every choice that puts it at
    /// its recorded offset, and paths that leave the placer in the same state are merged.
    fn search(
        &self,
        attributes: RecordAttributes,
        choices: &[Vec<Choice>],
        freedom: Freedom,
    ) -> impl Iterator<Item = Fit> + use<'_, 'a, 'p> {
        let mut start = Placer::new(self.shaper.abi, attributes);
        let (order, _) = start.begin(&self.fields);
        let mut paths: Vec<(Placer<'_>, Vec<(usize, Choice)>)> = vec![(start.clone(), Vec::new())];
        for index in order {
            let mut options: Vec<_> =
                choices[index].iter().map(|choice| (self.chosen(index, choice), choice)).collect();
            if freedom == Freedom::Worst {
                options.sort_by_key(|(field, _)| Reverse(start.alignment(field)));
            }
            let mut next: Vec<(Placer<'_>, Vec<_>)> = Vec::new();
            for ((placer, made), (field, choice)) in
                paths.iter().flat_map(|path| options.iter().map(move |option| (path, option)))
            {
                let mut placer = placer.clone();
                if self.is_at(index, placer.place(field))
                    && next.len() < MOST_PATHS
                    && next.iter().all(|(other, _)| other.state() != placer.state())
                {
                    let assumed =
                        (**choice != Choice::default()).then(|| (index, (*choice).clone()));
                    next.push((placer, made.iter().cloned().chain(assumed).collect()));
                }
            }
            paths = next;
            if paths.is_empty() {
                break;
            }
        }
        let made: Vec<_> = paths.into_iter().map(|(_, made)| made).collect();
        let virtual_tails: Vec<_> = (0..choices.len())
            .filter(|&index| self.fields[index].kind == FieldKind::VirtualBase)
            .filter_map(|index| {
                Some((index, choices[index].iter().find(|choice| choice.lends_tail)?.clone()))
            })
            .collect();
        made.into_iter().filter_map(move |mut made| {
            made.sort_by_key(|&(index, _)| index);
            // A virtual base has no recorded offset, so only the record's size can show that its
            // tail padding was reused. If the size is wrong, assume that of every virtual base.
            self.check_choices(attributes, made.clone()).or_else(|| {
                made.extend(virtual_tails.first().and(Some(&virtual_tails))?.iter().cloned());
                made.sort_by_key(|&(index, _)| index);
                self.check_choices(attributes, made)
            })
        })
    }
}
