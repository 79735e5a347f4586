//! Telling whether a type has been seen before, without building it.
//!
//! Two entries with one fingerprint describe the same type. The converse need not hold: linking merges the rest.

use gimli::{AttributeValue, DwAt, Endianity, Reader as _, constants as dw};
use xxhash_rust::xxh3::xxh3_64;

use super::Scanner;
use super::entries::{Reference, Strings, Value, integer};
use super::index::At;
use super::plan::{Read, is_pointer, is_qualifier, is_record, is_template_argument, is_typedef};
use crate::dwarf::store::Place;
use crate::input::Error;
use crate::model::MAX_DEPTH;

/// How much of a type matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// All of it, as for a member.
    Whole,
    /// Only what it takes to spell it, as for what a pointer points to.
    Spelling,
    /// Only its name, even if it has none, as for a scope.
    Name,
}

/// The fingerprint of an entry that is being fingerprinted, which is all that a cycle sees of it.
const OPEN: u64 = 1;

#[inline]
pub fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b ^ 0x1319_8a2e_0370_7344);
    (product >> 64) as u64 ^ product as u64
}

/// The share of one numeric attribute. Shares are added, so the form and order that a unit chose do not matter.
#[inline]
pub fn weigh(name: DwAt, value: u64) -> u64 {
    mix(name.0.into(), value)
}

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

impl<'a> Scanner<'a> {
    #[inline(always)]
    pub fn digest(&self, at: At) -> Result<Digest, Error> {
        let (entries, plan) = (&self.entries, self.entries.plan(at));
        let (bytes, endian) = (entries.bytes.slice(), entries.bytes.endian());
        let mut digest = Digest { numbers: plan.constant, ..Digest::default() };
        // The index has been over these bytes, so every field lies inside the unit.
        let mut offset = entries.entry(at).attributes as usize;
        for step in entries.plans.steps(plan) {
            offset += step.skip as usize;
            let field = &bytes[offset..];
            offset += usize::from(step.width);
            match step.read {
                Read::Number => {
                    let value = match step.width {
                        1 => field[0].into(),
                        2 => endian.read_u16(field).into(),
                        _ => endian.read_u32(field).into(),
                    };
                    digest.numbers = digest.numbers.wrapping_add(weigh(step.spec.name(), value));
                }
                Read::Name => digest.name = self.string_key(endian.read_u32(field) as usize)?,
                Read::Type => digest.ty = entries.local(endian.read_u32(field) as usize),
                Read::General | Read::Pass => {
                    offset = self.digest_general(bytes.len() - field.len(), step, &mut digest)?
                }
            }
        }
        Ok(digest)
    }

    fn digest_general(&self, offset: usize, step: &super::plan::Step, digest: &mut Digest) -> Result<usize, Error> {
        let mut raw = self.entries.raw(offset);
        let value = raw.read_attribute_inline(step.spec)?.raw_value();
        match step.spec.name() {
            _ if step.read == Read::Pass => {}
            dw::DW_AT_name => digest.name = self.text_key(value)?,
            dw::DW_AT_type => digest.ty = self.entries.reference(Some(value)),
            dw::DW_AT_specification | dw::DW_AT_abstract_origin => digest.origin = self.entries.reference(Some(value)),
            dw::DW_AT_signature | dw::DW_AT_containing_type => digest.other = self.entries.reference(Some(value)),
            dw::DW_AT_declaration => digest.declaration = !matches!(value, AttributeValue::Flag(false)),
            name => {
                let number = match (value, value.exprloc_value()) {
                    (_, Some(expression)) => xxh3_64(&expression.0),
                    (AttributeValue::Flag(flag), _) => flag.into(),
                    _ if name == dw::DW_AT_GNU_template_name => self.text_key(value)?,
                    _ => integer(value)
                        .map_or(u64::MAX - 1, |number| number as u64 ^ ((number >> 64) as u64).rotate_left(1) >> 1),
                };
                digest.numbers = digest.numbers.wrapping_add(weigh(name, number));
            }
        }
        Ok(raw.next_offset().0)
    }

    /// A linker stores each string once, so its offset tells it from the others without reading it.
    #[inline(always)]
    fn string_key(&self, offset: usize) -> Result<u64, Error> {
        match self.string_salt {
            Some(salt) => Ok(salt.wrapping_add(offset as u64)),
            None => Strings::at(self.entries.strings.tables.strings, offset).map(xxh3_64),
        }
    }

