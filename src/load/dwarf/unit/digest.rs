//! Reading the attributes of one entry that its fingerprint is made from.

use gimli::{AttributeValue, DebugStrOffsetsIndex, constants as dw};
use xxhash_rust::xxh3::xxh3_64;

use super::Scanner;
use super::attributes::{Value, integer};
use super::entries::{Reference, Strings};
use super::fields::{Part, weight};
use super::fingerprint::mix;
use super::index::At;
use crate::problem::Cause;

/// The attributes of one entry that identify a type.
#[derive(Clone, Copy, Default)]
pub struct Digest {
    pub numbers: u64,
    /// A hash of the name, or 0.
    pub name: u64,
    pub ty: Reference,
    /// The declaration that it completes.
    pub origin: Reference,
    /// The type unit that it stands for, or the class of a member pointer.
    pub other: Reference,
    pub declaration: bool,
}

impl Digest {
    /// A fingerprint with one more child, which refers to `target`.
    #[inline(always)]
    pub fn joined(&self, key: u64, target: u64) -> u64 {
        mix(key.wrapping_add(self.name), self.numbers ^ target)
    }
}

impl<'a> Scanner<'a> {
    pub fn digest(&self, at: At) -> Result<Digest, Cause> {
        self.usual_digest(at).map_or_else(|| self.decode_digest(at), Ok)
    }

    /// As much of it as says where an entry's name and definition are. Its `name` only tells whether there is one.
    pub fn outline(&self, at: At) -> Result<Digest, Cause> {
        let plan = self.entries.plan(at);
        let usual =
            |_| Digest { name: plan.named.into(), declaration: plan.declares, ..Digest::default() };
        plan.fields.as_ref().map(usual).map_or_else(|| self.decode_digest(at), Ok)
    }

    /// The digest of an entry whose parts all lie at fixed places, as nearly all do.
    #[inline(always)]
    pub fn usual_digest(&self, at: At) -> Option<Digest> {
        let (entries, entry, plan) = (&self.entries, self.entries.entry(at), self.entries.plan(at));
        let (fields, bytes, start) =
            (plan.fields.as_ref()?, entries.decoder.bytes, entry.after_name()?);
        let window = bytes.get(start..)?.first_chunk()?;
        let share = |index: usize| {
            fields.weights[index].wrapping_mul(u64::from(fields.numbers[index].read(window)) + 1)
        };
        let name = fields.name.read(window) as usize;
        Some(Digest {
            numbers: fields
                .constant
                .wrapping_add(share(0))
                .wrapping_add(share(1))
                .wrapping_add(share(2)),
            name: match fields.name.mask {
                0 if start == entry.attributes() => 0,
                0 => xxh3_64(&bytes[entry.attributes()..start - 1]),
                _ if fields.name_is_index => self
                    .text_key(AttributeValue::DebugStrOffsetsIndex(DebugStrOffsetsIndex(name)))
                    .ok()?,
                _ => self.string_key(name).ok()?,
            },
            ty: if fields.ty.mask == 0 {
                Reference::Absent
            } else {
                entries.local(fields.ty.read(window) as usize)
            },
            declaration: plan.declares,
            ..Digest::default()
        })
    }

    /// The same digest, for an entry in any form.
    #[inline(never)]
    pub fn decode_digest(&self, at: At) -> Result<Digest, Cause> {
        let decoder = self.entries.decoder;
        let (specs, mut raw) = (
            decoder.plans.attributes(self.entries.plan(at)),
            decoder.raw(self.entries.entry(at).attributes()),
        );
        let mut digest = Digest::default();
        for &spec in specs {
            let value = raw.read_attribute_inline(spec)?.raw_value();
            match Part::of(spec.name(), self.entries.kind(at)) {
                Part::Nothing => {}
                Part::Name => digest.name = self.text_key(value)?,
                Part::Type => digest.ty = self.entries.reference(Some(value)),
                Part::Origin => digest.origin = self.entries.reference(Some(value)),
                Part::Other => digest.other = self.entries.reference(Some(value)),
                Part::Declaration => {
                    digest.declaration = !matches!(value, AttributeValue::Flag(false))
                }
                Part::Number => {
                    let number = match (value, value.exprloc_value()) {
                        (_, Some(expression)) => xxh3_64(&expression.0),
                        (AttributeValue::Flag(flag), _) => flag.into(),
                        _ if spec.name() == dw::DW_AT_GNU_template_name => self.text_key(value)?,
                        _ => integer(value).map_or(mix(0, 0), |number| {
                            u64::try_from(number)
                                .unwrap_or(mix(number as u64, (number >> 64) as u64))
                        }),
                    };
                    digest.numbers = digest
                        .numbers
                        .wrapping_add(weight(spec.name()).wrapping_mul(number.wrapping_add(1)));
                }
            }
        }
        Ok(digest)
    }

    /// A linker stores each string once, so its offset tells it from the others without reading it.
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
