//! Decoding the entries of one unit, on demand.

use std::sync::LazyLock;

use gimli::{
    Abbreviations, Attribute, AttributeSpecification, AttributeValue, DebugStrOffsets, DebugStrOffsetsBase, DwAt,
    DwTag, EntriesRaw, Reader as _, UnitHeader, UnitOffset, constants as dw,
};

use super::Home;
use super::index::{At, Entry, Index};
use super::plan::{Kind, Plan, Plans};
use crate::dwarf::Reader;
use crate::dwarf::sections::Tables;
use crate::dwarf::store::Place;
use crate::input::Error;

pub type Value<'a> = AttributeValue<Reader<'a>>;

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

/// The strings as one unit sees them.
#[derive(Clone, Copy)]
pub struct Strings<'a> {
    pub tables: Tables<'a>,
    pub format: gimli::Format,
    pub offsets_base: usize,
}

impl<'a> Strings<'a> {
    pub fn at(table: &'a [u8], offset: usize) -> Result<&'a [u8], Error> {
        let text = table.get(offset..).and_then(|rest| Some(&rest[..memchr::memchr(0, rest)?]));
        text.ok_or_else(|| Error::Damaged("a name lies outside the string table".into()))
    }

    /// An indexed string as a direct reference; any other value as it is.
    pub fn direct(&self, value: Value<'a>) -> gimli::Result<Value<'a>> {
        let AttributeValue::DebugStrOffsetsIndex(index) = value else { return Ok(value) };
        let offsets = DebugStrOffsets::from(self.tables.reader(self.tables.string_offsets));
        offsets
            .get_str_offset(self.format, DebugStrOffsetsBase(self.offsets_base), index)
            .map(AttributeValue::DebugStrRef)
    }

    pub fn get(&self, value: Value<'a>) -> Result<&'a [u8], Error> {
        match self.direct(value)? {
            AttributeValue::String(text) => Ok(text.slice()),
            AttributeValue::DebugStrRef(offset) => Self::at(self.tables.strings, offset.0),
            AttributeValue::DebugStrRefSup(offset) => Self::at(self.tables.shared_strings, offset.0),
            AttributeValue::DebugLineStrRef(offset) => Self::at(self.tables.line_strings, offset.0),
            _ => Err(Error::Damaged("a name is not a string".into())),
        }
    }
}

/// The decoded attributes of one entry.
#[derive(Default)]
pub struct Attributes<'a>(Vec<Attribute<Reader<'a>>>);

impl<'a> Attributes<'a> {
    pub fn get(&self, name: DwAt) -> Option<Value<'a>> {
        self.0.iter().find(|attribute| attribute.name() == name).map(Attribute::raw_value)
    }

    pub fn has(&self, name: DwAt) -> bool {
        self.get(name).is_some_and(|value| !matches!(value, AttributeValue::Flag(false)))
    }

    pub fn number(&self, name: DwAt) -> Option<u64> {
        self.get(name).and_then(unsigned)
    }
}

/// A constant that cannot be negative. In DWARF 2 and 3, gimli takes some 4 and 8-byte ones for section offsets.
pub fn unsigned(value: Value<'_>) -> Option<u64> {
    value.udata_value().or(value.offset_value().map(|offset| offset as u64))
}

/// A constant that is negative only in a signed form.
pub fn integer(value: Value<'_>) -> Option<i128> {
    match value {
        AttributeValue::Sdata(number) => Some(number.into()),
        AttributeValue::Data16(number) => Some(number as i128),
        AttributeValue::Block(bytes) if bytes.len() <= 16 => {
            let append = |number: u128, byte: &u8| number << 8 | u128::from(*byte);
            let big_endian = gimli::Endianity::is_big_endian(bytes.endian());
            Some(if big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) } as i128)
        }
        _ => unsigned(value).map(i128::from),
    }
}

/// A reader of attributes, from an offset that lies inside the unit. [`Plans`] stands in for its abbreviations.
#[inline(always)]
pub fn raw<'a>(unit: Reader<'a>, header: &UnitHeader<Reader<'a>>, offset: usize) -> EntriesRaw<'static, Reader<'a>> {
    static NONE: LazyLock<Abbreviations> = LazyLock::new(Abbreviations::default);
    EntriesRaw::new(unit.range_from(offset..), header.encoding(), &NONE, UnitOffset(offset))
}