    fn text_key(&self, value: Value<'a>) -> Result<u64, Error> {
        match self.entries.strings.direct(value)? {
            AttributeValue::DebugStrRef(offset) => self.string_key(offset.0),
            value => self.entries.strings.get(value).map(xxh3_64),
        }
    }

    pub fn place_key(&self, place: Place) -> u64 {
        let (kind, value) = match place {
            Place::Main(offset) => (1, offset),
            Place::Shared(offset) => (2, offset),
            Place::Signature(signature) => (3, signature),
        };
        mix(mix(kind, self.rank.object.into()), value)
    }

    /// The view that makes a difference to this entry, so that one fingerprint serves every view that is alike.
    #[inline]
    pub fn narrow(&self, at: At, view: View) -> View {
        let plan = self.entries.plan(at);
        match view {
            _ if is_qualifier(plan.tag) || plan.tag == dw::DW_TAG_array_type => {
                if view == View::Whole {
                    view
                } else {
                    View::Spelling
                }
            }
            _ if matches!(plan.tag, dw::DW_TAG_namespace | dw::DW_TAG_subprogram) => View::Name,
            _ if !is_record(plan.tag) && !is_typedef(plan.tag) && plan.tag != dw::DW_TAG_enumeration_type => {
                View::Whole
            }
            View::Spelling => {
                if plan.named {
                    View::Name
                } else {
                    View::Whole
                }
            }
            _ => view,
        }
    }

    #[inline]
    fn reference_key(&mut self, reference: Reference, view: View, owner: u64) -> Result<u64, Error> {
        match reference {
            Reference::Local(at) => self.key(at, view, owner),
            Reference::Foreign(place) => Ok(self.place_key(place)),
            Reference::Absent => Ok(2),
            Reference::Unread => Ok(3),
        }
    }

    /// The fingerprint of an entry. `owner` tells a type without a name from its lookalikes elsewhere.
    #[inline]
    pub fn key(&mut self, at: At, view: View, owner: u64) -> Result<u64, Error> {
        let view = self.narrow(at, view);
        match self.keys[at as usize][usize::from(view != View::Whole)] {
            0 => self.compute_key(at, view, owner),
            known => Ok(known),
        }
    }

    fn compute_key(&mut self, at: At, view: View, owner: u64) -> Result<u64, Error> {
        let slot = usize::from(view != View::Whole);
        self.keys[at as usize][slot] = OPEN;
        self.descend()?;
        let digest = self.digest(at)?;
        let key = match self.resolve(at, view, &digest) {
            (_, Some(place)) => self.place_key(place),
            (View::Name, _) if view == View::Whole => self.key(at, View::Name, owner)?,
            (View::Name, _) => self.name_key(at, &digest)?,
            _ => self.content_key(at, view, owner, &digest)?,
        };
        self.depth -= 1;
        self.keys[at as usize][slot] = key;
        Ok(key)
    }

    pub fn descend(&mut self) -> Result<(), Error> {
        self.depth += 1;
        match self.depth > MAX_DEPTH {
            true => Err(Error::Limit(format!("types refer to themselves, or nest more than {MAX_DEPTH} deep"))),
            false => Ok(()),
        }
    }

    /// What an entry really gives: a declaration has only a name, and a stub stands for a type unit.
    pub fn resolve(&self, at: At, view: View, digest: &Digest) -> (View, Option<Place>) {
        let tag = self.entries.tag(at);
        match (digest.other, digest.origin) {
            (Reference::Foreign(place), _) if !is_pointer(tag) => (view, Some(place)),
            (_, Reference::Foreign(place)) if digest.name == 0 && tag != dw::DW_TAG_subprogram => (view, Some(place)),
            _ if digest.declaration && is_record(tag) => (View::Name, None),
            _ => (view, None),
        }
    }

    /// The entry that has the name and the entry that has the scope, which a definition leaves to its declaration.
    pub fn naming(&self, at: At, digest: &Digest) -> Result<(At, u64, At), Error> {
        let (mut named, mut name, mut scoped, mut origin) = (at, digest.name, at, digest.origin);
        for _ in 0..8 {
            let Reference::Local(next) = origin else { break };
            let digest = self.digest(next)?;
            (scoped, origin) = (next, digest.origin);
            if name == 0 {
                (named, name) = (next, digest.name);
            }
        }
        Ok((named, name, self.entries.entry(scoped).parent))
    }

