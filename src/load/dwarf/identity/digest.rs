//! Reading the [`Part`]s of one entry, ready to be hashed.
//!
//! There are two ways to the same [`Digest`]. The fast one reads bytes at the offsets that the
//! entry's plan gives, and serves nearly every entry of gcc and clang. The plain one decodes each
//! attribute with gimli, and serves any form. A test holds the first to the second.

use gimli::{AttributeValue, DebugStrOffsetsIndex, constants as dw};
use xxhash_rust::xxh3::xxh3_64;

use crate::load::dwarf::decode::Failure;
use crate::load::dwarf::decode::{
    At, Entries, Entry, Part, Raw, Reference, Strings, Value, integer, mix, tag_key, unsigned,
    weight,
};
use crate::load::object::number_in;

/// The parts of one entry.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Digest {
    /// The weighted sum of its tag and numeric attributes.
    pub numbers: u64,
    /// A number that stands for its name, or 0 if it has none.
    pub name: u64,
    /// Its type, which [`Digests::target`] looks up.
    ty: TypeLink,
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

/// A reference that may not have been looked up yet, since a name's key does not need it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum TypeLink {
    Raw(u32),
    Found(Reference),
}

impl Default for TypeLink {
    fn default() -> TypeLink {
        TypeLink::Raw(0)
    }
}

/// Reads the digests of one unit's entries.
#[derive(Clone, Copy)]
pub(crate) struct Digests<'a> {
    pub entries: &'a Entries<'a>,
    /// Whether a linker has stored each string once. Then a string's offset stands for it, and it
    /// need not be read.
    pub merged_strings: bool,
}

impl<'a> Digests<'a> {
    #[inline(always)]
    pub(crate) fn of(&self, at: At) -> Result<Digest, Failure> {
        self.of_entry(self.entries.entry(at))
    }

    #[inline(always)]
    pub(crate) fn of_entry(&self, entry: &Entry) -> Result<Digest, Failure> {
        self.fast(entry).map_or_else(|| self.decoded(entry), Ok)
    }

    /// Enough of a digest to say where an entry's name and definition are. Its `name` only tells
    /// whether there is one.
    pub(crate) fn outline(&self, at: At) -> Result<Digest, Failure> {
        let plan = self.entries.plan(at);
        if plan.parts.is_none() {
            return self.decoded(self.entries.entry(at));
        }
        Ok(Digest { name: plan.named.into(), declaration: plan.declares, ..Digest::default() })
    }

    /// Just the `file` and the `position` of a digest, which spares hashing the name.
    #[inline]
    pub(crate) fn place(&self, entry: &Entry) -> Result<(u32, u64), Failure> {
        match self.raw(entry) {
            Some(raw) => Ok((raw.file, raw.position)),
            None => self.decoded(entry).map(|digest| (digest.file, digest.position)),
        }
    }

    #[inline(always)]
    pub(crate) fn raw(&self, entry: &Entry) -> Option<Raw> {
        let decoder = &self.entries.decoder;
        let window = decoder.bytes.slice().get(entry.after_name()?..)?.first_chunk()?;
        Some(decoder.plan(entry).parts.as_ref()?.read(window))
    }

    /// The digest of an entry whose parts all lie at fixed offsets.
    #[inline(always)]
    pub(crate) fn fast(&self, entry: &Entry) -> Option<Digest> {
        let (plan, raw) = (self.entries.decoder.plan(entry), self.raw(entry)?);
        Some(Digest {
            numbers: raw.numbers,
            name: match raw.string.checked_sub(1) {
                None if !plan.named => 0,
                None => inline_key(
                    &self.entries.decoder.bytes[entry.attributes()..entry.after_name()? - 1],
                ),
                Some(index) if plan.parts.as_ref()?.name_is_index => self
                    .text_key(AttributeValue::DebugStrOffsetsIndex(DebugStrOffsetsIndex(
                        index as usize,
                    )))
                    .ok()?,
                Some(offset) => self.string_key(offset as usize).ok()?,
            },
            ty: TypeLink::Raw(raw.ty),
            declaration: plan.declares,
            file: raw.file,
            position: raw.position,
            ..Digest::default()
        })
    }

    /// What an entry's `DW_AT_type` refers to.
    #[inline(always)]
    pub(crate) fn target(&self, digest: &Digest) -> Reference {
        match digest.ty {
            TypeLink::Raw(ty) => self.reference(ty),
            TypeLink::Found(found) => found,
        }
    }

    /// What a [`Raw::ty`] refers to.
    #[inline(always)]
    pub(crate) fn reference(&self, ty: u32) -> Reference {
        if ty == 0 { Reference::Absent } else { self.entries.local(ty as usize) }
    }

    /// The key of a name that is given as in [`short_name`].
    #[inline(always)]
    pub(crate) fn name_key(&self, name: u64) -> Result<u64, Failure> {
        if self.merged_strings || name >> 32 == 0 {
            Ok(name)
        } else {
            self.string_key((name >> 32) as usize - 1)
        }
    }

    /// The digest of an entry in any form.
    #[inline(never)]
    pub(crate) fn decoded(&self, entry: &Entry) -> Result<Digest, Failure> {
        let (entries, decoder) = (self.entries, &self.entries.decoder);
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
                Part::Type => digest.ty = TypeLink::Found(entries.reference(Some(value))),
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
    fn string_key(&self, offset: usize) -> Result<u64, Failure> {
        match self.merged_strings {
            true => Ok((offset as u64 + 1).rotate_left(32)),
            false => Ok(xxh3_64(Strings::at(self.entries.strings.tables.strings, offset)?)),
        }
    }

    fn text_key(&self, value: Value<'a>) -> Result<u64, Failure> {
        match self.entries.strings.direct(value)? {
            AttributeValue::DebugStrRef(offset) => self.string_key(offset.0),
            AttributeValue::String(text) => Ok(inline_key(&text)),
            value => Ok(xxh3_64(self.entries.strings.get(value)?)),
        }
    }
}

/// The key of a name that lies in its entry.
fn inline_key(name: &[u8]) -> u64 {
    if name.len() < 4 { number_in(name, false) as u64 } else { xxh3_64(name) }
}

/// A name as one number: up to three `letters` that lie in its entry, or else a [`Raw::string`].
#[inline(always)]
pub(crate) fn short_name(letters: u32, string: u32) -> u64 {
    u64::from(letters) | u64::from(string) << 32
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

    use crate::load::dwarf::decode::tests::{all_entries, each_fixture_unit};

    #[test]
    fn the_fast_digest_is_the_decoded_one() {
        let mut compared = 0;
        each_fixture_unit(|file, entries| {
            for entry in all_entries(entries).into_iter().skip(1) {
                for merged_strings in [false, true] {
                    let digests = Digests { entries, merged_strings };
                    let Some(fast) = digests.fast(&entry) else { continue };
                    let [fast, decoded] = [fast, digests.decoded(&entry).unwrap()].map(|digest| {
                        Digest { ty: TypeLink::Found(digests.target(&digest)), ..digest }
                    });
                    assert_eq!(fast, decoded, "{file} {}", entry.offset);
                    compared += 1;
                }
            }
        });
        assert!(compared > 5000, "{compared}");
    }
}
