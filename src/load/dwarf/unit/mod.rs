//! Scanning one unit: index it, fingerprint its records, typedefs and variables, and build what is new.

mod attributes;
mod build;
mod digest;
mod entries;
mod fields;
mod files;
mod fingerprint;
mod index;
mod kind;
mod plan;
mod record;
mod root;
mod variable;
mod visit;

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use gimli::{UnitType, constants as dw};

use self::attributes::Decoder;
use self::entries::Entries;
use self::files::Files;
use self::fingerprint::mix;
use self::index::{At, Index, make_room};
use self::plan::{Plans, RecentPlans};
use self::root::Root;
use super::split::Piece;
use super::store::{Built, Declaration, Node, Place, Rank, Store};
use crate::abi::{Abi, Compiler, Machine};
use crate::load::object::Address;
use crate::model::{Language, Member, TypeId, Unit, UnitId};
use crate::problem::Cause;
use crate::text::clean;
use crate::units::Bits;

/// The file that a unit lies in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Main,
    /// The dwz supplement.
    Shared,
    /// A `.dwo` or `.dwp`.
    Split,
}

/// A unit to scan.
pub struct Scan<'a> {
    pub store: &'a Store,
    pub piece: Piece<'a>,
    pub rank: Rank,
    pub input: usize,
    pub machine: Machine,
    /// Whether no string is stored twice in the whole run.
    pub merged_strings: bool,
    pub home: Home,
    /// Its offset in its section.
    pub offset: u64,
    /// When it is scanned for other units, the offsets in it that they refer to.
    pub wanted: Option<&'a [u64]>,
    pub skeleton: Option<&'a Skeleton<'a>>,
}

/// A unit that stands for one in a `.dwo` file.
pub struct Skeleton<'a> {
    pub id: u64,
    pub root: Root<'a>,
}

/// What a unit gave, apart from the nodes that it put in the store.
#[derive(Default)]
pub struct ScannedUnit {
    pub id: UnitId,
    pub rank: Rank,
    pub unit: Unit,
    /// How an import refers to it.
    pub place: Place,
    /// Type units and dwz's units do not say who made them, and the latter not from what language.
    pub knows_producer: bool,
    pub knows_language: bool,
    pub has_types: bool,
    /// Whether its producer says `-g1`.
    pub minimal: bool,
    pub records: Vec<TypeId>,
    pub variables: Vec<(Address, Declaration)>,
    pub imports: Vec<Place>,
    pub references: Vec<Place>,
    pub exports: Vec<(Place, TypeId)>,
}

pub enum Outcome<'a> {
    Unit(Box<ScannedUnit>),
    Skeleton(Box<Skeleton<'a>>),
}

/// What a thread keeps from unit to unit.
#[derive(Default)]
pub struct Scratch {
    tables: RecentPlans,
    index: Index,
    known: Known,
}

/// What a thread knows of the types that it has met.
#[derive(Default)]
struct Known {
    keys: Vec<[u64; 2]>,
    /// The nodes that the units up to `latest` have.
    seen: HashMap<u64, TypeId>,
    latest: Rank,
    spare_ids: Range<u32>,
}

/// The state of one scan.
pub struct Scanner<'a> {
    entries: Entries<'a>,
    store: &'a Store,
    rank: Rank,
    language: Option<Language>,
    compiler: Compiler,
    pointer_size: Bits,
    may_shorten_names: bool,
    /// Keeps apart the types of units whose rules differ.
    salt: u64,
    string_salt: Option<u64>,
    /// `.debug_addr`, and where this unit's part of it starts.
    addresses: (&'a [u8], usize),
    files: Files<'a>,
    /// For each entry, its fingerprints whole and by name, or 0.
    keys: &'a mut [[u64; 2]],
    seen: &'a mut HashMap<u64, TypeId>,
    spare_ids: &'a mut Range<u32>,
    nodes: Vec<(TypeId, u32, Node)>,
    depth: usize,
    open_records: Vec<At>,
    /// Their members so far.
    open_members: Vec<Member>,
    /// The members of the nameless records, by likeness.
    member_lists: HashMap<u64, Box<[Member]>>,
    defined_functions: Option<HashSet<At>>,
    found: ScannedUnit,
}

/// The id that ties a split compile unit to its skeleton.
pub fn split_id(piece: Piece<'_>) -> Option<u64> {
    let header = root::header(piece).ok()?;
    if let UnitType::SplitCompilation(id) = header.type_() {
        return Some(id.0);
    }
    let mut plans = Plans::default();
    plans.read(piece.tables.reader(piece.tables.abbreviations), &header).ok()?;
    Root::read(piece, &header, &plans, true).ok()?.split_id
}

