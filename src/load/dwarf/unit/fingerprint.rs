//! Telling whether a type has been seen before, without building it.
//!
//! Two entries with one fingerprint are the same type, or records with one name and layout. The converse need not
//! hold: linking merges the rest.

use gimli::constants as dw;

use super::Scanner;
use super::digest::Digest;
use super::entries::Reference;
use super::index::At;
use super::kind::EntryKind;
use crate::load::dwarf::store::Place;
use crate::model::MAX_DEPTH;
use crate::problem::Cause;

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

/// How many declarations one definition may complete, each through the next.
pub const MOST_ORIGINS: usize = 8;
/// The fingerprint of an entry that is being fingerprinted, which is all that a cycle sees of it.
const OPEN: u64 = 1;

#[inline]
pub fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b ^ 0x1319_8a2e_0370_7344);
    (product >> 64) as u64 ^ product as u64
}

impl Scanner<'_> {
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
        match (self.entries.kind(at), view) {
            (EntryKind::Namespace | EntryKind::Subprogram, _) => View::Name,
            (_, View::Whole) => view,
            (EntryKind::Qualifier | EntryKind::Array, _) => View::Spelling,
            (kind, _)
                if kind.has_identity() && (view == View::Name || self.entries.plan(at).named) =>
            {
                View::Name
            }
            _ => View::Whole,
        }
    }

    #[inline(always)]
    fn reference_key(
        &mut self,
        reference: Reference,
        view: View,
        owner: u64,
    ) -> Result<u64, Cause> {
        match reference {
            Reference::Local(at) => self.key(at, view, owner),
            Reference::Foreign(place) => Ok(self.place_key(place)),
            Reference::Absent => Ok(2),
            Reference::Unread => Ok(3),
        }
    }

    /// The fingerprint of an entry. `owner` tells a type without a name from its lookalikes elsewhere.
    #[inline(always)]
    pub fn key(&mut self, at: At, view: View, owner: u64) -> Result<u64, Cause> {
        let view = self.narrow(at, view);
        match self.keys[at as usize][usize::from(view != View::Whole)] {
            0 => self.compute_key(at, view, owner),
            known => Ok(known),
        }
    }

    #[inline(never)]
    fn compute_key(&mut self, at: At, view: View, owner: u64) -> Result<u64, Cause> {
        let slot = usize::from(view != View::Whole);
        self.keys[at as usize][slot] = OPEN;
        self.descend()?;
        // Written out twice, so that the usual case compiles without what only the others need.
        let key = match self.usual_digest(at) {
            Some(digest) => self.key_of(at, view, owner, &digest)?,
            None => self.key_of(at, view, owner, &self.decode_digest(at)?)?,
        };
        self.depth -= 1;
        self.keys[at as usize][slot] = key;
        Ok(key)
    }

    #[inline(always)]
    fn key_of(&mut self, at: At, view: View, owner: u64, digest: &Digest) -> Result<u64, Cause> {
        match self.resolve(at, view, digest)? {
            (_, Some(place)) => Ok(self.place_key(place)),
            (View::Name, _) if view == View::Whole => self.key(at, View::Name, owner),
            (View::Name, _) => self.name_key(at, digest),
            _ => self.content_key(at, view, owner, digest),
        }
    }

    pub fn descend(&mut self) -> Result<(), Cause> {
        self.depth += 1;
        match self.depth > MAX_DEPTH {
            true => Err(Cause::Limit(format!(
                "types refer to themselves, or nest more than {MAX_DEPTH} deep"
            ))),
            false => Ok(()),
        }
    }

    /// What an entry really gives: a declaration has only a name, and a stub stands for a type unit.
    #[inline(always)]
    pub fn resolve(
        &self,
        at: At,
        view: View,
        digest: &Digest,
    ) -> Result<(View, Option<Place>), Cause> {
        let (kind, mut origin) = (self.entries.kind(at), digest.origin);
        for _ in 0..MOST_ORIGINS {
            let Reference::Local(next) = origin else { break };
            origin = self.decode_digest(next)?.origin;
        }
        Ok(match (digest.other, origin) {
            (Reference::Foreign(place), _) if kind != EntryKind::MemberPointer => {
                (view, Some(place))
            }
            (_, Reference::Foreign(place)) if view == View::Name => (view, Some(place)),
            _ if digest.declaration && kind == EntryKind::Record => (View::Name, None),
            _ => (view, None),
        })
    }

    /// The entry that has the name and the entry that has the scope, which a definition leaves to its declaration.
    #[inline(always)]
    pub fn naming(&self, at: At, digest: &Digest) -> Result<(At, u64, At), Cause> {
        let (mut named, mut name, mut scoped, mut origin) = (at, digest.name, at, digest.origin);
        for _ in 0..MOST_ORIGINS {
            let Reference::Local(next) = origin else { break };
            let digest = self.decode_digest(next)?;
            (scoped, origin) = (next, digest.origin);
            if name == 0 {
                (named, name) = (next, digest.name);
            }
        }
        Ok((named, name, self.entries.entry(scoped).parent))
    }

    #[inline(always)]
    pub fn name_key(&mut self, at: At, digest: &Digest) -> Result<u64, Cause> {
        let (named, name, scope) = self.naming(at, digest)?;
        let mut key = mix(
            mix(self.entries.tag(at).0.into(), name),
            if scope == 0 { 0 } else { self.key(scope, View::Name, 0)? },
        );
        if self.lacks_arguments(at, named)? {
            key = self.arguments_key(at, key)?;
        }
        Ok(key)
    }

    /// Whether it is a template instance whose name leaves out the arguments, as `-gsimple-template-names` does.
    #[inline]
    pub fn lacks_arguments(&self, at: At, named: At) -> Result<bool, Cause> {
        let entries = &self.entries;
        if !self.may_shorten_names
            || !entries
                .index
                .children(at)
                .any(|child| entries.kind(child) == EntryKind::TemplateArgument)
        {
            return Ok(false);
        }
        let name = entries
            .attributes(named)
            .get(dw::DW_AT_name)
            .map(|value| entries.strings.get(value))
            .transpose()?;
        Ok(name.is_some_and(|name| !name.ends_with(b">")))
    }

    fn arguments_key(&mut self, at: At, mut key: u64) -> Result<u64, Cause> {
        self.descend()?;
        let entries = self.entries;
        for child in entries
            .index
            .children(at)
            .filter(|&child| entries.kind(child) == EntryKind::TemplateArgument)
        {
            let digest = self.digest(child)?;
            key =
                mix(mix(key, digest.numbers), self.reference_key(digest.ty, View::Spelling, key)?);
            key = self.arguments_key(child, key)?;
        }
        self.depth -= 1;
        Ok(key)
    }

    /// The view in which an entry sees the type that it refers to.
    #[inline]
    pub fn view_of_target(&self, at: At, view: View, target: Reference) -> View {
        match self.entries.kind(at) {
            // A pointer to a member function is the wider for it, even through a typedef.
            EntryKind::MemberPointer
                if self
                    .entries
                    .peel(target)
                    .is_some_and(|at| self.entries.kind(at) == EntryKind::Function) =>
            {
                View::Whole
            }
            EntryKind::Pointer | EntryKind::MemberPointer | EntryKind::Function => View::Spelling,
            _ => view,
        }
    }

    #[inline(always)]
    fn content_key(
        &mut self,
        at: At,
        view: View,
        mut owner: u64,
        digest: &Digest,
    ) -> Result<u64, Cause> {
        let kind = self.entries.kind(at);
        let mut key = digest.name.wrapping_add(self.entries.tag(at).0.into());
        if kind.has_identity() {
            let is_nameless = digest.name == 0 && digest.origin == Reference::Absent;
            let name = if digest.origin == Reference::Absent {
                self.name_key(at, digest)?
            } else {
                self.key(at, View::Name, 0)?
            };
            key = mix(name, if is_nameless { owner } else { 0 });
            owner = key;
        }
        let target =
            self.reference_key(digest.ty, self.view_of_target(at, view, digest.ty), owner)?;
        key = mix(mix(key, digest.numbers ^ self.salt), target);
        if kind == EntryKind::MemberPointer {
            key = mix(key, self.reference_key(digest.other, View::Name, 0)?);
        }
        if self.entries.entry(at).end > at + 1 { self.children_key(at, key) } else { Ok(key) }
    }

    fn children_key(&mut self, at: At, mut key: u64) -> Result<u64, Cause> {
        let (index, owner) = (self.entries.index, key);
        for child in index.children(at) {
            let kind = self.entries.kind(child);
            key = match if kind == EntryKind::Member { self.usual_digest(child) } else { None } {
                Some(digest) => self.member_key(key, owner, &digest)?,
                None if kind <= EntryKind::Variant => self.child_key(child, key, owner)?,
                None => key,
            };
        }
        Ok(key)
    }

    #[inline(always)]
    fn member_key(&mut self, key: u64, owner: u64, digest: &Digest) -> Result<u64, Cause> {
        let target = match digest.ty {
            _ if digest.declaration => return Ok(key),
            Reference::Local(ty) => {
                // What a member points to is no part of a record's layout, and is most of a C header.
                let is_pointer = self.entries.kind(ty) == EntryKind::Pointer;
                match std::hint::select_unpredictable(is_pointer, 4, self.keys[ty as usize][0]) {
                    0 => self.key(ty, View::Whole, owner ^ digest.name)?,
                    known => known,
                }
            }
            ty => self.reference_key(ty, View::Whole, owner)?,
        };
        Ok(digest.joined(key, target))
    }

    #[inline(never)]
    fn child_key(&mut self, child: At, key: u64, owner: u64) -> Result<u64, Cause> {
        let digest = self.digest(child)?;
        let target = match self.entries.kind(child) {
            EntryKind::Member => return self.member_key(key, owner, &digest),
            EntryKind::Variant => {
                self.descend()?;
                let inner = self.children_key(child, key)?;
                self.depth -= 1;
                inner
            }
            _ => self.reference_key(digest.ty, View::Spelling, owner)?,
        };
        Ok(digest.joined(key, target))
    }
}
