//! What to say about a layout that no hypothesis explains.
//!
//! Either the rules do not apply to it ([`excuse`]), or it is impossible ([`contradiction`]), or it
//! has a cause that DWARF does not show ([`Inference::guess`]). Unnamed bitfields and lost
//! alignments are only offered as guesses: as hypotheses they would also explain many wrong
//! layouts.

use super::search::Inference;
use super::{NO_MSVC_CLASS_RULES, needs_msvc_class_rules};
use crate::abi::{Compiler, Field, Placement, lay_out};
use crate::analysis::layout::{Layout, Layouts, Slot, Verdict};
use crate::model::{Keyword, Language, RecordId, Role};
use crate::text::counted;
use crate::units::{Align, Bits};

/// Why the rules cannot be applied to a record, with the verdict for that. `None` if they can.
pub(super) fn excuse(
    layouts: &Layouts<'_>,
    id: RecordId,
    layout: &Layout<'_>,
) -> Option<(Verdict, String)> {
    let (record, body) = (&layouts.program[id], layouts.program.body(id));
    let unit = &layouts.program[record.unit];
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
        let missing = match layouts.held(member.ty).map(|inner| inner.assessment.verdict) {
            _ if size.is_none() => "no unit defines it with one size",
            _ if offset.is_none() && member.role != Role::VirtualBase => {
                "its offset is not a constant"
            }
            Some(Verdict::Incomplete) => "it is incomplete itself",
            _ => continue,
        };
        let ty = layouts.program.spell(member.ty, unit.language);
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
            .filter_map(|member| layouts.held(member.ty))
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

impl Inference<'_, '_> {
    /// The first difference from `natural`, the layout that assumes nothing, and its likeliest
    /// cause.
    pub(super) fn guess(&self, natural: &Placement) -> String {
        let body = self.body;
        let differing = self.first_difference(&natural.offsets);
        let (what, expected, recorded) = match differing {
            Some(index) => (
                format!("{} is at", self.shaper.layouts.label(&body.members[index])),
                natural.offsets[index],
                body.members[index].offset,
            ),
            None => ("it ends at".to_owned(), natural.shape.size, body.size),
        };
        let recorded = recorded.unwrap_or_default();
        let realigned = |align: Align| {
            let (mut attributes, mut fields) = (self.plain.attributes, self.fields.clone());
            match differing {
                Some(index) => {
                    fields[index] = Field { aligned: Some(align), ..fields[index].clone() }
                }
                None => attributes.aligned = Some(align),
            }
            let placed = lay_out(self.shaper.abi, attributes, &fields);
            Some(placed.shape.size) == body.size && self.first_difference(&placed.offsets).is_none()
        };
        let aligned =
            Align::dividing(recorded.bytes().max(1)).and_below().find(|&align| realigned(align));
        let cause = match aligned {
            _ if recorded == expected => {
                return format!(
                    "its recorded alignment is not the {} that the rules give",
                    natural.shape.align
                );
            }
            _ if recorded < expected => {
                "several packed members, or packing together with unnamed bitfields".to_owned()
            }
            Some(align) => {
                format!("an unnamed bitfield, or aligned({align}) that the compiler did not record")
            }
            None => "an unnamed bitfield".to_owned(),
        };
        format!(
            "{what} {}, and the rules give {}. Likeliest cause: {cause}",
            position(recorded),
            position(expected)
        )
    }
}

/// What makes a layout impossible, if anything does: a member that overlaps another or leaves the
/// record, or an offset or size that breaks a recorded alignment.
pub(super) fn contradiction(
    layouts: &Layouts<'_>,
    id: RecordId,
    layout: &Layout<'_>,
) -> Option<String> {
    let (body, unit) = (layouts.program.body(id), &layouts.program[layouts.program[id].unit]);
    let size = layout.size.filter(|_| {
        !(unit.language == Language::Go && layout.assessment.verdict == Verdict::Unspecified)
    })?;
    if let Some(align) = body.align.filter(|&align| !size.is_aligned(align)) {
        return Some(format!(
            "its size of {} is no multiple of its recorded alignment of {align}",
            counted(size.bytes(), "byte")
        ));
    }
    let mut placed: Vec<(Bits, &Slot<'_>)> = layout
        .slots
        .iter()
        .filter(|slot| slot.size.is_some())
        .filter_map(|slot| Some((slot.offset?, slot)))
        .collect();
    // clang records the alignment that was asked for even if packing overrode it, so only gcc's can
    // be held against an offset.
    let exact_alignments = unit.abi.is_some_and(|abi| abi.compiler == Compiler::Gcc);
    for &(offset, Slot { member, covers, .. }) in &placed {
        if offset + *covers > size {
            return Some(format!(
                "{} ends at {}, past the record's end at {}",
                layouts.label(member),
                position(offset + *covers),
                position(size)
            ));
        }
        if let Some(align) = member.align.filter(|&align| {
            exact_alignments && member.width.is_none() && !offset.is_aligned(align)
        }) {
            return Some(format!(
                "{} is at {}, against its recorded alignment of {align}",
                layouts.label(member),
                position(offset)
            ));
        }
    }
    let may_overlap = |slot: &Slot<'_>| {
        slot.member.role == Role::Tag
            || layouts.held(slot.member.ty).is_some_and(|inner| inner.hollow || inner.open_ended)
    };
    placed.retain(|(_, slot)| {
        body.keyword != Keyword::Union && slot.covers > Bits::ZERO && !may_overlap(slot)
    });
    placed.sort_by_key(|&(offset, slot)| (slot.member.variant, offset));
    let (first, second) = placed
        .windows(2)
        .map(|pair| (pair[0].1, pair[1].1))
        .find(|(a, b)| a.member.variant == b.member.variant && a.end() > b.offset)?;
    Some(format!(
        "{} overlaps {} at {}",
        layouts.label(second.member),
        layouts.label(first.member),
        position(second.offset?)
    ))
}

/// `byte 12`, or `byte 12, bit 3`.
pub(crate) fn position(offset: Bits) -> String {
    match offset.bit() {
        0 => format!("byte {}", offset.bytes()),
        bit => format!("byte {}, bit {bit}", offset.bytes()),
    }
}
