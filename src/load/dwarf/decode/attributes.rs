//! The attributes of one entry, each decoded by gimli when it is asked for (DWARF 5, section
//! 7.5.4).

use std::sync::LazyLock;

use gimli::{Abbreviations, AttributeValue, DwAt, Encoding, EntriesRaw, Reader as _, UnitOffset};

use super::plan::{Plan, Plans};
use super::{Entry, EntryKind, Part, Reader};
use crate::load::object::number_in;

pub(crate) type Value<'a> = AttributeValue<Reader<'a>>;

/// The bytes of a unit, and what it takes to decode them.
#[derive(Clone, Copy)]
pub(crate) struct Decoder<'a, 'p> {
    pub bytes: Reader<'a>,
    pub encoding: Encoding,
    pub plans: &'p Plans,
}

#[derive(Clone, Copy)]
pub(crate) struct EntryAttributes<'a, 'p> {
    pub decoder: &'p Decoder<'a, 'p>,
    pub plan: &'p Plan,
    /// The offset of the first attribute in the unit.
    pub start: usize,
    /// The offset that follows an inline name at the start, if it is known. Without such a name it
    /// is `start`.
    pub after_name: Option<usize>,
    /// Whether only the attributes that a fingerprint covers may be read.
    pub only_parts: bool,
}

impl<'a, 'p> Decoder<'a, 'p> {
    #[inline(always)]
    pub(crate) fn plan(&self, entry: &Entry) -> &'p Plan {
        &self.plans.plans[entry.plan as usize]
    }

    /// The attributes of an entry that a type may be built from.
    #[inline]
    pub(crate) fn parts(&'p self, entry: &Entry) -> EntryAttributes<'a, 'p> {
        EntryAttributes {
            decoder: self,
            plan: self.plan(entry),
            start: entry.attributes(),
            after_name: entry.after_name(),
            only_parts: true,
        }
    }

    /// gimli's reader of attributes, from an offset inside the unit. It is given no abbreviations,
    /// since the caller takes each attribute's form from a [`Plan`].
    #[inline(always)]
    pub(crate) fn raw(&self, offset: usize) -> EntriesRaw<'static, Reader<'a>> {
        static NONE: LazyLock<Abbreviations> = LazyLock::new(Abbreviations::default);
        EntriesRaw::new(self.bytes.range_from(offset..), self.encoding, &NONE, UnitOffset(offset))
    }

    /// The attributes of the entry at `offset`, which are all checked. A null entry gives `None`.
    pub(crate) fn checked_entry(
        &'p self,
        offset: usize,
    ) -> gimli::Result<Option<EntryAttributes<'a, 'p>>> {
        let mut reader = self.bytes.range_from(offset..);
        let code @ 1.. = reader.read_uleb128()? else { return Ok(None) };
        let (plan, start) = (
            &self.plans.plans[self.plans.table.find(code)?.plan as usize],
            self.bytes.len() - reader.len(),
        );
        let mut raw = self.raw(start);
        self.plans
            .attributes(plan)
            .iter()
            .try_for_each(|&spec| raw.read_attribute(spec).map(drop))?;
        Ok(Some(EntryAttributes {
            decoder: self,
            plan,
            start,
            after_name: None,
            only_parts: false,
        }))
    }
}

impl<'a> EntryAttributes<'a, '_> {
    /// The value of an attribute. One that cannot be decoded counts as absent, which is safe
    /// because the fingerprint has already refused the unit if a type depends on it.
    #[inline(always)]
    pub(crate) fn get(&self, name: DwAt) -> Option<Value<'a>> {
        if !self.plan.may_have(name) {
            return None;
        }
        debug_assert!(
            !self.only_parts || Part::of(name, EntryKind::of(self.plan.tag)) != Part::Nothing,
            "{name} of {} is read, but the fingerprint does not cover it",
            self.plan.tag
        );
        self.decode(name)
    }

    fn decode(&self, name: DwAt) -> Option<Value<'a>> {
        let EntryAttributes { decoder, plan, start, after_name, .. } = *self;
        let specs = decoder.plans.attributes(plan);
        let position = specs.iter().position(|spec| spec.name() == name)?;
        let fixed = after_name
            .zip(decoder.plans.fixed_offset(plan, position))
            .map(|(base, fixed)| base + fixed);
        let mut raw = decoder.raw(fixed.unwrap_or(start));
        if fixed.is_none() {
            raw.skip_attributes(&specs[..position]).ok()?;
        }
        Some(raw.read_attribute_inline(specs[position]).ok()?.raw_value())
    }

    /// Whether a flag, or any other attribute, is there and not false.
    #[inline(always)]
    pub(crate) fn has(&self, name: DwAt) -> bool {
        self.get(name).is_some_and(|value| !matches!(value, AttributeValue::Flag(false)))
    }

    #[inline(always)]
    pub(crate) fn number(&self, name: DwAt) -> Option<u64> {
        self.get(name).and_then(unsigned)
    }
}

/// A constant that cannot be negative. DWARF 2 and 3 use `data4` and `data8` for section offsets
/// too, so gimli may have taken it for one.
pub(crate) fn unsigned(value: Value<'_>) -> Option<u64> {
    value.udata_value().or_else(|| value.offset_value().map(|offset| offset as u64))
}

/// A constant that is negative only in a signed form.
pub(crate) fn integer(value: Value<'_>) -> Option<i128> {
    match value {
        AttributeValue::Sdata(number) => Some(number.into()),
        AttributeValue::Data16(number) => Some(number as i128),
        AttributeValue::Block(bytes) if bytes.len() <= 16 => {
            Some(number_in(&bytes, gimli::Endianity::is_big_endian(bytes.endian())) as i128)
        }
        _ => unsigned(value).map(i128::from),
    }
}
