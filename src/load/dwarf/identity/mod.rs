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
mod leaves;
mod paths;
mod view;

pub(crate) use self::digest::{Digest, Digests};
pub(crate) use self::files::{Files, RecentFiles};
use self::leaves::{Children, Leaf};
pub(crate) use self::paths::FileTable;
pub(crate) use self::view::{Gives, MOST_ORIGINS, View};
use super::decode::{At, Entry, EntryKind, Failure, Reference, Remote, mix};
use crate::model::MAX_DEPTH;
use crate::problem::Cause;

/// The fingerprint of an entry while it is being worked out, which is all that a cycle sees of it.
const OPEN: u64 = 1;

/// Counts the levels of a recursion, so that types which nest without end are refused.
#[derive(Default)]
pub(crate) struct Depth(usize);

impl Depth {
    #[inline]
    pub(crate) fn enter(&mut self) -> Result<(), Failure> {
        self.0 += 1;
        if self.0 > MAX_DEPTH { Err(Self::too_deep()) } else { Ok(()) }
    }

    #[inline]
    pub(crate) fn leave(&mut self) {
        self.0 -= 1;
    }

    #[cold]
    fn too_deep() -> Failure {
        Cause::Limit(format!("types refer to themselves, or nest more than {MAX_DEPTH} deep"))
            .into()
    }
}

/// What a unit's types depend on beyond their entries.
#[derive(Clone, Copy)]
pub(crate) struct Salts {
    /// A hash of the unit's language, rules and version of DWARF.
    pub rules: u64,
    /// The object file, within which references between units are resolved.
    pub object: u32,
    /// The file that the user named, within which a declared type is first looked for.
    pub input: usize,
}

/// The fingerprints of one unit's entries, each worked out once.
pub(crate) struct Fingerprints<'a> {
    pub digests: Digests<'a>,
    pub files: Files<'a>,
    /// The entries of other units that have been referred to.
    pub remotes: Vec<Remote>,
    salts: Salts,
    /// For each entry, its fingerprint in [`View::Whole`] and in [`View::Spelling`], or 0 until it
    /// is known.
    keys: &'a mut [[u64; 2]],
    depth: Depth,
    /// The children that [`leaves::read`] has read: a stack, of which the first `open_leaves` have
    /// not all been followed yet.
    leaves: Vec<Leaf>,
    open_leaves: usize,
}

impl<'a> Fingerprints<'a> {
    /// `keys` has a pair of zeros for each entry.
    pub(crate) fn new(
        digests: Digests<'a>,
        files: Files<'a>,
        salts: Salts,
        keys: &'a mut [[u64; 2]],
    ) -> Self {
        Fingerprints {
            digests,
            files,
            remotes: Vec::new(),
            salts,
            keys,
            depth: Depth::default(),
            leaves: Vec::new(),
            open_leaves: 0,
        }
    }

    /// The fingerprint of an entry.
    ///
    /// A record without a tag is named after what declares it, so two that are alike in all else
    /// can be different types. `owner` is a hash of that typedef, member or variable. It counts
    /// only the first time that the record is reached.
    #[inline(always)]
    pub(crate) fn key(&mut self, at: At, view: View, owner: u64) -> Result<u64, Failure> {
        // A name is its own spelling, but a type without a name is spelled out.
        if view == View::Name && !self.digests.entries.plan(at).named {
            return self.compute(at, view, owner);
        }
        match self.keys[at as usize][usize::from(view != View::Whole)] {
            0 => self.compute(at, view, owner),
            known => Ok(known),
        }
    }

    /// The fingerprint of an entry of another unit, which is noted for a later round to read.
    pub(crate) fn remote_key(&mut self, remote: Remote) -> u64 {
        self.remotes.push(remote);
        self.export_key(remote)
    }

