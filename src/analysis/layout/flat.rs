//! A record's members, with those of its unnamed inner records listed in place.
//!
//! In `struct packet { union { int a; char b[4]; } u; }` the union has no name to be reported or
//! asserted under, so its members are listed as part of `packet`: `u`, `u.a`, `u.b`.

use super::{Layouts, Slot};
use crate::model::{Naming, RecordId, Type};
use crate::units::Bits;

/// Inner records are no longer expanded once the list is this long. Nesting can make it grow
/// exponentially.
const MOST_FLAT: usize = 1 << 17;
/// Nor are they expanded once the prefix is this many bytes long.
const MOST_PATH: usize = 1000;

/// A member of a record, or of a record without a name that is declared inside it.
#[derive(Clone, Debug)]
pub(crate) struct Flat<'p> {
    /// The path from the outer record, ending in a dot unless it is empty: `u.ch[0].`.
    pub prefix: String,
    /// The member, with its offset in the outer record.
    pub slot: Slot<'p>,
    /// The record that it is a member of.
    pub owner: RecordId,
    /// The record that the member is or is an array of. `None` if that record's members follow in
    /// the list.
    pub holds: Option<RecordId>,
}

/// Lists the members depth first, in order of declaration.
pub(super) fn flattened<'p>(layouts: &Layouts<'p>, id: RecordId) -> Vec<Flat<'p>> {
    let mut members = Vec::with_capacity(layouts[id].slots.len());
    flatten(layouts, id, "", Some(Bits::ZERO), &mut members);
    members
}

/// Appends the members of `owner`, which lies at `base` in the outer record.
fn flatten<'p>(
    layouts: &Layouts<'p>,
    owner: RecordId,
    prefix: &str,
    base: Option<Bits>,
    members: &mut Vec<Flat<'p>>,
) {
    for slot in &layouts[owner].slots {
        let slot = Slot { offset: slot.offset_from(base), ..*slot };
        let holds = layouts.program.held(slot.member.ty).map(|(inner, _)| inner);
        let inline = holds.filter(|&inner| {
            layouts.program[inner].naming == Naming::Member
                && members.len() < MOST_FLAT
                && prefix.len() < MOST_PATH
        });
        members.push(Flat {
            prefix: prefix.to_owned(),
            slot,
            owner,
            holds: holds.filter(|_| inline.is_none()),
        });
        if let Some(inner) = inline {
            let indices = "[0]".repeat(
                layouts
                    .program
                    .layers(slot.member.ty)
                    .filter(|ty| matches!(ty, Type::Array { .. }))
                    .count(),
            );
            let dot = if slot.member.name.is_empty() { "" } else { "." };
            flatten(
                layouts,
                inner,
                &format!("{prefix}{}{indices}{dot}", slot.member.name),
                slot.offset,
                members,
            );
        }
    }
}