/// Decodes the entry at `offset` and steps over it. Returns the place of its plan, unless it is a null entry.
pub fn read_entry<'a>(
    unit: Reader<'a>,
    header: &UnitHeader<Reader<'a>>,
    plans: &Plans,
    offset: &mut usize,
) -> gimli::Result<Option<(usize, Attributes<'a>)>> {
    let mut reader = unit.range_from(*offset..);
    let code @ 1.. = reader.read_uleb128()? else { return Ok(None) };
    let (plan, _) = plans.find(code)?;
    let (mut raw, mut attributes) = (raw(unit, header, unit.len() - reader.len()), Attributes::default());
    raw.read_attributes(plans.attributes(plan), &mut attributes.0)?;
    *offset = raw.next_offset().0;
    Ok(Some((plan, attributes)))
}

/// A unit that has been indexed.
#[derive(Clone, Copy)]
pub struct Entries<'a> {
    pub bytes: Reader<'a>,
    pub header: &'a UnitHeader<Reader<'a>>,
    pub plans: &'a Plans,
    pub index: &'a Index,
    pub strings: Strings<'a>,
    pub home: Home,
    /// The unit's offset in its section.
    pub start: u64,
}

impl<'a> Entries<'a> {
    #[inline]
    pub fn entry(&self, at: At) -> &'a Entry {
        &self.index.entries[at as usize]
    }

    #[inline]
    pub fn plan(&self, at: At) -> &'a Plan {
        &self.plans.plans[self.entry(at).plan as usize]
    }

    #[inline]
    pub fn tag(&self, at: At) -> DwTag {
        self.plan(at).tag
    }

    #[inline]
    pub fn kind(&self, at: At) -> Kind {
        self.entry(at).kind
    }

    /// What an entry's attributes are, and a reader at the first.
    #[inline(always)]
    pub fn start(&self, at: At) -> (&'a [AttributeSpecification], EntriesRaw<'static, Reader<'a>>) {
        let entry = self.entry(at);
        (self.plans.attributes(entry.plan as usize), raw(self.bytes, self.header, entry.attributes()))
    }

    pub fn attributes(&self, at: At) -> gimli::Result<Attributes<'a>> {
        Ok(read_entry(self.bytes, self.header, self.plans, &mut (self.entry(at).offset as usize))?
            .unwrap_or_default()
            .1)
    }

    /// One attribute of an entry.
    pub fn attribute(&self, at: At, name: DwAt) -> gimli::Result<Option<Value<'a>>> {
        let (specs, mut raw) = self.start(at);
        let Some(position) = specs.iter().position(|spec| spec.name() == name) else { return Ok(None) };
        raw.skip_attributes(&specs[..position])?;
        Ok(Some(raw.read_attribute(specs[position])?.raw_value()))
    }

    /// The name, or nothing.
    pub fn name(&self, attributes: &Attributes<'a>) -> Result<&'a [u8], Error> {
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
            Some(AttributeValue::DebugInfoRef(offset)) => match (offset.0 as u64).checked_sub(self.start) {
                Some(within) if within < self.bytes.len() as u64 => self.local(within as usize),
                _ => Reference::Foreign(self.place(offset.0 as u64)),
            },
            Some(AttributeValue::DebugInfoRefSup(offset)) => Reference::Foreign(Place::Shared(offset.0 as u64)),
            Some(AttributeValue::DebugTypesRef(signature)) => Reference::Foreign(Place::Signature(signature.0)),
            Some(_) => Reference::Unread,
        }
    }

    pub fn follow(&self, at: At, name: DwAt) -> gimli::Result<Reference> {
        Ok(self.reference(self.attribute(at, name)?))
    }

    /// The entry under any typedefs and qualifiers, if this unit has it.
    pub fn peel(&self, mut reference: Reference) -> gimli::Result<Option<At>> {
        for _ in 0..64 {
            let Reference::Local(at) = reference else { break };
            if !matches!(self.kind(at), Kind::Typedef | Kind::Qualifier) {
                return Ok(Some(at));
            }
            reference = self.follow(at, dw::DW_AT_type)?;
        }
        Ok(None)
    }

    /// The size in bytes of a scalar or enum that this unit has.
    pub fn scalar_size(&self, reference: Reference) -> gimli::Result<Option<u64>> {
        let size = self.peel(reference)?.map(|at| self.attribute(at, dw::DW_AT_byte_size)).transpose()?;
        Ok(size.flatten().and_then(unsigned))
    }
}