    /// The same fingerprint, for the unit that has the entry.
    pub(crate) fn export_key(&self, remote: Remote) -> u64 {
        let (kind, value) = match remote {
            Remote::Main(offset) => (1, offset),
            Remote::Shared(offset) => (2, offset),
            Remote::Signature(signature) => (3, signature),
        };
        mix(mix(kind, self.salts.object.into()), value)
    }

    /// The fingerprint of a record's body alone: without its name, and without any place.
    pub(crate) fn body_key(&mut self, at: At) -> Result<u64, Failure> {
        let digest = self.digests.of(at)?;
        Ok(mix(self.children(at, 0, digest.file)?.content(), digest.numbers))
    }

    /// A hash of an entry's name with its scopes.
    #[inline(always)]
    pub(crate) fn name_key(&mut self, at: At, digest: &Digest) -> Result<u64, Failure> {
        let named = self.digests.named(at, digest)?;
        let scope = if named.scope == 0 { 0 } else { self.key(named.scope, View::Name, 0)? };
        let tag = self.digests.entries.tag(at).0.into();
        let key = mix(named.name, scope.wrapping_add(tag));
        match self.digests.lacks_arguments(at, named.holder)? {
            true => self.arguments_key(at, key),
            false => Ok(key),
        }
    }

    #[inline(always)]
    fn reference_key(&mut self, to: Reference, view: View, owner: u64) -> Result<u64, Failure> {
        match to {
            Reference::Local(at) => self.key(at, view, owner),
            Reference::Remote(remote) => Ok(self.remote_key(remote)),
            Reference::Absent => Ok(2),
            Reference::Unread => Ok(3),
        }
    }

    /// Works out a key that is not known yet. Each kind of key has a function of its own, which is
    /// compiled to read only the parts that it needs.
    #[inline(never)]
    fn compute(&mut self, at: At, asked: View, owner: u64) -> Result<u64, Failure> {
        let entries = self.digests.entries;
        match asked.narrowed(entries, at) {
            View::Name => self.compute_name(at),
            _ if entries.kind(at) == EntryKind::Pointer => self.compute_pointer(at, owner),
            view if !entries.kind(at).is_nominal() => self.compute_derived(at, view, owner),
            _ => match self.keys[at as usize][0] {
                0 => self.compute_nominal(at, owner),
                known => Ok(known),
            },
        }
    }

    /// Runs `work` on an entry's digest, and keeps the result in these slots of its keys.
    #[inline(always)]
    fn keep(
        &mut self,
        at: At,
        slots: [bool; 2],
        work: impl Fn(&mut Self, &Digest) -> Result<u64, Failure>,
    ) -> Result<u64, Failure> {
        let set = |keys: &mut [u64; 2], key| {
            *keys = [0, 1].map(|slot| if slots[slot] { key } else { keys[slot] })
        };
        set(&mut self.keys[at as usize], OPEN);
        self.depth.enter()?;
        let key = match self.digests.fast(self.digests.entries.entry(at)) {
            Some(digest) => work(self, &digest)?,
            None => self.with_decoded_digest(at, work)?,
        };
        self.depth.leave();
        set(&mut self.keys[at as usize], key);
        Ok(key)
    }

    /// Out of line, so that the usual case compiles without the branches that only this one needs.
    #[inline(never)]
    fn with_decoded_digest(
        &mut self,
        at: At,
        work: impl Fn(&mut Self, &Digest) -> Result<u64, Failure>,
    ) -> Result<u64, Failure> {
        work(self, &self.digests.decoded(self.digests.entries.entry(at))?)
    }

    #[inline(never)]
    fn compute_name(&mut self, at: At) -> Result<u64, Failure> {
        let slots = [false, self.digests.entries.plan(at).named];
        self.keep(
            at,
            slots,
            #[inline(always)]
            move |this, digest| match this.digests.gives(at, View::Name, digest)? {
                Gives::Remote(remote) => Ok(this.remote_key(remote)),
                _ => this.name_key(at, digest),
            },
        )
    }

