//! The same declarations under other rules.

use super::infer::{NO_MSVC_CLASS_RULES, needs_msvc_class_rules};
use super::padding::measure;
use crate::abi::{Abi, Dialect, Machine, Packing, Scalar, lay_out};
use crate::analysis::{Assessment, Layout, Layouts, Slot, Verdict};
use crate::model::{Language, Member, RecordId, Type, Unit};
use crate::text::listed;
use crate::units::{Align, Bits};

/// Other rules to lay declarations out under. The default changes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scenario {
    /// Another target.
    pub abi: Option<Abi>,
    /// A `#pragma pack(n)` around every declaration.
    pub pack: Option<Align>,
}

impl Scenario {
    pub(crate) fn abi_for(&self, unit: &Unit) -> Option<Abi> {
        match self.abi {
            abi @ Some(_) if unit.language == Language::Go => {
                Machine { abi, forced: false }.abi_for("Go ")
            }
            abi => abi.or(unit.abi),
        }
    }

    /// `x86_64`, `pack(2)` or both.
    pub fn name(&self) -> String {
        let parts = self
            .abi
            .map(|abi| abi.name.to_owned())
            .into_iter()
            .chain(self.pack.map(|limit| format!("pack({limit})")));
        parts.collect::<Vec<_>>().join(" ")
    }
}

