//! The attributes of one entry, each decoded when it is asked for.

use std::sync::LazyLock;

use gimli::{Abbreviations, AttributeValue, DwAt, Encoding, EntriesRaw, Reader as _, UnitOffset};

use super::plan::{Plan, Plans};
use crate::load::dwarf::Reader;
use crate::load::object::number_in;

pub type Value<'a> = AttributeValue<Reader<'a>>;

/// The bytes of a unit, and what it takes to decode them.
#[derive(Clone, Copy)]
pub struct Decoder<'a, 'p> {
    pub bytes: Reader<'a>,
    pub encoding: Encoding,
    pub plans: &'p Plans,
}

#[derive(Clone, Copy)]
pub struct EntryAttributes<'a, 'p> {
    pub decoder: &'p Decoder<'a, 'p>,
    pub plan: &'p Plan,
    /// The offset of the first.
    pub start: usize,
    /// The offset of the first after any name at the start, if it is known.
    pub after_name: Option<usize>,
}

impl<'a, 'p> Decoder<'a, 'p> {
    /// A reader of attributes, from an offset that lies inside the unit. [`Plans`] stands in for its abbreviations.
    #[inline(always)]
    pub fn raw(&self, offset: usize) -> EntriesRaw<'static, Reader<'a>> {
        static NONE: LazyLock<Abbreviations> = LazyLock::new(Abbreviations::default);
        EntriesRaw::new(self.bytes.range_from(offset..), self.encoding, &NONE, UnitOffset(offset))
    }

    /// Checks the entry at `offset` and steps over it. A null entry gives nothing.
    pub fn entry(&'p self, offset: &mut usize) -> gimli::Result<Option<EntryAttributes<'a, 'p>>> {
        let mut reader = self.bytes.range_from(*offset..);
        let code @ 1.. = reader.read_uleb128()? else { return Ok(None) };
        let (plan, start) =
            (&self.plans.plans[self.plans.find(code)?], self.bytes.len() - reader.len());
        let mut raw = self.raw(start);
        self.plans
            .attributes(plan)
            .iter()
            .try_for_each(|&spec| raw.read_attribute(spec).map(drop))?;
        *offset = raw.next_offset().0;
        Ok(Some(EntryAttributes { decoder: self, plan, start, after_name: None }))
    }
}

impl<'a> EntryAttributes<'a, '_> {
    /// One that cannot be decoded counts as absent. The fingerprint has refused any such that a layout depends on.
    #[inline(always)]
    pub fn get(&self, name: DwAt) -> Option<Value<'a>> {
        if self.plan.may_have(name) { self.decode(name) } else { None }
    }

    fn decode(&self, name: DwAt) -> Option<Value<'a>> {
        let EntryAttributes { decoder, plan, start, after_name } = *self;
        let specs = decoder.plans.attributes(plan);
        let position = specs.iter().position(|spec| spec.name() == name)?;
        let place =
            after_name.zip(decoder.plans.place(plan, position)).map(|(base, place)| base + place);
        let mut raw = decoder.raw(place.unwrap_or(start));
        if place.is_none() {
            raw.skip_attributes(&specs[..position]).ok()?;
        }
        Some(raw.read_attribute_inline(specs[position]).ok()?.raw_value())
    }

    #[inline(always)]
    pub fn has(&self, name: DwAt) -> bool {
        self.get(name).is_some_and(|value| !matches!(value, AttributeValue::Flag(false)))
    }

    #[inline(always)]
    pub fn number(&self, name: DwAt) -> Option<u64> {
        self.get(name).and_then(unsigned)
    }
}

/// A constant that cannot be negative. In DWARF 2 and 3, gimli takes some 4 and 8-byte ones for section offsets.
pub fn unsigned(value: Value<'_>) -> Option<u64> {
    value.udata_value().or_else(|| value.offset_value().map(|offset| offset as u64))
}

/// A constant that is negative only in a signed form.
pub fn integer(value: Value<'_>) -> Option<i128> {
    match value {
        AttributeValue::Sdata(number) => Some(number.into()),
        AttributeValue::Data16(number) => Some(number as i128),
        AttributeValue::Block(bytes) if bytes.len() <= 16 => {
            Some(number_in(&bytes, gimli::Endianity::is_big_endian(bytes.endian())) as i128)
        }
        _ => unsigned(value).map(i128::from),
    }
}
