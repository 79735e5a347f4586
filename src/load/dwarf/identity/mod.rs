//! Telling whether a type has been seen before, without building it.
//!
//! Every unit repeats the types of the headers that it includes, so over 99% of the records in a
//! large program are repeats. A *fingerprint* is a hash of all that the builder would read for an
//! entry. If some unit has built a type with that fingerprint, this unit need not.
//!
//! This is only a short cut. What counts as the same type is defined once, for every format, in
//! `load::link::identity`. Two copies of one type may have different fingerprints, and linking then
//! merges them. The reverse must never happen: see [`Part`](super::decode::Part), and the test that
//! reads each fixture with and without fingerprints.

mod digest;
mod files;
mod view;

pub use self::digest::{Digest, Digests};
pub use self::files::{FileTable, Files, RecentFiles};
pub use self::view::{Gives, MOST_ORIGINS, View};
use super::decode::{At, EntryKind, Reference, Remote, mix};
use crate::model::MAX_DEPTH;
use crate::problem::Cause;

/// The fingerprint of an entry while it is being worked out, which is all that a cycle sees of it.
const OPEN: u64 = 1;

/// Counts the levels of a recursion, so that types which nest without end are refused.
#[derive(Default)]
pub struct Depth(usize);

impl Depth {
    #[inline]
    pub fn enter(&mut self) -> Result<(), Cause> {
        self.0 += 1;
        if self.0 > MAX_DEPTH { Err(Self::too_deep()) } else { Ok(()) }
    }

    #[inline]
    pub fn leave(&mut self) {
        self.0 -= 1;
    }

    #[cold]
    fn too_deep() -> Cause {
        Cause::Limit(format!("types refer to themselves, or nest more than {MAX_DEPTH} deep"))
    }
}

/// What a unit's types depend on beyond their entries.
#[derive(Clone, Copy)]
pub struct Salts {
    /// A hash of the unit's language, rules and version of DWARF.
    pub rules: u64,
    /// The object file, within which references between units are resolved.
    pub object: u32,
    /// The file that the user named, within which a declared type is first looked for.
    pub input: usize,
}

/// The fingerprints of one unit's entries, each worked out once.
pub struct Fingerprints<'a> {
    pub digests: Digests<'a>,
    pub files: Files<'a>,
    /// The entries of other units that have been referred to.
    pub remotes: Vec<Remote>,
    salts: Salts,
    /// For each entry, its fingerprint in the whole view and in another, or 0 until it is known.
    keys: &'a mut [[u64; 2]],
    depth: Depth,
}

/// The hashes of an entry's children, in two halves.
#[derive(Clone, Copy, Default)]
struct Children {
    /// Their names, types and numbers.
    content: u64,
    /// Where they are declared.
    places: u64,
}

impl<'a> Fingerprints<'a> {
    /// `keys` has a pair of zeros for each entry.
    pub fn new(
        digests: Digests<'a>,
        files: Files<'a>,
        salts: Salts,
        keys: &'a mut [[u64; 2]],
    ) -> Self {
        Fingerprints { digests, files, remotes: Vec::new(), salts, keys, depth: Depth::default() }
    }

    /// The fingerprint of an entry.
    ///
    /// A record without a tag is named after what declares it, so two that are alike in all else
    /// can be different types. `owner` is a hash of that typedef, member or variable. It counts
    /// only the first time that the record is reached.
    #[inline(always)]
    pub fn key(&mut self, at: At, view: View, owner: u64) -> Result<u64, Cause> {
        let view = view.narrowed(&self.digests.entries, at);
        match self.keys[at as usize][usize::from(view != View::Whole)] {
            0 => self.compute(at, view, owner),
            known => Ok(known),
        }
    }

    /// The fingerprint of an entry of another unit, which is noted for a later round to read.
    pub fn remote_key(&mut self, remote: Remote) -> u64 {
        self.remotes.push(remote);
        self.export_key(remote)
    }

    /// The same fingerprint, for the unit that has the entry.
    pub fn export_key(&self, remote: Remote) -> u64 {
        let (kind, value) = match remote {
            Remote::Main(offset) => (1, offset),
            Remote::Shared(offset) => (2, offset),
            Remote::Signature(signature) => (3, signature),
        };
        mix(mix(kind, self.salts.object.into()), value)
    }

    /// The fingerprint of a record's body alone: without its name, and without any place.
    pub fn body_key(&mut self, at: At) -> Result<u64, Cause> {
        let digest = self.digests.of(at)?;
        Ok(mix(self.children(at, 0, digest.file)?.content, digest.numbers))
    }

    /// A hash of an entry's name with its scopes.
    #[inline(always)]
    pub fn name_key(&mut self, at: At, digest: &Digest) -> Result<u64, Cause> {
        let named = self.digests.named(at, digest)?;
        let scope = if named.scope == 0 { 0 } else { self.key(named.scope, View::Name, 0)? };
        // A name's key may be its offset among the strings, so the tag goes above any offset.
        let tag = u64::from(self.digests.entries.tag(at).0) << 48;
        let key = mix(named.name.wrapping_add(tag), scope);
        match self.digests.lacks_arguments(at, named.holder)? {
            true => self.arguments_key(at, key),
            false => Ok(key),
        }
    }

    #[inline(always)]
    fn reference_key(&mut self, to: Reference, view: View, owner: u64) -> Result<u64, Cause> {
        match to {
            Reference::Local(at) => self.key(at, view, owner),
            Reference::Remote(remote) => Ok(self.remote_key(remote)),
            Reference::Absent => Ok(2),
            Reference::Unread => Ok(3),
        }
    }

