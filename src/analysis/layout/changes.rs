//! Comparing two layouts of one record, usually the recorded and a predicted one.
//!
//! One member that grows moves all those after it, so a list of moved members would hide the cause.
//! A member is named only if it changed itself: in size, in what is inside it, or in an alignment
//! that changed the padding beside it.

use super::{Layout, Layouts, Slot};
use crate::abi::{Abi, Dialect, Scalar};
use crate::model::{Member, RecordId, Type};
use crate::text::listed;
use crate::units::Bits;

/// Compares the size, offsets and widths of a record and of every record inside it.
pub(super) fn is_same(layouts: &Layouts<'_>, other: &Layouts<'_>, id: RecordId) -> bool {
    let place = |slot: &Slot<'_>| (slot.offset, slot.size);
    let is_alike = |id: RecordId| {
        layouts[id].size == other[id].size
            && layouts[id].slots.iter().map(place).eq(other[id].slots.iter().map(place))
    };
    is_alike(id) && layouts.program.within(id).all(is_alike)
}

/// Each cause with the members that it affects: "double is 4 bytes, not 8 (d)".
pub(super) fn causes(layouts: &Layouts<'_>, other: &Layouts<'_>, id: RecordId) -> Vec<String> {
    let body = layouts.program.body(id);
    let (Some(here), Some(there)) = (layouts.abi(id), other.abi(id)) else { return Vec::new() };
    if other[id].size.is_none() || layouts.is_same_in(other, id) {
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
    let has_shifted = |index| gap(&layouts[id], index) != gap(&other[id], index);
    // A new alignment of the record that changed its tail padding may come from any member.
    let is_rounded_anew =
        layouts[id].align != other[id].align && has_shifted(layouts[id].slots.len());
    for (index, member) in body.members.iter().enumerate() {
        let matters = is_rounded_anew
            || has_shifted(index)
            || member.width.is_some() && has_shifted(index + 1);
        let Some(cause) = cause(layouts, other, id, member, matters, (here, there)) else {
            continue;
        };
        match causes.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, members)) => members.push(layouts.label(member)),
            None => causes.push((cause, vec![layouts.label(member)])),
        }
    }
    causes.into_iter().map(|(cause, members)| format!("{cause} ({})", listed(members, 4))).collect()
}

/// How one member changed, if it did. `matters` says whether the padding beside the member changed:
/// if not, a different alignment had no effect and is not a cause.
fn cause(
    layouts: &Layouts<'_>,
    other: &Layouts<'_>,
    id: RecordId,
    member: &Member,
    matters: bool,
    (here, there): (&Abi, &Abi),
) -> Option<String> {
    let unit = layouts.program[id].unit;
    let (old, new) = (layouts.shaper(unit).shape(member.ty)?, other.shaper(unit).shape(member.ty)?);
    let (element, count) = layouts.program.elements(member.ty);
    let subject = match element {
        Type::Record(inner) => layouts.program[*inner].name.to_string(),
        Type::Pointer { .. } => "a pointer".into(),
        Type::Enum(_) => "an enum".into(),
        _ if old.size == new.size && old.size.bytes() == 8 * count => "a 64-bit value".into(),
        Type::Scalar { class: Scalar::Long, .. }
            if count == 1 && matches!(layouts.program[member.ty], Type::Scalar { .. }) =>
        {
            "long".into()
        }
        _ => {
            let named = std::iter::successors(Some(member.ty), |&ty| {
                layouts.program[ty]
                    .inner()
                    .filter(|_| !matches!(layouts.program[ty], Type::Typedef { .. }))
            });
            layouts.program.spell(named.take(64).last()?, layouts.program[unit].language)
        }
    };
    let each = |size: Bits| size.bytes() / count.max(1);
    // AAPCS differs from System V only in unnamed bitfields.
    let rules =
        |abi: &Abi| if abi.dialect == Dialect::Aapcs { Dialect::SystemV } else { abi.dialect };
    let has_moved_inside = || {
        layouts.program.held(member.ty).is_some_and(|(inner, _)| !layouts.is_same_in(other, inner))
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
