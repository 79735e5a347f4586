//! Paths to members: the one at an offset, and all those that a declaration shows.

use crate::analysis::{Layouts, Slot, position};
use crate::model::{MAX_DEPTH, Naming, RecordId, Role, Type, TypeId, UnitId};
use crate::text::counted;
use crate::units::Bits;

/// How many answers are given where unions and bitfields make several true.
const MOST_HITS: usize = 64;

/// What lies at an offset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hit {
    /// The member, as C would reach it: `ch[3].cal.gain`. For padding, the record that it is in; empty for the outermost.
    pub path: String,
    /// How many bytes into the member the offset lies.
    pub within: u64,
    /// The member's type, or `None` for padding.
    pub ty: Option<TypeId>,
    /// For padding, why it is there; for a bitfield, its bits.
    pub note: Option<String>,
}

/// How many members of anonymous records one record may bring along.
const MOST_FLAT: usize = 1 << 17;

/// How long the path to one may grow.
const MOST_PATH: usize = 1000;

/// A member of a record, or of a record without a name that is declared inside it.
#[derive(Clone, Debug)]
pub struct Flat<'p> {
    /// The members that lead to it, each with its dot: `u.ch[0].`.
    pub prefix: String,
    /// The member, with its offset in the outer record.
    pub slot: Slot<'p>,
    /// The record that it is a member of.
    pub owner: RecordId,
    /// The record that it holds, unless that record's members follow.
    pub holds: Option<RecordId>,
}

impl<'p> Layouts<'p> {
    /// Every member that a record's own declaration shows.
    pub fn flattened(&self, id: RecordId) -> Vec<Flat<'p>> {
        let mut members = Vec::with_capacity(self[id].slots.len());
        self.flatten(id, "", Some(Bits::ZERO), &mut members);
        members
    }

    fn flatten(
        &self,
        owner: RecordId,
        prefix: &str,
        base: Option<Bits>,
        members: &mut Vec<Flat<'p>>,
    ) {
        for slot in &self[owner].slots {
            let slot = Slot { offset: slot.offset_from(base), ..*slot };
            let holds = self.program.held(slot.member.ty).map(|(inner, _)| inner);
            let inline = holds.filter(|&inner| {
                self.program[inner].naming == Naming::Member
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
                    self.program
                        .layers(slot.member.ty)
                        .filter(|ty| matches!(ty, Type::Array { .. }))
                        .count(),
                );
                let dot = if slot.member.name.is_empty() { "" } else { "." };
                self.flatten(
                    inner,
                    &format!("{prefix}{}{indices}{dot}", slot.member.name),
                    slot.offset,
                    members,
                );
            }
        }
    }

    /// Everything at a byte of a record. Past its end there is nothing, unless it ends in a flexible array.
    pub fn at(&self, id: RecordId, byte: u64) -> Vec<Hit> {
        let mut hits = Vec::new();
        self.find_in_record(id, Bits::from_bytes(byte), String::new(), &mut hits);
        hits
    }

    fn find_in_record(&self, id: RecordId, offset: Bits, path: String, hits: &mut Vec<Hit>) {
        let (record, body, layout) = (&self.program[id], self.program.body(id), &self[id]);
        let before = hits.len();
        let open = body.members.last().filter(|_| self.ends_open(id));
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
                None => self.find_in_type(slot.member.ty, record.unit, offset - start, path, hits),
            }
        }
        if hits.len() == before && Some(offset) < layout.size {
            let hole = self
                .explained_holes(id, layout)
                .into_iter()
                .find(|(hole, _)| hole.offset <= offset && offset < hole.offset + hole.size);
            let why =
                hole.map_or("part of a base whose place is not known".to_owned(), |(_, why)| why);
            hits.push(Hit { path, within: 0, ty: None, note: Some(why) });
        }
    }

    fn find_in_type(
        &self,
        mut ty: TypeId,
        unit: UnitId,
        mut offset: Bits,
        mut path: String,
        hits: &mut Vec<Hit>,
    ) {
        for _ in 0..MAX_DEPTH {
            match *self.program.peel(ty) {
                Type::Record(inner) if !self[inner].slots.is_empty() => {
                    return self.find_in_record(inner, offset, path, hits);
                }
                Type::Array { element, .. } => {
                    let Some(stride) =
                        self.size_of(element, unit).filter(|&size| size > Bits::ZERO)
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
}