pub fn scan<'a>(scan: &Scan<'a>, scratch: &mut Scratch) -> Result<Outcome<'a>, Cause> {
    let (piece, tables) = (scan.piece, scan.piece.tables);
    let header = root::header(piece)?;
    let plans = scratch.tables.get(piece, &header)?;
    let root = Root::read(piece, &header, plans, scan.home == Home::Split)?;
    if let Some(id) =
        root.split_id.filter(|_| scan.home == Home::Main && !root.split_name.is_empty())
    {
        return Ok(Outcome::Skeleton(Box::new(Skeleton { id, root })));
    }
    let decoder =
        &Decoder { bytes: tables.reader(piece.bytes), encoding: header.encoding(), plans };
    scratch.index.build(decoder, header.header_size())?;
    let entries = Entries {
        decoder,
        index: &scratch.index,
        strings: root.strings,
        home: scan.home,
        start: scan.offset,
    };
    let mut scanner = Scanner::new(scan, root, entries, &mut scratch.known)?;
    let outcome = scanner.visit(scan, header.type_(), root.tag == dw::DW_TAG_partial_unit);
    scan.store.keep(Built { rank: scan.rank, nodes: scanner.nodes });
    outcome.map(|()| Outcome::Unit(Box::new(scanner.found)))
}

impl<'a> Scanner<'a> {
    fn new(
        scan: &Scan<'a>,
        root: Root<'a>,
        entries: Entries<'a>,
        known: &'a mut Known,
    ) -> Result<Self, Cause> {
        let Known { keys, seen, latest, spare_ids } = known;
        make_room(keys, entries.index.len());
        keys.clear();
        keys.resize(entries.index.len(), [0; 2]);
        if scan.rank < std::mem::replace(latest, scan.rank) {
            seen.clear();
        }
        let producer = clean(root.producer);
        let compiler = Compiler::of(&producer);
        let abi = refine(scan.machine, &producer, &entries)?;
        let skeleton = scan.skeleton.map(|skeleton| skeleton.root);
        let address_owner = skeleton.unwrap_or(root);
        let address_size = Bits::from_bytes(entries.decoder.encoding.address_size.into());
        let found = ScannedUnit {
            id: scan.store.new_unit(),
            rank: scan.rank,
            unit: Unit {
                name: clean(root.name).into_owned(),
                input: scan.input,
                language: root.language.unwrap_or_default(),
                abi,
                records_atomics: entries.decoder.encoding.version >= 5,
            },
            place: entries.place(scan.offset + u64::from(entries.entry(0).offset)),
            knows_producer: !producer.is_empty(),
            knows_language: root.language.is_some(),
            minimal: producer.split(' ').any(|flag| matches!(flag, "-g1" | "-gline-tables-only")),
            ..ScannedUnit::default()
        };
        let unknown_rules = producer.is_empty().then_some(scan.rank.object);
        Ok(Scanner {
            entries,
            store: scan.store,
            rank: scan.rank,
            language: root.language,
            compiler,
            pointer_size: abi.map_or(address_size, |abi| abi.pointer_size()),
            may_shorten_names: compiler != Compiler::Gcc
                && root.language.is_none_or(|language| language == Language::Cpp),
            salt: foldhash::quality::FixedState::default().hash_one((
                abi,
                root.language,
                address_size,
                unknown_rules,
            )),
            string_salt: (scan.merged_strings && scan.home != Home::Split)
                .then(|| mix(0, entries.strings.tables.id)),
            addresses: (address_owner.strings.tables.addresses, address_owner.addresses_base),
            files: Files::new(root, skeleton),
            keys,
            seen,
            spare_ids,
            nodes: Vec::new(),
            depth: 0,
            open_records: Vec::new(),
            open_members: Vec::new(),
            member_lists: HashMap::default(),
            defined_functions: None,
            found,
        })
    }
}

/// A unit's rules. On Windows, clang names MinGW and MSVC alike, but their `long double` differs.
fn refine(machine: Machine, producer: &str, entries: &Entries<'_>) -> Result<Option<Abi>, Cause> {
    let abi = machine.abi_for(producer);
    let undecided = abi.filter(|abi| abi.compiler == Compiler::Clang && !machine.forced);
    if let Some(family) = undecided.and_then(|abi| abi.name.strip_suffix("-mingw")) {
        for at in entries.index.children(0).filter(|&at| entries.tag(at) == dw::DW_TAG_base_type) {
            let attributes = entries.attributes(at);
            if entries.name(&attributes)? == b"long double"
                && attributes.number(dw::DW_AT_byte_size) == Some(8)
            {
                return Ok(Abi::named(&format!("{family}-msvc")));
            }
        }
    }
    Ok(abi)
}