impl<'p> Layouts<'p> {
    /// Lays every record out for another target. A record that no declaration explains, and any that holds one,
    /// has no known layout there. Array lengths and `#ifdef`s stay as they were compiled.
    pub fn predicted(&self, scenario: Scenario) -> Layouts<'p> {
        Layouts::build(self.program, scenario, |done, id| {
            done.predict(id, &self[id]).unwrap_or_else(|why| done.unknown(id, why))
        })
    }

    fn predict(&self, id: RecordId, recorded: &Layout<'p>) -> Result<Layout<'p>, String> {
        let body = self.program.body(id);
        let mut assessment = recorded.assessment.clone();
        let hypothesis = assessment.hypothesis.as_mut().ok_or_else(|| {
            format!("its recorded layout is {}", recorded.assessment.verdict.as_str())
        })?;
        let shaper = self.shaper(self.program[id].unit);
        if needs_msvc_class_rules(shaper.abi, body) {
            return Err(NO_MSVC_CLASS_RULES.into());
        }
        if let Some(limit) = self.scenario.pack {
            hypothesis.attributes.packing = match hypothesis.attributes.packing {
                Packing::None => Packing::Pack(limit),
                Packing::Pack(own) => Packing::Pack(own.min(limit)),
                Packing::Packed => Packing::Packed,
            };
        }
        let fields = shaper.fields(id, hypothesis).ok_or_else(|| {
            let culprit = body.members.iter().find(|member| shaper.field(member, None).is_none());
            let too_wide = culprit.is_some_and(|member| member.width.is_some());
            let name = culprit.map_or(String::new(), |member| self.label(member));
            format!(
                "{name} {} there",
                if too_wide { "is wider than its type" } else { "has no known layout" }
            )
        })?;
        let placed = lay_out(shaper.abi, hypothesis.attributes, &fields);
        let slots = body.members.iter().zip(&fields).map(|(member, field)| {
            Slot::new(member, None, member.width.or(Some(field.shape.size)))
        });
        let mut layout = Layout { slots: slots.collect(), assessment, ..Layout::default() };
        layout.adopt(self, &placed.offsets, placed.shape);
        measure(self, id, &mut layout);
        Ok(layout)
    }

    fn unknown(&self, id: RecordId, why: String) -> Layout<'p> {
        let slots = self
            .program
            .body(id)
            .members
            .iter()
            .map(|member| Slot::new(member, None, None))
            .collect();
        Layout {
            slots,
            assessment: Assessment {
                verdict: Verdict::Incomplete,
                note: Some(why),
                ..Assessment::default()
            },
            ..Layout::default()
        }
    }

    /// Whether a record has the same size, offsets and widths in `other`, and so do the records inside it.
    pub fn is_same_in(&self, other: &Layouts<'_>, id: RecordId) -> bool {
        let place = |slot: &Slot<'_>| (slot.offset, slot.size);
        let is_same = |id: RecordId| {
            self[id].size == other[id].size
                && self[id].slots.iter().map(place).eq(other[id].slots.iter().map(place))
        };
        is_same(id) && self.program.within(id).all(is_same)
    }

    /// Why a record's layout is another in `other`: one line for each cause.
    pub fn causes_of_change(&self, other: &Layouts<'_>, id: RecordId) -> Vec<String> {
        let body = self.program.body(id);
        let (Some(here), Some(there)) = (self.abi(id), other.abi(id)) else { return Vec::new() };
        if other[id].size.is_none() || self.is_same_in(other, id) {
            return Vec::new();
        }
        let mut causes: Vec<(String, Vec<String>)> = Vec::new();
        // The unused bits before a member, or before the end.
        let gap = |layout: &Layout<'_>, index: usize| {
            let start = layout.slots.get(index).map_or(layout.size, |slot| slot.offset);
            Some(
                start?
                    - index
                        .checked_sub(1)
                        .map_or(Some(Bits::ZERO), |before| layout.slots[before].end())?,
            )
        };
        let has_shifted = |index| gap(&self[id], index) != gap(&other[id], index);
        let is_rounded_anew =
            self[id].align != other[id].align && has_shifted(self[id].slots.len());
        for (index, member) in body.members.iter().enumerate() {
            let matters = is_rounded_anew
                || has_shifted(index)
                || member.width.is_some() && has_shifted(index + 1);
            let Some(cause) = self.cause(other, id, member, matters, (here, there)) else {
                continue;
            };
            match causes.iter_mut().find(|(known, _)| *known == cause) {
                Some((_, members)) => members.push(self.label(member)),
                None => causes.push((cause, vec![self.label(member)])),
            }
        }
        causes
            .into_iter()
            .map(|(cause, members)| format!("{cause} ({})", listed(members, 4)))
            .collect()
    }

    /// `matters` says whether the padding around the member changed, without which its alignment is no cause.
    fn cause(
        &self,
        other: &Layouts<'_>,
        id: RecordId,
        member: &Member,
        matters: bool,
        (here, there): (&Abi, &Abi),
    ) -> Option<String> {
        let unit = self.program[id].unit;
        let (old, new) =
            (self.shaper(unit).shape(member.ty)?, other.shaper(unit).shape(member.ty)?);
        let (element, count) = self.program.elements(member.ty);
        let subject = match element {
            Type::Record(inner) => self.program[*inner].name.to_string(),
            Type::Pointer { .. } => "a pointer".into(),
            Type::Enum(_) => "an enum".into(),
            _ if old.size == new.size && old.size.bytes() == 8 * count => "a 64-bit value".into(),
            Type::Scalar { class: Scalar::Long, .. }
                if count == 1 && matches!(self.program[member.ty], Type::Scalar { .. }) =>
            {
                "long".into()
            }
            _ => {
                let named = std::iter::successors(Some(member.ty), |&ty| {
                    self.program[ty]
                        .inner()
                        .filter(|_| !matches!(self.program[ty], Type::Typedef { .. }))
                });
                self.program.spell(named.take(64).last()?, self.program[unit].language)
            }
        };
        let each = |size: Bits| size.bytes() / count.max(1);
        // AAPCS differs from System V only in unnamed bitfields.
        let rules =
            |abi: &Abi| if abi.dialect == Dialect::Aapcs { Dialect::SystemV } else { abi.dialect };
        let has_moved_inside = || {
            self.program.held(member.ty).is_some_and(|(inner, _)| !self.is_same_in(other, inner))
        };
        Some(match other.scenario.pack {
            _ if old.size != new.size => {
                format!("{subject} is {} bytes, not {}", each(new.size), each(old.size))
            }
            _ if !matters => {
                return has_moved_inside().then(|| format!("members move within {subject}"));
            }
            Some(limit) if limit < new.align => format!("pack({limit}) lowers alignments"),
            _ if member.width.is_some() && rules(here) != rules(there) => {
                format!(
                    "bitfields follow the {} rules, not {}",
                    there.dialect.name(),
                    here.dialect.name()
                )
            }
            _ if old.align != new.align => {
                format!("{subject} aligns to {}, not {}", new.align, old.align)
            }
            Some(limit) if member.width.is_some() => {
                format!("pack({limit}) lets bitfields cross their units")
            }
            _ => return has_moved_inside().then(|| format!("members move within {subject}")),
        })
    }
}