    /// Most derived types are pointers, which need little of what the others do.
    #[inline(never)]
    fn compute_pointer(&mut self, at: At, owner: u64) -> Result<u64, Failure> {
        self.derived(at, EntryKind::Pointer, View::Whole, owner)
    }

    #[inline(never)]
    fn compute_derived(&mut self, at: At, view: View, owner: u64) -> Result<u64, Failure> {
        self.derived(at, self.digests.entries.kind(at), view, owner)
    }

    /// The key of a scalar, a pointer, a function, an array or a qualified type.
    #[inline(always)]
    fn derived(&mut self, at: At, kind: EntryKind, view: View, owner: u64) -> Result<u64, Failure> {
        let entries = self.digests.entries;
        let slots = [
            view == View::Whole,
            kind == EntryKind::Pointer || View::Spelling.narrowed(entries, at) == view,
        ];
        self.keep(
            at,
            slots,
            #[inline(always)]
            move |this, digest| {
                if let Gives::Remote(remote) = this.digests.gives(at, view, digest)? {
                    return Ok(this.remote_key(remote));
                }
                let ty = this.digests.target(digest);
                let target = this.reference_key(ty, view.of_target(entries, kind, ty), owner)?;
                let key = mix(digest.name.wrapping_add(this.salts.rules), digest.numbers ^ target);
                match kind {
                    EntryKind::MemberPointer => {
                        Ok(mix(key, this.reference_key(digest.other, View::Name, 0)?))
                    }
                    EntryKind::Array | EntryKind::Function => {
                        Ok(mix(key, this.children(at, owner, 0)?.content()))
                    }
                    _ => Ok(key),
                }
            },
        )
    }

    /// The key of a typedef, an enum or a record.
    #[inline(never)]
    fn compute_nominal(&mut self, at: At, owner: u64) -> Result<u64, Failure> {
        let (entries, kind) = (self.digests.entries, self.digests.entries.kind(at));
        self.keep(
            at,
            [true, false],
            #[inline(always)]
            move |this, digest| {
                if let Gives::Remote(remote) = this.digests.gives(at, View::Whole, digest)? {
                    return Ok(this.remote_key(remote));
                }
                let name = match digest.origin {
                    Reference::Absent => this.name_key(at, digest)?,
                    _ => this.key(at, View::Name, 0)?,
                };
                // Most records are pointed to as well.
                if entries.plan(at).named {
                    this.keys[at as usize][1] = name;
                }
                let is_nameless = digest.name == 0 && digest.origin == Reference::Absent;
                let owner = if is_nameless && kind == EntryKind::Record { owner } else { 0 };
                let input = if digest.declaration { this.salts.input as u64 + 1 } else { 0 };
                if digest.declaration && kind == EntryKind::Record {
                    return Ok(mix(name, input));
                }
                let own = mix(
                    name.wrapping_add(owner ^ input),
                    this.files.key(digest.file) ^ digest.position,
                );
                let target = this.reference_key(this.digests.target(digest), View::Whole, own)?;
                let key = mix(own.wrapping_add(this.salts.rules), digest.numbers ^ target);
                if kind == EntryKind::Typedef {
                    return Ok(key);
                }
                let children = this.children(at, own, digest.file)?;
                Ok(mix(key.wrapping_add(children.places), children.content()))
            },
        )
    }

    #[inline(never)]
    fn arguments_key(&mut self, at: At, mut key: u64) -> Result<u64, Failure> {
        self.depth.enter()?;
        let entries = self.digests.entries;
        for child in entries.template_arguments(at) {
            let digest = self.digests.of(child)?;
            let ty = self.reference_key(self.digests.target(&digest), View::Spelling, key)?;
            key = self.arguments_key(child, mix(mix(key, digest.numbers), ty))?;
        }
        self.depth.leave();
        Ok(key)
    }