    #[inline(never)]
    fn compute(&mut self, at: At, view: View, owner: u64) -> Result<u64, Cause> {
        let (slot, entry) = (usize::from(view != View::Whole), self.digests.entries.entry(at));
        self.keys[at as usize][slot] = OPEN;
        self.depth.enter()?;
        // Inlined twice, so that the usual case compiles without the branches that only the other
        // needs.
        let key = match self.digests.fast(entry) {
            Some(digest) => self.key_of(at, view, owner, &digest)?,
            None => self.key_of(at, view, owner, &self.digests.decoded(entry)?)?,
        };
        self.depth.leave();
        self.keys[at as usize][slot] = key;
        Ok(key)
    }

    #[inline(always)]
    fn key_of(&mut self, at: At, view: View, owner: u64, digest: &Digest) -> Result<u64, Cause> {
        match self.digests.gives(at, view, digest)? {
            Gives::Remote(remote) => Ok(self.remote_key(remote)),
            Gives::Name => self.name_key(at, digest),
            Gives::Declaration => Ok(mix(self.key(at, View::Name, 0)?, self.salts.input as u64)),
            Gives::Content => self.content_key(at, view, owner, digest),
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
        let entries = self.digests.entries;
        let (kind, mut key) = (entries.kind(at), digest.name);
        if kind.is_nominal() {
            let is_nameless = digest.name == 0 && digest.origin == Reference::Absent;
            let name = match digest.origin {
                Reference::Absent => self.name_key(at, digest)?,
                _ => self.key(at, View::Name, 0)?,
            };
            // Most records are pointed to as well.
            self.keys[at as usize][1] = name;
            let owned = if is_nameless && kind == EntryKind::Record { owner } else { 0 };
            key = mix(name.wrapping_add(owned), self.files.key(digest.file) ^ digest.position);
            owner = key;
        }
        let target =
            self.reference_key(digest.ty, view.of_target(&entries, at, digest.ty), owner)?;
        key = mix(key.wrapping_add(self.salts.rules), digest.numbers ^ target);
        match kind {
            EntryKind::MemberPointer => {
                Ok(mix(key, self.reference_key(digest.other, View::Name, 0)?))
            }
            EntryKind::Enum => self.enum_key(at, key, digest.declaration),
            _ if entries.entry(at).end > at + 1 => {
                let Children { content, places } = self.children(at, owner, digest.file)?;
                Ok(mix(key.wrapping_add(places), content))
            }
            _ => Ok(key),
        }
    }

    #[inline(never)]
    fn enum_key(&mut self, at: At, mut key: u64, is_declaration: bool) -> Result<u64, Cause> {
        if is_declaration {
            return Ok(mix(key, self.salts.input as u64));
        }
        for enumerator in self.digests.entries.enumerators(at) {
            let digest = self.digests.of_entry(&enumerator?)?;
            key = mix(key.wrapping_add(digest.name), digest.numbers);
        }
        Ok(key)
    }

    #[inline(never)]
    fn arguments_key(&mut self, at: At, mut key: u64) -> Result<u64, Cause> {
        self.depth.enter()?;
        let entries = self.digests.entries;
        for child in entries.template_arguments(at) {
            let digest = self.digests.of(child)?;
            let ty = self.reference_key(digest.ty, View::Spelling, key)?;
            key = self.arguments_key(child, mix(mix(key, digest.numbers), ty))?;
        }
        self.depth.leave();
        Ok(key)
    }

    /// Hashes the members, variants, parameters or bounds of an entry that is declared in `file`.
    #[inline(never)]
    fn children(&mut self, at: At, owner: u64, file: u32) -> Result<Children, Cause> {
        let (digests, mut all) = (self.digests, Children::default());
        for child in digests.entries.index.children(at) {
            let entry = digests.entries.entry(child);
            if !entry.kind.is_part_of_parent() {
                continue;
            }
            all = match digests.fast(entry) {
                Some(digest) => self.with_child(all, child, &digest, owner, file)?,
                None => self.with_decoded_child(all, child, owner, file)?,
            };
        }
        Ok(all)
    }

    #[inline(never)]
    fn with_decoded_child(
        &mut self,
        all: Children,
        child: At,
        owner: u64,
        file: u32,
    ) -> Result<Children, Cause> {
        let digest = self.digests.decoded(self.digests.entries.entry(child))?;
        self.with_child(all, child, &digest, owner, file)
    }

    #[inline(always)]
    fn with_child(
        &mut self,
        mut all: Children,
        child: At,
        digest: &Digest,
        owner: u64,
        file: u32,
    ) -> Result<Children, Cause> {
        let target = match self.digests.entries.kind(child) {
            // A static member, before DWARF 5.
            EntryKind::Member if digest.declaration => return Ok(all),
            EntryKind::Member | EntryKind::Subrange => {
                let other_file = if digest.file == file { 0 } else { self.files.key(digest.file) };
                all.places = mix(all.places, digest.position ^ other_file);
                self.reference_key(digest.ty, View::Whole, owner ^ digest.name)?
            }
            EntryKind::Variant => {
                self.depth.enter()?;
                let inner = self.children(child, owner, file)?;
                self.depth.leave();
                all.places = mix(all.places, inner.places);
                inner.content
            }
            _ => self.reference_key(digest.ty, View::Spelling, owner)?,
        };
        all.content = mix(all.content.wrapping_add(digest.name), digest.numbers ^ target);
        Ok(all)
    }
}
