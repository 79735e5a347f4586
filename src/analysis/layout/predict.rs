//! Predicting layouts for another target, or under a `#pragma pack`, without compiling again.
//!
//! Recorded offsets say nothing about another target, but the hypothesis that explains them does:
//! it stands in for the source. Each record's members get the other target's sizes and are placed
//! again under that hypothesis. Array lengths and `#ifdef`s stay as they were compiled.

use super::infer::{NO_MSVC_CLASS_RULES, needs_msvc_class_rules};
use super::padding::measure;
use super::{Assessment, Layout, Layouts, Slot, Verdict};
use crate::abi::{Abi, Machine, Packing, lay_out};
use crate::model::{Language, RecordId, Unit};
use crate::units::Align;

/// Other rules to lay declarations out under. The default changes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scenario {
    /// Another target.
    pub abi: Option<Abi>,
    /// A `#pragma pack(n)` around every declaration.
    pub pack: Option<Align>,
}

impl Scenario {
    /// The rules to lay a unit's records out under. Go keeps its own alignments on any target.
    pub(crate) fn abi_for(&self, unit: &Unit) -> Option<Abi> {
        match self.abi {
            abi @ Some(_) if unit.language == Language::Go => {
                Machine { abi, forced: false }.abi_for("Go ")
            }
            abi => abi.or(unit.abi),
        }
    }

    /// `x86_64`, `pack(2)` or both.
    pub(crate) fn name(&self) -> String {
        let parts = self
            .abi
            .map(|abi| abi.name.to_owned())
            .into_iter()
            .chain(self.pack.map(|limit| format!("pack({limit})")));
        parts.collect::<Vec<_>>().join(" ")
    }
}

/// The layouts that `scenario` gives the records of `recorded`.
pub(super) fn predicted<'p>(recorded: &Layouts<'p>, scenario: Scenario) -> Layouts<'p> {
    Layouts::build(recorded.program, scenario, |done, id| {
        predict(done, id, &recorded[id]).unwrap_or_else(|why| unknown(done, id, why))
    })
}

/// One record's predicted layout, or why it has none. `layouts` already holds the predictions for
/// the records inside it.
fn predict<'p>(
    layouts: &Layouts<'p>,
    id: RecordId,
    recorded: &Layout<'p>,
) -> Result<Layout<'p>, String> {
    let body = layouts.program.body(id);
    let mut assessment = recorded.assessment.clone();
    let hypothesis = assessment.hypothesis.as_mut().ok_or_else(|| {
        format!("its recorded layout is {}", recorded.assessment.verdict.as_str())
    })?;
    let shaper = layouts.shaper(layouts.program[id].unit);
    if needs_msvc_class_rules(shaper.abi, body) {
        return Err(NO_MSVC_CLASS_RULES.into());
    }
    if let Some(limit) = layouts.scenario.pack {
        hypothesis.attributes.packing = match hypothesis.attributes.packing {
            Packing::None => Packing::Pack(limit),
            Packing::Pack(own) => Packing::Pack(own.min(limit)),
            Packing::Packed => Packing::Packed,
        };
    }
    let fields = shaper.fields(id, hypothesis).ok_or_else(|| {
        let culprit = body.members.iter().find(|member| shaper.field(member, None).is_none());
        let too_wide = culprit.is_some_and(|member| member.width.is_some());
        let name = culprit.map_or(String::new(), |member| layouts.label(member));
        format!(
            "{name} {} there",
            if too_wide { "is wider than its type" } else { "has no known layout" }
        )
    })?;
    let placed = lay_out(shaper.abi, hypothesis.attributes, &fields);
    let slots =
        body.members.iter().zip(&fields).map(|(member, field)| {
            Slot::new(member, None, member.width.or(Some(field.shape.size)))
        });
    let mut layout = Layout { slots: slots.collect(), assessment, ..Layout::default() };
    layout.adopt(layouts, &placed.offsets, placed.shape);
    measure(layouts, id, &mut layout);
    Ok(layout)
}

/// A layout that names the members and has no sizes or offsets.
fn unknown<'p>(layouts: &Layouts<'p>, id: RecordId, why: String) -> Layout<'p> {
    let slots = layouts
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
