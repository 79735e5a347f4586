//! Reading one object file: every unit of it, and of the files that it refers to.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::{HashMap, HashSet};
use gimli::SectionId;
use rayon::prelude::*;

use super::Context;
use super::batches::{self, BATCH, Batches, inflate_ahead};
use super::sections::{Sections, Tables, unit_sections};
use super::split::{Piece, Split};
use super::store::{Place, Rank, lock};
use super::unit::{self, Home, Outcome, Scan, ScannedUnit, Scratch, Skeleton};
use crate::abi::Machine;
use crate::input::{Binary, Error, Found, Image};
use crate::model::TypeId;

/// How long a chain of references from unit to unit may be.
const MOST_ROUNDS: usize = 100;
/// How many damaged units of one object are named.
const MOST_ERRORS: usize = 10;

/// What one object file gave.
#[derive(Default)]
pub struct Scanned {
    /// By rank.
    pub units: Vec<ScannedUnit>,
    /// What the references between its units lead to.
    pub exports: HashMap<Place, TypeId>,
    pub image: Image,
    pub errors: Vec<Error>,
}

/// Reads a binary, or the debug file that it names.
pub fn read(context: &Context<'_>, object: u32, input: usize, binary: &Binary<'_>) -> Result<Scanned, Error> {
    let found = (!binary.has_units()).then(|| context.search().debug_file(binary)).transpose()?;
    let separate = found.as_ref().map(Found::binary).transpose()?;
    let debug = separate.as_ref().unwrap_or(binary);
    let machine = context.options.abi.map_or(binary.machine(), |abi| Machine { abi: Some(abi), forced: true });
    let reading = Reading { context, object, input, binary, machine, package: None, results: &Mutex::default() };
    let (image, scanned) = rayon::join(|| Image::read(binary, debug), || reading.all(debug));
    let mut scanned = Scanned { image, ..scanned? };
    let typeless = !scanned.units.iter().any(|unit| unit.has_types);
    // An object file may have nothing to describe; one among many that was built with -g1 says so.
    let suspect = context.alone || !binary.is_relocatable() || scanned.units.iter().any(|unit| unit.minimal);
    if typeless && suspect && scanned.errors.is_empty() {
        scanned.errors.push(if scanned.units.is_empty() { binary.why_no_units() } else { Error::NoTypes });
    }
    Ok(scanned)
}

#[derive(Default)]
struct Results {
    units: Vec<ScannedUnit>,
    errors: Vec<(Rank, Error)>,
    failures: usize,
}

#[derive(Clone, Copy)]
struct Reading<'a> {
    context: &'a Context<'a>,
    object: u32,
    input: usize,
    binary: &'a Binary<'a>,
    machine: Machine,
    /// The split units kept in the object itself or in its `.dwp`.
    package: Option<&'a Split<'a>>,
    results: &'a Mutex<Results>,
}

/// A section of units to go through.
#[derive(Clone, Copy)]
struct Pass<'a> {
    kind: SectionId,
    tables: Tables<'a>,
    home: Home,
    /// The position of its first byte, for ranks.
    start: u64,
    /// On a later round, the offsets that other units refer to, in order.
    wanted: Option<&'a [u64]>,
}

