//! The recorded layouts, each with the rule engine's verdict.

mod diagnose;
mod hypothesis;
mod search;

use std::sync::Arc;

pub use self::diagnose::position;
use self::hypothesis::Choice;
pub(super) use self::hypothesis::Fit;
pub use self::hypothesis::Hypothesis;
use self::search::Inference;
use crate::abi::{Abi, Class, Packing, Placement, Shape, lay_out};
use crate::analysis::{Assessment, Layout, Layouts, Scenario, Slot, Verdict};
use crate::model::{Body, Keyword, Language, Member, Program, RecordId, Role};
use crate::units::{Align, Bits};

impl<'p> Layouts<'p> {
    /// Takes every layout as recorded, and recomputes it from the types of its members alone.
    pub fn recorded(program: &'p Program) -> Self {
        Layouts::build(program, Scenario::default(), Layouts::verify)
    }

    /// Where the rules would put a record's members if nothing were assumed.
    pub fn recomputed(&self, id: RecordId) -> Option<Placement> {
        let is_checked = matches!(
            self[id].assessment.verdict,
            Verdict::Natural | Verdict::Inferred | Verdict::Unexplained | Verdict::Mismatch
        );
        let inference = Inference::new(self, id)
            .filter(|inference| is_checked && inference.body.keyword != Keyword::Enum)?;
        Some(lay_out(self.abi(id)?, inference.plain.attributes, &inference.fields))
    }

    /// How a member is named in a sentence.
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

