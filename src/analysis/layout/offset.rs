//! What lies at a byte offset of a record, such as one from a crash dump or a disassembly.
//!
//! The search descends through nested records and arrays to a scalar or a hole. There may be
//! several answers, since union members overlay each other and bitfields share bytes.

use super::{Layouts, position};
use crate::model::{MAX_DEPTH, RecordId, Role, Type, TypeId, UnitId};
use crate::text::counted;
use crate::units::Bits;

/// The most answers given for one offset.
const MOST_HITS: usize = 64;

/// What lies at an offset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Hit {
    /// The member as C would reach it: `ch[3].cal.gain`. For padding, the path of the record that
    /// has the hole, which is empty for the outermost record.
    pub path: String,
    /// How many bytes into the member the offset lies.
    pub within: u64,
    /// The member's type, or `None` for padding.
    pub ty: Option<TypeId>,
    /// For padding, why it is there; for a bitfield, its bits.
    pub note: Option<String>,
}

/// Everything at a byte of a record.
pub(super) fn at(layouts: &Layouts<'_>, id: RecordId, byte: u64) -> Vec<Hit> {
    let mut hits = Vec::new();
    find_in_record(layouts, id, Bits::from_bytes(byte), String::new(), &mut hits);
    hits
}

/// Adds what lies at `offset` in a record that is reached by `path`.
fn find_in_record(
    layouts: &Layouts<'_>,
    id: RecordId,
    offset: Bits,
    path: String,
    hits: &mut Vec<Hit>,
) {
    let (record, body, layout) = (&layouts.program[id], layouts.program.body(id), &layouts[id]);
    let before = hits.len();
    let open = body.members.last().filter(|_| layouts.ends_open(id));
    for slot in &layout.slots {
        let runs_on = open.is_some_and(|last| std::ptr::eq(last, slot.member));
        let Some(start) = slot.offset.filter(|&start| {
            start < offset + Bits::BYTE && (runs_on || offset < start + slot.covers)
        }) else {
            continue;
        };
        if hits.len() >= MOST_HITS {
            return;
        }
        let variant = slot.member.variant.map(|variant| &*body.variants[variant as usize].name);
        let name = if slot.member.role == Role::Tag { "(tag)" } else { &slot.member.name };
        let steps =
            [&*path, variant.unwrap_or(""), name].into_iter().filter(|step| !step.is_empty());
        let path = steps.collect::<Vec<_>>().join(".");
        match slot.member.width {
            Some(width) => {
                let note = format!("{} from {}", counted(width.get(), "bit"), position(start));
                hits.push(Hit {
                    path,
                    within: offset.bytes() - start.bytes(),
                    ty: Some(slot.member.ty),
                    note: Some(note),
                });
            }
            None => find_in_type(layouts, slot.member.ty, record.unit, offset - start, path, hits),
        }
    }
    if hits.len() == before && Some(offset) < layout.size {
        let hole = layouts
            .explained_holes(id, layout)
            .into_iter()
            .find(|(hole, _)| hole.offset <= offset && offset < hole.offset + hole.size);
        let why = hole.map_or("part of a base whose place is not known".to_owned(), |(_, why)| why);
        hits.push(Hit { path, within: 0, ty: None, note: Some(why) });
    }
}

/// Adds what lies at `offset` in a member of type `ty`, with an index in `path` for each array.
fn find_in_type(
    layouts: &Layouts<'_>,
    mut ty: TypeId,
    unit: UnitId,
    mut offset: Bits,
    mut path: String,
    hits: &mut Vec<Hit>,
) {
    for _ in 0..MAX_DEPTH {
        match *layouts.program.peel(ty) {
            Type::Record(inner) if !layouts[inner].slots.is_empty() => {
                return find_in_record(layouts, inner, offset, path, hits);
            }
            Type::Array { element, .. } => {
                let Some(stride) = layouts.size_of(element, unit).filter(|&size| size > Bits::ZERO)
                else {
                    break;
                };
                path += &format!("[{}]", offset.get() / stride.get());
                (ty, offset) = (element, Bits::new(offset.get() % stride.get()));
            }
            _ => break,
        }
    }
    hits.push(Hit { path, within: offset.bytes(), ty: Some(ty), note: None });
}
