//! Scanning one unit: indexing it, and building the types whose fingerprints are new.
//!
//! A [`Builder`] turns entries into nodes of the model. It asks [`Fingerprints`] for an entry's
//! key, and the [`Store`] whether that key has been built. It reads only the attributes that the
//! fingerprint covers, and nothing of other units: a reference to one becomes a placeholder.

mod clang;
mod names;
mod pod;
mod producer;
mod record;
mod scalars;
mod store;
mod types;
mod variable;
mod visit;

use std::hash::BuildHasher;

use foldhash::HashMap;
use gimli::constants as dw;

use self::pod::NonPods;
use self::producer::{Producer, Producers};
use self::store::Seen;
pub(crate) use self::store::{Built, Node, Store, VariableDraft};
use super::decode::{
    self, At, Decoder, Entries, Failure, Home, Index, Jump, Piece, RecentPlans, Remote, Root,
    make_room,
};
use super::identity::{Depth, Digests, Files, Fingerprints, RecentFiles, Salts};
use crate::abi::{Compiler, Machine};
use crate::load::object::Address;
use crate::load::options::Repeats;
use crate::model::{BodyId, Language, Member, Place, TypeId, Unit};
use crate::problem::Cause;
use crate::text::clean;
use crate::units::Bits;

/// Where a unit stands in the input. Units and their errors are listed in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Rank {
    /// The index of its object file.
    pub object: u32,
    /// Its offset, counted through all the sections of the object file.
    pub position: u64,
    /// Which unit of a skeleton's `.dwo` file it is.
    pub inner: u32,
}

/// A unit to scan.
pub(crate) struct Scan<'a> {
    pub store: &'a Store,
    pub piece: Piece<'a>,
    pub rank: Rank,
    /// The index of the file that the user named.
    pub input: usize,
    pub machine: Machine,
    pub repeats: Repeats,
    /// Whether a linker has stored each string of the run only once.
    pub merged_strings: bool,
    pub home: Home,
    /// Its offset in its section.
    pub offset: u64,
    /// If it is scanned again for the sake of other units, the offsets that they refer to.
    pub wanted: Option<&'a [u64]>,
    /// For a split unit, the unit that stands for it in the main file.
    pub skeleton: Option<&'a Skeleton<'a>>,
}

/// A unit that stands for one in a `.dwo` file (DWARF 5, section 3.1.2).
pub(crate) struct Skeleton<'a> {
    pub id: u64,
    pub root: Root<'a>,
}

/// What a unit gave.
pub(crate) struct ScannedUnit {
    pub rank: Rank,
    pub unit: Unit,
    /// How other units refer to its first entry.
    pub start: Remote,
    pub is_type_unit: bool,
    /// Type units and dwz's units do not say which compiler made them.
    pub knows_producer: bool,
    /// dwz's units do not say their language either.
    pub knows_language: bool,
    /// Whether its producer says `-g1`.
    pub minimal: bool,
    pub found: Found,
}

/// A unit is large, and a list of them grows while other threads wait for it.
pub(crate) type ScannedUnits = Vec<Box<ScannedUnit>>;

/// What the [`Builder`] found in a unit.
#[derive(Default)]
pub(crate) struct Found {
    /// The nodes that no other unit had built.
    pub built: Built,
    pub has_types: bool,
    /// Every record that the unit defines, whichever unit built it.
    pub records: Vec<TypeId>,
    /// The classes that the unit shows to be no POD.
    pub non_pods: Vec<TypeId>,
    pub variables: Vec<(Address, VariableDraft)>,
    /// The units that it imports.
    pub imports: Vec<Remote>,
    /// The entries of other units that it refers to.
    pub references: Vec<Remote>,
    /// Its own entries, by how other units refer to them.
    pub exports: Vec<(Remote, TypeId)>,
}

pub(crate) enum Outcome<'a> {
    /// A unit that fails part of the way comes with the cause. What it built is kept, since other
    /// units may have taken those types as built.
    Unit(Box<ScannedUnit>, Option<Cause>),
    Skeleton(Box<Skeleton<'a>>),
}

/// What a thread keeps from unit to unit.
#[derive(Default)]
pub(crate) struct Scratch {
    plans: RecentPlans,
    index: Index,
    keys: Vec<[u64; 2]>,
    files: RecentFiles,
    producers: Producers,
    seen: Seen,
    non_pods: NonPods,
}

/// Builds the nodes of one unit.
struct Builder<'a> {
    entries: &'a Entries<'a>,
    /// The entries to read even if nothing refers to them.
    index: &'a Index,
    fingerprints: Fingerprints<'a>,
    store: &'a Store,
    seen: &'a mut Seen,
    /// Set if repeats are built too: a number that no other unit has.
    unique: Option<u64>,
    language: Option<Language>,
    compiler: Compiler,
    pointer_size: Bits,
    depth: Depth,
    /// The records that are being built, the innermost last.
    open_records: Vec<At>,
    /// Their members so far. One stack serves all, so that each list is allocated once.
    open_members: Vec<Member>,
    open_places: Vec<Option<Place>>,
    /// The bodies that records without a tag may share, by fingerprint.
    shared_bodies: HashMap<u64, BodyId>,
    found: Found,
}