    fn verify(&self, id: RecordId) -> Layout<'p> {
        let (record, body) = (&self.program[id], self.program.body(id));
        let inference = Inference::new(self, id);
        let shaper = self.shaper(record.unit);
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
        let excuse = self.excuse(id, &layout);
        let fit = inference.as_ref().filter(|_| excuse.is_none()).and_then(Inference::best);
        match (fit, excuse, &inference) {
            (Some(fit), ..) => {
                layout.assessment = self.explained(id, &fit);
                for (index, choice) in
                    fit.hypothesis.choices.iter().filter(|(_, choice)| choice.atomic)
                {
                    let member = &body.members[*index];
                    layout.slots[*index] = Slot::new(
                        member,
                        None,
                        shaper.field(member, Some(choice)).map(|field| field.shape.size),
                    );
                }
                self.adopt(&mut layout, &fit.offsets, fit.shape);
            }
            (None, None, Some(inference)) if shaper.language != Language::Rust => {
                let natural = lay_out(shaper.abi, inference.plain.attributes, &inference.fields);
                layout.assessment = Assessment {
                    verdict: Verdict::Unexplained,
                    note: Some(self.guess(inference, &natural)),
                    ..Assessment::default()
                };
                layout.shape =
                    body.size.map(|size| unexplained_shape(&layout, size, natural.shape));
            }
            (None, excuse, _) => {
                let (verdict, note) =
                    excuse.unwrap_or((Verdict::Unspecified, "rustc chose the order".into()));
                layout.assessment =
                    Assessment { verdict, note: Some(note), ..Assessment::default() };
                layout.shape =
                    body.size.map(|size| Shape::new(size, body.align.unwrap_or_default()));
            }
        }
        self.measure(id, &mut layout);
        if layout.assessment.hypothesis.is_none()
            && let Some(note) = self.contradiction(id, &layout)
        {
            layout.assessment = Assessment {
                verdict: Verdict::Mismatch,
                note: Some(note),
                ..Assessment::default()
            };
        }
        layout
    }

    /// Takes over what the engine found: the alignment, and the places of the virtual bases.
    pub(crate) fn adopt(&self, layout: &mut Layout<'p>, offsets: &[Bits], shape: Shape) {
        layout.slots.iter_mut().zip(offsets).for_each(|(slot, &offset)| slot.offset = Some(offset));
        for base in shape.class.iter().flat_map(|class| &class.virtual_bases) {
            let is_it = |slot: &&Slot<'p>| {
                slot.member.role == Role::VirtualBase
                    && self.program.held(slot.member.ty).map(|(id, _)| id.0) == base.id()
            };
            if !layout.slots.iter().any(|slot| is_it(&slot)) {
                let bases = layout
                    .slots
                    .iter()
                    .filter(|slot| slot.member.role.is_base())
                    .filter_map(|slot| self.held(slot.member.ty));
                let member = bases.flat_map(|base| &base.slots).find(is_it).map(|slot| slot.member);
                layout.slots.extend(
                    member
                        .map(|member| Slot::new(member, Some(base.offset), Some(base.shape.size))),
                );
            }
        }
        (layout.size, layout.align, layout.shape) =
            (Some(shape.size), Some(shape.align), Some(shape));
    }

    /// Why the rules cannot be applied to a record.
    fn excuse(&self, id: RecordId, layout: &Layout<'_>) -> Option<(Verdict, String)> {
        let (record, body) = (&self.program[id], self.program.body(id));
        let unit = &self.program[record.unit];
        if body.size.is_none() {
            return Some((Verdict::Incomplete, "its size is known only at run time".into()));
        }
        if body.hides_members() {
            return Some((
                Verdict::Incomplete,
                "its members are not recorded, as gcc does for a transparent union".into(),
            ));
        }
        for Slot { member, size, offset, .. } in &layout.slots {
            let missing = match self.held(member.ty).map(|inner| inner.assessment.verdict) {
                _ if size.is_none() => "no unit defines it with one size",
                _ if offset.is_none() && member.role != Role::VirtualBase => {
                    "its offset is not a constant"
                }
                Some(Verdict::Incomplete) => "it is incomplete itself",
                _ => continue,
            };
            let ty = self.program.spell(member.ty, unit.language);
            return Some((Verdict::Incomplete, format!("it holds {ty}, and {missing}")));
        }
        let Some(abi) = unit.abi else {
            return Some((
                Verdict::Unchecked,
                "the rules of this machine are not known; --abi names them".into(),
            ));
        };
        let inner_unchecked = || {
            body.members
                .iter()
                .filter_map(|member| self.held(member.ty))
                .any(|inner| inner.assessment.verdict == Verdict::Unchecked)
        };
        match unit.language {
            _ if body.keyword == Keyword::Enum => {
                Some((Verdict::Unspecified, "the compiler lays out its variants".into()))
            }
            Language::Other => {
                Some((Verdict::Unchecked, "the rules of its language are not known".into()))
            }
            // The Go linker makes these up to describe maps and channels to debuggers.
            Language::Go if record.name.contains('<') => {
                Some((Verdict::Unspecified, "the Go linker made it up".into()))
            }
            _ if needs_msvc_class_rules(&abi, body) || inner_unchecked() => {
                Some((Verdict::Unchecked, NO_MSVC_CLASS_RULES.into()))
            }
            _ => None,
        }
    }

    fn explained(&self, id: RecordId, fit: &Fit) -> Assessment {
        let attributes = fit.hypothesis.attributes;
        let mut assumes = match attributes.packing {
            Packing::None => Vec::new(),
            Packing::Packed => vec!["packed".to_owned()],
            Packing::Pack(limit) => vec![format!("pack({limit})")],
        };
        assumes.extend(attributes.ms_struct.then(|| "ms_struct".to_owned()));
        for (index, choice) in &fit.hypothesis.choices {
            let member = &self.program.body(id).members[*index];
            let inner =
                || self.program.held(member.ty).map_or("", |(inner, _)| &self.program[inner].name);
            let assumption = match choice {
                _ if choice.packed && !choice.own_alignment => {
                    format!("packed member {}", self.label(member))
                }
                _ if choice.atomic => format!("_Atomic on {}", self.label(member)),
                _ if choice.overlapping => format!("no_unique_address on {}", self.label(member)),
                _ if self.held(member.ty).is_some_and(|inner| inner.align.is_none()) => continue,
                _ if choice.nested_align.is_some() => format!("packed nested type {}", inner()),
                _ if self.assumes_overlap_within(member, choice) => {
                    format!("no_unique_address within {}", inner())
                }
                _ => continue,
            };
            assumes.extend((!assumes.contains(&assumption)).then_some(assumption));
        }
        let verdict = if assumes.is_empty() { Verdict::Natural } else { Verdict::Inferred };
        Assessment { verdict, assumes, note: None, hypothesis: Some(fit.hypothesis.clone()) }
    }

    /// Whether the other reading of a member's class needs `no_unique_address`. That a base is no POD needs no saying.
    fn assumes_overlap_within(&self, member: &Member, choice: &Choice) -> bool {
        let Some(((_, class), (inner, _))) =
            choice.nested_class.as_ref().zip(self.program.held(member.ty))
        else {
            return false;
        };
        let fit = self
            .fits(inner)
            .iter()
            .find(|fit| fit.shape.class.as_ref().is_some_and(|other| Arc::ptr_eq(other, class)));
        let mut choices = fit.into_iter().flat_map(|fit| &fit.hypothesis.choices);
        choices.any(|(index, choice)| {
            choice.overlapping
                || self.assumes_overlap_within(&self.program.body(inner).members[*index], choice)
        })
    }
}

pub(crate) const NO_MSVC_CLASS_RULES: &str =
    "Microsoft's rules for bases and vtables are not known";

/// Whether a record has a base or a vtable on a target that does not follow the Itanium ABI.
pub(crate) fn needs_msvc_class_rules(abi: &Abi, body: &Body) -> bool {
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
