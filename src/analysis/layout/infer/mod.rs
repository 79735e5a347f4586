//! Checking each recorded layout against the ABI's rules, and recovering what DWARF leaves out.
//!
//! DWARF records offsets but not the attributes that caused them, such as `packed`. So each record
//! is laid out from the types of its members and compared with what was recorded. If the two
//! differ, a short list of attributes is tried. Three words are used throughout:
//!
//! - A [`Hypothesis`] is a guess at the source: the record's attributes, and any choices.
//! - A [`Choice`] is what a hypothesis assumes about one member.
//! - A [`Fit`] is a hypothesis that gives exactly the recorded layout.
//!
//! `search` finds the fits. If there is none, `diagnose` says why. `docs/rules.md` describes the
//! verdicts that result.

mod diagnose;
mod fits;
mod hypothesis;
mod search;

use std::sync::Arc;

pub(crate) use self::diagnose::position;
use self::diagnose::{contradiction, excuse};
pub(super) use self::fits::{fits, other_shapes};
use self::hypothesis::Choice;
pub(super) use self::hypothesis::Fit;
pub(crate) use self::hypothesis::Hypothesis;
use self::search::Inference;
use super::padding::measure;
use super::{Assessment, Layout, Layouts, Slot, Verdict};
use crate::abi::{Abi, Class, Packing, Placement, Shape, lay_out};
use crate::model::{Body, Keyword, Language, Member, RecordId, Role};
use crate::units::{Align, Bits};

/// A record's recorded layout, with its verdict. `layouts` already holds the records inside it.
pub(super) fn verify<'p>(layouts: &Layouts<'p>, id: RecordId) -> Layout<'p> {
    let (record, body) = (&layouts.program[id], layouts.program.body(id));
    let inference = Inference::new(layouts, id);
    let shaper = layouts.shaper(record.unit);
    let slot = |(index, member): (usize, &'p Member)| {
        let size = match &inference {
            Some(inference) => Some(inference.fields[index].shape.size),
            None => shaper.field(member, None).map(|field| field.shape.size),
        };
        Slot::new(member, member.offset, member.width.or(size))
    };
    let mut layout = Layout {
        size: body.size,
        align: body.align,
        slots: body.members.iter().enumerate().map(slot).collect(),
        ..Layout::default()
    };
    let excuse = excuse(layouts, id, &layout);
    let fit = inference.as_ref().filter(|_| excuse.is_none()).and_then(Inference::best);
    match (fit, excuse, &inference) {
        (Some(fit), ..) => {
            layout.assessment = explained(layouts, id, &fit);
            // An inferred `_Atomic` may make a member larger than its recorded type.
            for (index, choice) in fit.hypothesis.choices.iter().filter(|(_, choice)| choice.atomic)
            {
                let member = &body.members[*index];
                layout.slots[*index] = Slot::new(
                    member,
                    None,
                    shaper.field(member, Some(choice)).map(|field| field.shape.size),
                );
            }
            layout.adopt(layouts, &fit.offsets, fit.shape);
        }
        (None, None, Some(inference)) if shaper.language != Language::Rust => {
            let natural = lay_out(shaper.abi, inference.plain.attributes, &inference.fields);
            layout.assessment = Assessment {
                verdict: Verdict::Unexplained,
                note: Some(inference.guess(&natural)),
                ..Assessment::default()
            };
            layout.shape = body.size.map(|size| unexplained_shape(&layout, size, natural.shape));
        }
        (None, excuse, _) => {
            let (verdict, note) =
                excuse.unwrap_or((Verdict::Unspecified, "rustc chose the order".into()));
            layout.assessment = Assessment { verdict, note: Some(note), ..Assessment::default() };
            layout.shape = body.size.map(|size| Shape::new(size, body.align.unwrap_or_default()));
        }
    }
    measure(layouts, id, &mut layout);
    if layout.assessment.hypothesis.is_none()
        && let Some(note) = contradiction(layouts, id, &layout)
    {
        layout.assessment =
            Assessment { verdict: Verdict::Mismatch, note: Some(note), ..Assessment::default() };
    }
    layout
}

