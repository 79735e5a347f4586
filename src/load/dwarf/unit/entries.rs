//! The entries of an indexed unit: their names, and what they refer to.

use gimli::{AttributeValue, DebugStrOffsets, DebugStrOffsetsBase, DwAt, DwTag, constants as dw};

use super::Home;
use super::attributes::{Decoder, EntryAttributes, Value};
use super::index::{At, Entry, Index};
use super::kind::EntryKind;
use super::plan::Plan;
use crate::load::dwarf::sections::Tables;
use crate::load::dwarf::store::Place;
use crate::problem::Cause;

/// What an attribute refers to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reference {
    /// There is no such attribute.
    #[default]
    Absent,
    Local(At),
    Foreign(Place),
    /// An entry of a kind that holes does not read.
    Unread,
}

impl Reference {
    pub fn foreign(self) -> Option<Place> {
        if let Reference::Foreign(place) = self { Some(place) } else { None }
    }

    pub fn local(self) -> Option<At> {
        if let Reference::Local(at) = self { Some(at) } else { None }
    }
}

/// The strings as one unit sees them.
#[derive(Clone, Copy)]
pub struct Strings<'a> {
    pub tables: Tables<'a>,
    pub format: gimli::Format,
    pub offsets_base: usize,
}

impl<'a> Strings<'a> {
    pub fn at(table: &'a [u8], offset: usize) -> Result<&'a [u8], Cause> {
        let text = table.get(offset..).and_then(|rest| Some(&rest[..memchr::memchr(0, rest)?]));
        text.ok_or_else(|| Cause::Damaged("a name lies outside the string table".into()))
    }

    /// An indexed string as a direct reference; any other value as it is.
    pub fn direct(&self, value: Value<'a>) -> gimli::Result<Value<'a>> {
        let AttributeValue::DebugStrOffsetsIndex(index) = value else { return Ok(value) };
        let offsets = DebugStrOffsets::from(self.tables.reader(self.tables.string_offsets));
        offsets
            .get_str_offset(self.format, DebugStrOffsetsBase(self.offsets_base), index)
            .map(AttributeValue::DebugStrRef)
    }

    pub fn get(&self, value: Value<'a>) -> Result<&'a [u8], Cause> {
        match self.direct(value)? {
            AttributeValue::String(text) => Ok(text.slice()),
            AttributeValue::DebugStrRef(offset) => Self::at(self.tables.strings, offset.0),
            AttributeValue::DebugStrRefSup(offset) => {
                Self::at(self.tables.shared_strings, offset.0)
            }
            AttributeValue::DebugLineStrRef(offset) => Self::at(self.tables.line_strings, offset.0),
            _ => Err(Cause::Damaged("a name is not a string".into())),
        }
    }
}

/// A unit that has been indexed.
#[derive(Clone, Copy)]
pub struct Entries<'a> {
    pub decoder: &'a Decoder<'a, 'a>,
    pub index: &'a Index,
    pub strings: Strings<'a>,
    pub home: Home,
    /// The unit's offset in its section.
    pub start: u64,
}

impl<'a> Entries<'a> {
    pub fn all(&self) -> std::ops::Range<At> {
        0..self.index.len() as At
    }

    #[inline]
    pub fn entry(&self, at: At) -> &'a Entry {
        &self.index.entries[at as usize]
    }

    #[inline]
    pub fn plan(&self, at: At) -> &'a Plan {
        &self.decoder.plans.plans[self.entry(at).plan as usize]
    }

    #[inline]
    pub fn tag(&self, at: At) -> DwTag {
        self.plan(at).tag
    }

    #[inline]
    pub fn kind(&self, at: At) -> EntryKind {
        self.entry(at).kind
    }

    #[inline]
    pub fn attributes(&self, at: At) -> EntryAttributes<'a, 'a> {
        let entry = self.entry(at);
        EntryAttributes {
            decoder: self.decoder,
            plan: self.plan(at),
            start: entry.attributes(),
            after_name: entry.after_name(),
        }
    }

    /// The name, or nothing.
    pub fn name(&self, attributes: &EntryAttributes<'a, '_>) -> Result<&'a [u8], Cause> {
        attributes.get(dw::DW_AT_name).map_or(Ok(&[]), |value| self.strings.get(value))
    }

    #[inline]
    pub fn local(&self, offset: usize) -> Reference {
        self.index.find(offset).map_or(Reference::Unread, Reference::Local)
    }

    /// How other units refer to an offset in this one.
    pub fn place(&self, offset: u64) -> Place {
        if self.home == Home::Shared { Place::Shared(offset) } else { Place::Main(offset) }
    }

    pub fn reference(&self, value: Option<Value<'a>>) -> Reference {
        match value {
            None => Reference::Absent,
            Some(AttributeValue::UnitRef(offset)) => self.local(offset.0),
            Some(AttributeValue::DebugInfoRef(offset)) => {
                match (offset.0 as u64).checked_sub(self.start) {
                    Some(within) if within < self.decoder.bytes.len() as u64 => {
                        self.local(within as usize)
                    }
                    _ => Reference::Foreign(self.place(offset.0 as u64)),
                }
            }
            Some(AttributeValue::DebugInfoRefSup(offset)) => {
                Reference::Foreign(Place::Shared(offset.0 as u64))
            }
            Some(AttributeValue::DebugTypesRef(signature)) => {
                Reference::Foreign(Place::Signature(signature.0))
            }
            Some(_) => Reference::Unread,
        }
    }

    pub fn follow(&self, at: At, name: DwAt) -> Reference {
        self.reference(self.attributes(at).get(name))
    }

    /// The entry under any typedefs and qualifiers, if this unit has it.
    pub fn peel(&self, mut reference: Reference) -> Option<At> {
        for _ in 0..64 {
            let Reference::Local(at) = reference else { break };
            if !matches!(self.kind(at), EntryKind::Typedef | EntryKind::Qualifier) {
                return Some(at);
            }
            reference = self.follow(at, dw::DW_AT_type);
        }
        None
    }

    /// The size in bytes of an entry's type, if that is a scalar or enum that this unit has.
    pub fn scalar_size(&self, attributes: &EntryAttributes<'a, '_>) -> Option<u64> {
        self.attributes(self.peel(self.reference(attributes.get(dw::DW_AT_type)))?)
            .number(dw::DW_AT_byte_size)
    }
}