    fn name_key(&mut self, at: At, digest: &Digest) -> Result<u64, Error> {
        let (named, name, scope) = self.naming(at, digest)?;
        let mut key =
            mix(mix(self.entries.tag(at).0.into(), name), if scope == 0 { 0 } else { self.key(scope, View::Name, 0)? });
        if self.lacks_arguments(at, named)? {
            key = self.arguments_key(at, key)?;
        }
        Ok(key)
    }

    /// Whether it is a template instance whose name leaves out the arguments, as `-gsimple-template-names` does.
    pub fn lacks_arguments(&self, at: At, named: At) -> Result<bool, Error> {
        let entries = &self.entries;
        if !self.may_shorten_names || !entries.index.children(at).any(|child| is_template_argument(entries.tag(child)))
        {
            return Ok(false);
        }
        let name = entries.attribute(named, dw::DW_AT_name)?.map(|value| entries.strings.get(value)).transpose()?;
        Ok(name.is_some_and(|name| !name.ends_with(b">")))
    }

    fn arguments_key(&mut self, at: At, mut key: u64) -> Result<u64, Error> {
        self.descend()?;
        let entries = self.entries;
        for child in entries.index.children(at).filter(|&child| is_template_argument(entries.tag(child))) {
            let digest = self.digest(child)?;
            key = mix(mix(key, digest.numbers), self.reference_key(digest.ty, View::Spelling, key)?);
            key = self.arguments_key(child, key)?;
        }
        self.depth -= 1;
        Ok(key)
    }

    /// The view in which an entry sees the type that it refers to.
    pub fn view_of_target(&self, at: At, view: View, target: Reference) -> Result<View, Error> {
        Ok(match self.entries.tag(at) {
            // A pointer to a member function is the wider for it, even through a typedef.
            dw::DW_TAG_ptr_to_member_type
                if self.entries.peel(target)?.is_some_and(|at| self.entries.tag(at) == dw::DW_TAG_subroutine_type) =>
            {
                View::Whole
            }
            tag if is_pointer(tag) || tag == dw::DW_TAG_subroutine_type => View::Spelling,
            _ => view,
        })
    }

    fn content_key(&mut self, at: At, view: View, owner: u64, digest: &Digest) -> Result<u64, Error> {
        let tag = self.entries.tag(at);
        let has_identity = is_record(tag) || is_typedef(tag) || tag == dw::DW_TAG_enumeration_type;
        let (mut key, mut owner) = (mix(tag.0.into(), digest.name), owner);
        if has_identity {
            key = mix(
                self.key(at, View::Name, 0)?,
                if digest.name == 0 && digest.origin == Reference::Absent { owner } else { 0 },
            );
            owner = key;
        }
        let target = self.reference_key(digest.ty, self.view_of_target(at, view, digest.ty)?, owner)?;
        key = mix(mix(key, digest.numbers ^ self.salt), target);
        if tag == dw::DW_TAG_ptr_to_member_type {
            key = mix(key, self.reference_key(digest.other, View::Name, 0)?);
        }
        if self.entries.plan(at).has_children { self.children_key(at, key) } else { Ok(key) }
    }

    fn children_key(&mut self, at: At, mut key: u64) -> Result<u64, Error> {
        let (entries, owner) = (self.entries, key);
        for child in entries.index.children(at) {
            let view = match entries.tag(child) {
                dw::DW_TAG_member | dw::DW_TAG_inheritance => View::Whole,
                dw::DW_TAG_formal_parameter | dw::DW_TAG_unspecified_parameters | dw::DW_TAG_subrange_type => {
                    View::Spelling
                }
                dw::DW_TAG_variant_part | dw::DW_TAG_variant => {
                    self.descend()?;
                    key = self.children_key(child, mix(key, self.digest(child)?.numbers))?;
                    self.depth -= 1;
                    continue;
                }
                _ => continue,
            };
            let digest = self.digest(child)?;
            if !digest.declaration {
                let target = self.reference_key(digest.ty, view, owner ^ digest.name)?;
                key = mix(key.wrapping_add(digest.name), digest.numbers ^ target);
            }
        }
        Ok(key)
    }
}