/// Scans one unit.
pub(crate) fn scan<'a>(scan: &Scan<'a>, scratch: &mut Scratch) -> Result<Outcome<'a>, Cause> {
    // Only fingerprinting the roots shows whether the jumps were safe, and a later round does not
    // do that. It comes before any building, so nothing is lost by starting again.
    if scan.wanted.is_none() && scan.repeats == Repeats::Skip {
        match attempt(scan, scratch, true)? {
            Outcome::Unit(unit, Some(_)) if unit.found.built.nodes.is_empty() => {}
            outcome => return Ok(outcome),
        }
    }
    attempt(scan, scratch, false)
}

fn attempt<'a>(
    scan: &Scan<'a>,
    scratch: &mut Scratch,
    may_jump: bool,
) -> Result<Outcome<'a>, Cause> {
    let Scan { piece, home, rank, .. } = *scan;
    let header = decode::header(piece)?;
    let (encoding, plans) = (header.encoding(), scratch.plans.get(piece, &header)?);
    let root = Root::read(piece, &header, plans, home == Home::Split)?;
    if let Some(id) = root.split_id.filter(|_| home == Home::Main && !root.split_name.is_empty()) {
        return Ok(Outcome::Skeleton(Box::new(Skeleton { id, root })));
    }
    let decoder = Decoder { bytes: piece.tables.reader(piece.bytes), encoding, plans };
    let least_jump = match root.language {
        _ if !may_jump => Jump::Always,
        Some(Language::C) => Jump::InC,
        _ => Jump::OverCopy,
    };
    scratch.index.build(&decoder, header.header_size(), least_jump)?;
    let Producer { compiler, abi, minimal } = scratch.producers.get(scan.machine, root.producer);
    let entries = &Entries {
        decoder,
        index: scratch.index.lookup(),
        strings: root.strings,
        home,
        start: scan.offset,
        may_be_clang_cpp: compiler != Compiler::Gcc
            && root.language.is_none_or(|language| language == Language::Cpp),
    };
    let abi = clang::refined(abi, scan.machine.forced, entries).map_err(|failure| *failure)?;
    let unit = Unit {
        name: clean(root.name).into_owned(),
        input: scan.input,
        language: root.language.unwrap_or_default(),
        abi,
        records_atomics: encoding.version >= 5,
    };

    // A unit that does not give its producer or language takes them from others later. So it may
    // share types only with units that will take the same.
    let heir =
        (root.producer.is_empty().then_some(rank.object), root.language.is_none().then_some(rank));
    let format = (encoding.address_size, encoding.version, piece.tables.endian);
    let hasher = foldhash::quality::FixedState::default();
    let rules = hasher.hash_one((abi, root.language, compiler, format, heir));
    let merged_strings = scan.merged_strings && home != Home::Split;
    let skeleton = scan.skeleton.map(|skeleton| skeleton.root);
    make_room(&mut scratch.keys, scratch.index.len());
    scratch.keys.clear();
    scratch.keys.resize(scratch.index.len(), [0; 2]);
    let fingerprints = Fingerprints::new(
        Digests { entries, merged_strings },
        Files::new(&scan.store.files, &mut scratch.files, root, skeleton, merged_strings),
        Salts { rules, object: rank.object, input: scan.input },
        &mut scratch.keys,
    );

    let address_size = Bits::from_bytes(encoding.address_size.into());
    let mut builder = Builder {
        entries,
        index: &scratch.index,
        fingerprints,
        store: scan.store,
        seen: &mut scratch.seen,
        unique: (scan.repeats == Repeats::Build).then(|| hasher.hash_one(rank)),
        language: root.language,
        compiler,
        pointer_size: abi.map_or(address_size, |abi| abi.pointer_size()),
        depth: Depth::default(),
        open_records: Vec::new(),
        open_members: Vec::new(),
        open_places: Vec::new(),
        shared_bodies: HashMap::default(),
        found: Found::default(),
    };
    let failure = builder
        .visit(scan, &root, header.type_(), &mut scratch.non_pods)
        .err()
        .map(|failure| *failure);
    let scanned = ScannedUnit {
        rank,
        unit,
        start: entries.remote(scan.offset + u64::from(entries.entry(0).offset)),
        is_type_unit: root.tag == dw::DW_TAG_type_unit,
        knows_producer: !root.producer.is_empty(),
        knows_language: root.language.is_some(),
        minimal,
        found: Found { references: builder.fingerprints.remotes, ..builder.found },
    };
    Ok(Outcome::Unit(Box::new(scanned), failure))
}

impl Builder<'_> {
    /// The node with this key, which `build` makes unless some unit has.
    fn intern(
        &mut self,
        key: u64,
        build: impl FnOnce(&mut Self) -> Result<Node, Failure>,
    ) -> Result<TypeId, Failure> {
        if let Some(id) = self.seen.find(self.store, key) {
            return Ok(id);
        }
        self.depth.enter()?;
        let node = build(self)?;
        self.depth.leave();
        let (id, is_first) = self.seen.insert(self.store, key);
        self.found.built.nodes.extend(is_first.then_some((id, node)));
        Ok(id)
    }
}
