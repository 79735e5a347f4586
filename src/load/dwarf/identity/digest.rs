//! Reading the [`Part`]s of one entry, ready to be hashed.
//!
//! There are two ways to the same [`Digest`]. The fast one reads bytes at the offsets that the
//! entry's plan gives, and serves nearly every entry of gcc and clang. The plain one decodes each
//! attribute with gimli, and serves any form. A test holds the first to the second.

use gimli::{AttributeValue, DebugStrOffsetsIndex, constants as dw};
use xxhash_rust::xxh3::xxh3_64;

use crate::load::dwarf::decode::{
    At, Entries, Entry, Part, Reference, Strings, Value, integer, mix, tag_key, unsigned, weight,
};
use crate::problem::Cause;

/// The parts of one entry.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Digest {
    /// The weighted sum of its tag and numeric attributes.
    pub numbers: u64,
    /// A hash of its name, or 0 if it has none.
    pub name: u64,
    pub ty: Reference,
    /// The declaration that it completes.
    pub origin: Reference,
    /// The type unit that it stands for, or the class of a pointer to a member.
    pub other: Reference,
    pub declaration: bool,
    /// One more than the number of its source file in this unit, or 0 if it has none.
    pub file: u32,
    /// Its line in the low half, and its column in the high half.
    pub position: u64,
}

/// Reads the digests of one unit's entries.
#[derive(Clone, Copy)]
pub struct Digests<'a> {
    pub entries: Entries<'a>,
    /// Set if a linker has stored each string once. Then this number and an offset stand for a
    /// string, which need not be read.
    pub string_salt: Option<u64>,
}

impl<'a> Digests<'a> {
    #[inline(always)]
    pub fn of(&self, at: At) -> Result<Digest, Cause> {
        self.of_entry(self.entries.entry(at))
    }

    #[inline(always)]
    pub fn of_entry(&self, entry: &Entry) -> Result<Digest, Cause> {
        self.fast(entry).map_or_else(|| self.decoded(entry), Ok)
    }

    /// Enough of a digest to say where an entry's name and definition are. Its `name` only tells
    /// whether there is one.
    pub fn outline(&self, at: At) -> Result<Digest, Cause> {
        let plan = self.entries.plan(at);
        if plan.parts.is_none() {
            return self.decoded(self.entries.entry(at));
        }
        Ok(Digest { name: plan.named.into(), declaration: plan.declares, ..Digest::default() })
    }

    /// The digest of an entry whose parts all lie at fixed offsets.
    #[inline(always)]
    pub fn fast(&self, entry: &Entry) -> Option<Digest> {
        let (entries, plan) = (&self.entries, self.entries.decoder.plan(entry));
        let (parts, bytes) = (plan.parts.as_ref()?, entries.decoder.bytes);
        let start = entry.after_name()?;
        let window = bytes.get(start..)?.first_chunk()?;
        let share = |i: usize| parts.weights[i].wrapping_mul(parts.numbers[i].read(window).into());
        let place = |i: usize| parts.place[i].read(window).wrapping_add(parts.constant_place[i]);
        let name = parts.name.read(window) as usize;
        Some(Digest {
            numbers: parts.constant.wrapping_add(share(0)).wrapping_add(share(1)),
            name: match parts.name.mask {
                0 if start == entry.attributes() => 0,
                0 => xxh3_64(&bytes[entry.attributes()..start - 1]),
                _ if parts.name_is_index => {
                    let index = AttributeValue::DebugStrOffsetsIndex(DebugStrOffsetsIndex(name));
                    self.text_key(index).ok()?
                }
                _ => self.string_key(name).ok()?,
            },
            ty: match parts.ty.mask {
                0 => Reference::Absent,
                _ => entries.local(parts.ty.read(window) as usize),
            },
            declaration: plan.declares,
            file: place(0),
            position: u64::from(place(1)) | u64::from(place(2)) << 32,
            ..Digest::default()
        })
    }

    /// The digest of an entry in any form.
    #[inline(never)]
    pub fn decoded(&self, entry: &Entry) -> Result<Digest, Cause> {
        let (entries, decoder) = (&self.entries, self.entries.decoder);
        let (plan, mut raw) = (decoder.plan(entry), decoder.raw(entry.attributes()));
        let mut digest = Digest { numbers: tag_key(plan.tag), ..Digest::default() };
        for &spec in decoder.plans.attributes(plan) {
            let value = raw.read_attribute_inline(spec)?.raw_value();
            let small = || unsigned(value).map_or(0, |number| number as u32);
            let mut count = |times: u64| {
                let share = weight(spec.name()).wrapping_mul(times);
                digest.numbers = digest.numbers.wrapping_add(share);
            };
            match Part::of(spec.name(), entry.kind) {
                Part::Nothing => {}
                Part::Name => digest.name = self.text_key(value)?,
                Part::Type => digest.ty = entries.reference(Some(value)),
                Part::Origin => digest.origin = entries.reference(Some(value)),
                Part::Other => digest.other = entries.reference(Some(value)),
                Part::Declaration => digest.declaration = value != AttributeValue::Flag(false),
                Part::Number if spec.name() == dw::DW_AT_GNU_template_name => {
                    count(self.text_key(value)?);
                }
                Part::Number => count(number_key(value).wrapping_add(1)),
                part @ (Part::File | Part::Line | Part::Column) => {
                    count(1);
                    match part {
                        Part::File => digest.file = small().wrapping_add(1),
                        Part::Line => digest.position |= u64::from(small()),
                        _ => digest.position |= u64::from(small()) << 32,
                    }
                }
            }
        }
        Ok(digest)
    }

    #[inline(always)]
    fn string_key(&self, offset: usize) -> Result<u64, Cause> {
        match self.string_salt {
            Some(salt) => Ok(salt.wrapping_add(offset as u64)),
            None => Strings::at(self.entries.strings.tables.strings, offset).map(xxh3_64),
        }
    }

    fn text_key(&self, value: Value<'a>) -> Result<u64, Cause> {
        match self.entries.strings.direct(value)? {
            AttributeValue::DebugStrRef(offset) => self.string_key(offset.0),
            value => self.entries.strings.get(value).map(xxh3_64),
        }
    }
}

/// A constant that fits stands for itself. A negative or wide one, or an expression, is hashed.
fn number_key(value: Value<'_>) -> u64 {
    match (value, value.exprloc_value()) {
        (_, Some(expression)) => xxh3_64(&expression.0),
        (AttributeValue::Flag(flag), _) => flag.into(),
        _ => integer(value).map_or(mix(0, 0), |number| {
            u64::try_from(number).unwrap_or(mix(number as u64, (number >> 64) as u64))
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::load::dwarf::decode::EntryKind;
    use crate::load::dwarf::decode::tests::each_fixture_unit;

    #[test]
    fn the_fast_digest_is_the_decoded_one() {
        let mut compared = 0;
        each_fixture_unit(|file, entries| {
            let enums = entries.all().filter(|&at| entries.kind(at) == EntryKind::Enum);
            let enumerators = enums.flat_map(|at| entries.enumerators(at)).map(Result::unwrap);
            // The unit's own entry is of no kind, and is never digested.
            for entry in entries.all().skip(1).map(|at| *entries.entry(at)).chain(enumerators) {
                for string_salt in [None, Some(7)] {
                    let digests = Digests { entries, string_salt };
                    let Some(fast) = digests.fast(&entry) else { continue };
                    assert_eq!(fast, digests.decoded(&entry).unwrap(), "{file} {}", entry.offset);
                    compared += 1;
                }
            }
        });
        assert!(compared > 5000, "{compared}");
    }
}