    /// Hashes the members, variants, constants, parameters or bounds of an entry that is declared
    /// in `file`.
    #[inline(always)]
    fn children(&mut self, at: At, owner: u64, file: u32) -> Result<Children, Failure> {
        let mut all = Children::default();
        match self.digests.entries.left_out(at)? {
            Some(offset) => self.left_out_children(&mut all, at, offset, owner, file)?,
            None => self.indexed_children(&mut all, at, owner, file)?,
        }
        Ok(all)
    }

    #[inline(never)]
    fn indexed_children(
        &mut self,
        all: &mut Children,
        at: At,
        owner: u64,
        file: u32,
    ) -> Result<(), Failure> {
        let digests = self.digests;
        for child in digests.entries.index.children(at).map(|child| digests.entries.entry(child)) {
            if child.kind.is_part_of_parent() {
                match digests.fast(child).filter(|_| child.kind != EntryKind::Variant) {
                    Some(digest) => self.add(all, child.kind, &digest, owner, file)?,
                    None => self.with_decoded(all, child, owner, file)?,
                }
            }
        }
        Ok(())
    }

    /// Most of a C program's entries go through here. A run of usual ones is taken in two short
    /// loops.
    #[inline(never)]
    fn left_out_children(
        &mut self,
        all: &mut Children,
        at: At,
        mut offset: usize,
        owner: u64,
        file: u32,
    ) -> Result<(), Failure> {
        let digests = self.digests;
        let kind = digests.entries.kind(at);
        let view = if kind == EntryKind::Function { View::Spelling } else { View::Whole };
        loop {
            let (first, decoder) = (self.open_leaves, &digests.entries.decoder);
            let Some(run) = self.leaves[first..].first_chunk_mut() else {
                self.leaves.resize(first + 4 * leaves::RUN, Leaf::default());
                continue;
            };
            let count = match kind {
                EntryKind::Function => leaves::read::<false>(decoder, &mut offset, file, all, run),
                _ => leaves::read::<true>(decoder, &mut offset, file, all, run),
            };
            self.open_leaves += count;
            for index in first..first + count {
                let Leaf { name, ty } = self.leaves[index];
                let name = digests.name_key(name)?;
                let ty = self.reference_key(digests.reference(ty), view, owner ^ name)?;
                all.add_name_and_type(name, ty);
            }
            self.open_leaves = first;
            if count == leaves::RUN {
                continue;
            }
            if digests.entries.decoder.bytes.get(offset) == Some(&0) {
                return Ok(());
            }
            let Some((child, next)) = digests.entries.left_out_at(at, offset)? else {
                return Ok(());
            };
            self.with_decoded(all, &child, owner, file)?;
            offset = next;
        }
    }

    #[inline(never)]
    fn with_decoded(
        &mut self,
        all: &mut Children,
        child: &Entry,
        owner: u64,
        file: u32,
    ) -> Result<(), Failure> {
        let digest = self.digests.of_entry(child)?;
        if child.kind == EntryKind::Variant {
            self.depth.enter()?;
            let inner = self.children(self.digests.entries.index_of(child), owner, file)?;
            self.depth.leave();
            all.add_numbers(inner.content(), inner.places);
        }
        self.add(all, child.kind, &digest, owner, file)
    }

    #[inline(always)]
    fn add(
        &mut self,
        all: &mut Children,
        kind: EntryKind,
        digest: &Digest,
        owner: u64,
        file: u32,
    ) -> Result<(), Failure> {
        // Before DWARF 5, a static member is a declaration among the others.
        if !digest.declaration {
            let other_file = if digest.file == file || digest.file == 0 {
                0
            } else {
                self.files.key(digest.file)
            };
            let view = if kind == EntryKind::Parameter { View::Spelling } else { View::Whole };
            all.add_numbers(digest.numbers, digest.position ^ other_file);
            all.add_name_and_type(
                digest.name,
                self.reference_key(self.digests.target(digest), view, owner ^ digest.name)?,
            );
        }
        Ok(())
    }
}