impl Reading<'_> {
    fn all(self, debug: &Binary<'_>) -> Result<Scanned, Error> {
        let search = self.context.search();
        let supplement = search.supplement(debug)?;
        let supplement = supplement.as_ref().map(Found::binary).transpose()?;
        let shared = supplement.as_ref().map(|binary| Sections::load(binary, false, true)).transpose()?;
        let has_split = !unit_sections(debug, true).is_empty();
        let packaged = if has_split || !self.context.alone && self.binary.is_relocatable() {
            None
        } else {
            search.package(self.binary)?
        };
        let packaged = packaged.as_ref().map(Found::binary).transpose()?;
        let package = has_split.then_some(debug).or(packaged.as_ref()).map(Split::load).transpose()?;
        let this = Reading { package: package.as_ref(), ..self };

        let main = unit_sections(debug, false);
        let size: u64 = main.iter().map(|&(_, section)| debug.size(section)).fold(0, u64::saturating_add);
        self.context.options.progress.total.fetch_add(size, Relaxed);
        // While the tables load, the units are patched or start to inflate.
        let tables_are_ready = AtomicBool::new(false);
        let prepare = |&(_, section): &(_, _)| match debug.stream(section)? {
            Some(mut inflater) => inflate_ahead(&mut inflater, &tables_are_ready).map(|start| (start, Some(inflater))),
            None => debug.load(section).map(|bytes| ((bytes, usize::MAX), None)),
        };
        let load_tables =
            || (Sections::load(debug, false, size as usize > BATCH), tables_are_ready.store(true, Relaxed)).0;
        let (sections, prepared) =
            rayon::join(load_tables, || main.iter().map(prepare).collect::<Result<Vec<_>, Error>>());
        let sections = sections?;
        let tables = Tables {
            shared_strings: shared.as_ref().map_or(&[], |shared| shared.tables().strings),
            ..sections.tables()
        };

        let (mut passes, mut loaded) = (Vec::new(), Vec::new());
        let mut start = 0u64;
        for (&(kind, section), ((bytes, length), rest)) in main.iter().zip(prepared?) {
            let (pass, is_whole) = (Pass { kind, tables, home: Home::Main, start, wanted: None }, rest.is_none());
            this.section(
                pass,
                Batches::new(&bytes[..length.min(bytes.len())], rest, tables.endian),
                debug.size(section),
                debug,
            );
            passes.push(pass);
            loaded.push(is_whole.then_some(bytes));
            start = start.saturating_add(debug.size(section));
        }
        if let Some(package) = &package {
            let without_skeletons = if main.is_empty() { package.compile_units()? } else { Vec::new() };
            start = this.pieces(without_skeletons.into_iter().chain(package.type_units()?), start);
        }

        let shared_units = supplement
            .iter()
            .zip(&shared)
            .find_map(|(binary, shared)| Some((binary, binary.section("info", false)?, shared)));
        let shared_units = shared_units
            .map(|(binary, section, shared)| Ok::<_, Error>((binary.load(section)?, shared.tables())))
            .transpose()?;
        let mut scanned = Scanned::default();
        let mut asked = HashSet::default();
        for _ in 0..MOST_ROUNDS {
            let [in_main, in_shared] = this.collect(&mut scanned, &mut asked);
            if in_main.is_empty() && in_shared.is_empty() {
                break;
            }
            for (index, pass) in
                passes.iter().enumerate().filter(|(_, pass)| pass.kind == SectionId::DebugInfo && !in_main.is_empty())
            {
                let bytes = match &mut loaded[index] {
                    Some(bytes) => bytes,
                    unloaded => unloaded.insert(debug.load(main[index].1)?),
                };
                this.section(
                    Pass { wanted: Some(&in_main), ..*pass },
                    Batches::new(bytes, None, tables.endian),
                    bytes.len() as u64,
                    debug,
                );
            }
            if let Some((bytes, tables)) = &shared_units {
                let pass = Pass {
                    kind: SectionId::DebugInfo,
                    tables: *tables,
                    home: Home::Shared,
                    start,
                    wanted: Some(&in_shared),
                };
                this.section(pass, Batches::new(bytes, None, tables.endian), bytes.len() as u64, debug);
            }
        }
        this.finish(scanned, &asked)
    }

    /// Takes the units scanned so far, and returns the offsets that they refer to and that are not yet known.
    fn collect(&self, scanned: &mut Scanned, asked: &mut HashSet<Place>) -> [Vec<u64>; 2] {
        let mut units = std::mem::take(&mut lock(self.results).units);
        units.sort_by_key(|unit| unit.rank);
        for (place, id) in units.iter_mut().flat_map(|unit| std::mem::take(&mut unit.exports)) {
            scanned.exports.entry(place).or_insert(id);
        }
        let mut wanted = [Vec::new(), Vec::new()];
        let imports = units.iter().flat_map(|unit| &unit.imports).filter(|place| matches!(place, Place::Shared(_)));
        for &place in units.iter().flat_map(|unit| &unit.references).chain(imports) {
            match place {
                _ if scanned.exports.contains_key(&place) || !asked.insert(place) => {}
                Place::Main(offset) => wanted[0].push(offset),
                Place::Shared(offset) => wanted[1].push(offset),
                Place::Signature(_) => {}
            }
        }
        scanned.units.extend(units);
        wanted.iter_mut().for_each(|offsets| offsets.sort_unstable());
        wanted
    }

    fn finish(&self, mut scanned: Scanned, asked: &HashSet<Place>) -> Result<Scanned, Error> {
        let Results { units, mut errors, failures } = std::mem::take(&mut *lock(self.results));
        scanned.units.sort_by_key(|unit| unit.rank);
        errors.sort_by_key(|&(rank, _)| rank);
        errors.truncate(MOST_ERRORS);
        let more = failures - errors.len();
        scanned.errors = errors.into_iter().map(|(_, error)| error).collect();
        if more > 0 {
            scanned.errors.push(Error::More(more));
        }
        let lost = asked.iter().filter(|place| !scanned.exports.contains_key(place)).count();
        if !units.is_empty() {
            scanned
                .errors
                .push(Error::Limit(format!("references lead through more than {MOST_ROUNDS} units in a row")));
        } else if lost > 0 && scanned.errors.is_empty() {
            scanned.errors.push(Error::Damaged(format!("{lost} of its references lead to no unit")));
        }
        Ok(scanned)
    }

    fn rank(&self, position: u64) -> Rank {
        Rank { object: self.object, position, inner: 0 }
    }

    fn scratch(&self) -> std::sync::MutexGuard<'_, Scratch> {
        lock(&self.context.scratch[rayon::current_thread_index().unwrap_or(0)])
    }

    fn fail(&self, rank: Rank, error: Error) {
        let mut results = lock(self.results);
        results.failures += 1;
        results.errors.push((rank, error));
        if results.errors.len() > 10 * MOST_ERRORS {
            results.errors.sort_by_key(|&(rank, _)| rank);
            results.errors.truncate(MOST_ERRORS);
        }
    }

    /// Scans a section on as many threads as it has work for.
    fn section(&self, pass: Pass<'_>, batches: Batches<'_>, size: u64, debug: &Binary<'_>) {
        let batches = Mutex::new(batches);
        let threads = rayon::current_num_threads().min((size as usize).div_ceil(BATCH));
        (0..threads).into_par_iter().with_max_len(1).for_each(|_| {
            let mut buffer = Vec::new();
            loop {
                let next = lock(&batches).next(&mut buffer);
                match next {
                    Some(Ok((offset, batch))) => {
                        self.batch(pass, offset, batch);
                        debug.mapped.release(batch);
                    }
                    Some(Err(error)) => self.fail(self.rank(pass.start.saturating_add(size)), error),
                    None => break,
                }
            }
        });
    }

    fn batch(&self, pass: Pass<'_>, start: usize, batch: &[u8]) {
        let mut skeletons = Vec::new();
        for (offset, bytes) in batches::units(batch, pass.tables.endian) {
            let offset = (start + offset) as u64;
            let within = |all: &'_ [u64]| {
                all.partition_point(|&at| at < offset)..all.partition_point(|&at| at < offset + bytes.len() as u64)
            };
            let wanted = pass.wanted.map(|all| &all[within(all)]);
            if wanted.is_some_and(<[u64]>::is_empty) {
                continue;
            }
            let piece = Piece { kind: pass.kind, bytes, tables: pass.tables };
            let scan = Scan {
                home: pass.home,
                offset,
                wanted,
                ..self.scan(piece, self.rank(pass.start.saturating_add(offset)))
            };
            skeletons.extend(self.unit(&scan).map(|skeleton| (scan.rank, skeleton)));
        }
        if pass.wanted.is_none() {
            self.context.options.progress.done.fetch_add(batch.len() as u64, Relaxed);
        }
        skeletons.iter().par_bridge().for_each(|(rank, skeleton)| {
            self.follow(*rank, skeleton).unwrap_or_else(|error| self.fail(*rank, error));
        });
    }

    fn scan<'a>(&'a self, piece: Piece<'a>, rank: Rank) -> Scan<'a> {
        let merged_strings = self.context.alone && !self.binary.is_relocatable();
        let (store, input, machine) = (&self.context.store, self.input, self.machine);
        Scan {
            store,
            piece,
            rank,
            input,
            machine,
            merged_strings,
            home: Home::Split,
            offset: 0,
            wanted: None,
            skeleton: None,
        }
    }

    /// Scans one unit. A skeleton is returned, to be followed.
    fn unit<'a>(&self, scan: &Scan<'a>) -> Option<Box<Skeleton<'a>>> {
        let outcome = unit::scan(scan, &mut self.scratch());
        match outcome {
            Ok(Outcome::Unit(unit)) => lock(self.results).units.push(*unit),
            Ok(Outcome::Skeleton(skeleton)) => return Some(skeleton),
            Err(Error::Damaged(cause)) => {
                self.fail(scan.rank, Error::Damaged(format!("the unit at {:#x} cannot be read ({cause})", scan.offset)))
            }
            Err(error) => self.fail(scan.rank, error),
        }
        None
    }

    /// Scans the split units that a skeleton stands for.
    fn follow(&self, rank: Rank, skeleton: &Skeleton<'_>) -> Result<(), Error> {
        let holds_it = |split: &Split<'_>| {
            split
                .unit(skeleton.id)
                .is_ok_and(|pieces| each_unit(pieces).any(|unit| unit::split_id(unit) == Some(skeleton.id)))
        };
        let scan_all = |split: &Split<'_>| {
            for (inner, piece) in each_unit(split.unit(skeleton.id)?).enumerate() {
                self.unit(&Scan { skeleton: Some(skeleton), ..self.scan(piece, Rank { inner: inner as u32, ..rank }) });
            }
            Ok(())
        };
        if let Some(package) = self.package.filter(|package| holds_it(package)) {
            return scan_all(package);
        }
        let is_it = |binary: &Binary<'_>| Split::load(binary).is_ok_and(|split| holds_it(&split));
        let found =
            self.context.search().split_file(self.binary, skeleton.root.folder, skeleton.root.split_name, is_it)?;
        scan_all(&Split::load(&found.binary()?)?)
    }

    /// Scans split units that no skeleton leads to, and returns the position after them.
    fn pieces<'a>(&self, pieces: impl Iterator<Item = Piece<'a>>, start: u64) -> u64 {
        let units: Vec<_> = each_unit(pieces).collect();
        units.iter().enumerate().par_bridge().for_each(|(index, &piece)| {
            self.unit(&self.scan(piece, self.rank(start.saturating_add(index as u64))));
        });
        start.saturating_add(units.len() as u64)
    }
}

fn each_unit<'a>(pieces: impl IntoIterator<Item = Piece<'a>>) -> impl Iterator<Item = Piece<'a>> {
    pieces.into_iter().flat_map(|piece| {
        batches::units(piece.bytes, piece.tables.endian).map(move |(_, bytes)| Piece { bytes, ..piece })
    })
}