/// Where the rules would put a record's members if nothing were assumed.
pub(super) fn recomputed(layouts: &Layouts<'_>, id: RecordId) -> Option<Placement> {
    let is_checked = matches!(
        layouts[id].assessment.verdict,
        Verdict::Natural | Verdict::Inferred | Verdict::Unexplained | Verdict::Mismatch
    );
    let inference = Inference::new(layouts, id)
        .filter(|inference| is_checked && inference.body.keyword != Keyword::Enum)?;
    Some(lay_out(layouts.abi(id)?, inference.plain.attributes, &inference.fields))
}

/// The assessment of a record that `fit` explains, with each assumption in words.
fn explained(layouts: &Layouts<'_>, id: RecordId, fit: &Fit) -> Assessment {
    let attributes = fit.hypothesis.attributes;
    let mut assumes = match attributes.packing {
        Packing::None => Vec::new(),
        Packing::Packed => vec!["packed".to_owned()],
        Packing::Pack(limit) => vec![format!("pack({limit})")],
    };
    assumes.extend(attributes.ms_struct.then(|| "ms_struct".to_owned()));
    for (index, choice) in &fit.hypothesis.choices {
        let member = &layouts.program.body(id).members[*index];
        let inner = || {
            layouts.program.held(member.ty).map_or("", |(inner, _)| &layouts.program[inner].name)
        };
        let assumption = match choice {
            _ if choice.packed && !choice.own_alignment => {
                format!("packed member {}", layouts.label(member))
            }
            _ if choice.atomic => format!("_Atomic on {}", layouts.label(member)),
            _ if choice.overlapping => format!("no_unique_address on {}", layouts.label(member)),
            _ if layouts.held(member.ty).is_some_and(|inner| inner.align.is_none()) => continue,
            _ if choice.nested_align.is_some() => format!("packed nested type {}", inner()),
            _ if assumes_overlap_within(layouts, member, choice) => {
                format!("no_unique_address within {}", inner())
            }
            _ => continue,
        };
        assumes.extend((!assumes.contains(&assumption)).then_some(assumption));
    }
    let verdict = if assumes.is_empty() { Verdict::Natural } else { Verdict::Inferred };
    Assessment { verdict, assumes, note: None, hypothesis: Some(fit.hypothesis.clone()) }
}

/// Whether `choice` gives a member's class a shape that needs `no_unique_address` somewhere inside.
/// The report names that assumption. It does not name the assumption that a base is no POD, which
/// is too common to be news.
fn assumes_overlap_within(layouts: &Layouts<'_>, member: &Member, choice: &Choice) -> bool {
    let Some(((_, class), (inner, _))) =
        choice.nested_class.as_ref().zip(layouts.program.held(member.ty))
    else {
        return false;
    };
    let fit = fits(layouts, inner)
        .iter()
        .find(|fit| fit.shape.class.as_ref().is_some_and(|other| Arc::ptr_eq(other, class)));
    let mut choices = fit.into_iter().flat_map(|fit| &fit.hypothesis.choices);
    choices.any(|(index, choice)| {
        choice.overlapping
            || assumes_overlap_within(layouts, &layouts.program.body(inner).members[*index], choice)
    })
}

/// The note for a class that [`needs_msvc_class_rules`].
pub(super) const NO_MSVC_CLASS_RULES: &str =
    "Microsoft's rules for bases and vtables are not known";

/// Whether a record has a base or a vtable on a target that does not follow the Itanium ABI.
pub(super) fn needs_msvc_class_rules(abi: &Abi, body: &Body) -> bool {
    abi.msvc && body.members.iter().any(|member| member.role != Role::Field)
}

/// The best guess at the shape of a record that the rules do not explain.
fn unexplained_shape(layout: &Layout<'_>, size: Bits, natural: Shape) -> Shape {
    let align = layout.align.unwrap_or(natural.align.min(Align::dividing(size.bytes())));
    let data_end =
        layout.slots.iter().filter_map(Slot::end).max().unwrap_or(size).byte_up().min(size);
    let class = natural.class.map(|class| {
        let empty = class.empty && size <= align.bits();
        Arc::new(Class {
            base_size: data_end,
            data_size: data_end,
            base_align: align,
            empty,
            ..Class::clone(&class)
        })
    });
    Shape { size, align, required: natural.required, class }
}
