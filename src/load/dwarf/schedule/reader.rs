//! Scanning a section of units on several threads, and keeping what they give.

use std::borrow::Cow;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use gimli::SectionId;
use rayon::prelude::*;

use super::Context;
use super::batches::{self, BATCH, Batches};
use super::feed::Feed;
use super::split::Split;
use crate::abi::Machine;
use crate::load::dwarf::build::{self, Outcome, Rank, Scan, ScannedUnits, Skeleton};
use crate::load::dwarf::decode::{Home, Piece, Remote, Tables, split_id};
use crate::load::graph::lock;
use crate::load::object::{Binary, Mapped};
use crate::problem::Cause;

/// How many damaged units of one object are named.
const MOST_ERRORS: usize = 10;

/// What the threads have given since it was last taken.
#[derive(Default)]
pub(crate) struct Results {
    pub units: ScannedUnits,
    /// The errors of the first few units that failed, by rank.
    errors: Vec<(Rank, Cause)>,
    /// How many units failed in all.
    failures: usize,
    /// Whether a unit refers to an entry of another in the same file.
    has_references: bool,
}

impl Results {
    pub(crate) fn into_errors(self) -> Vec<Cause> {
        let more =
            Some(self.failures - self.errors.len()).filter(|&more| more > 0).map(Cause::More);
        self.errors.into_iter().map(|(_, error)| error).chain(more).collect()
    }
}

/// Reads one object file.
#[derive(Clone, Copy)]
pub(crate) struct ObjectReader<'a> {
    pub context: &'a Context<'a>,
    pub object: u32,
    pub input: usize,
    pub binary: &'a Binary<'a>,
    /// The file that holds its DWARF.
    pub mapped: &'a Mapped,
    pub machine: Machine,
    /// The split units kept in the object itself or in its `.dwp`.
    pub package: Option<&'a Split<'a>>,
    pub results: &'a Mutex<Results>,
}

/// A section of units to go through.
#[derive(Clone, Copy)]
pub(crate) struct Pass<'a> {
    pub kind: SectionId,
    pub tables: Tables<'a>,
    pub home: Home,
    /// The position of its first byte, for ranks.
    pub start: u64,
    /// On a later round, the offsets that other units refer to, in order.
    pub wanted: Option<&'a [u64]>,
}

impl ObjectReader<'_> {
    fn rank(&self, position: u64) -> Rank {
        Rank { object: self.object, position, inner: 0 }
    }

    fn fail(&self, rank: Rank, error: Cause) {
        let Results { errors, failures, .. } = &mut *lock(self.results);
        *failures += 1;
        errors.insert(errors.partition_point(|&(other, _)| other <= rank), (rank, error));
        errors.truncate(MOST_ERRORS);
    }

    /// Scans a section on as many threads as it has work for.
    ///
    /// If its units refer to each other from the start, as those of dwz and LTO do, this returns
    /// all the inflated batches, which spares a later round from inflating them again.
    pub(crate) fn section(&self, pass: Pass<'_>, batches: Batches<'_>) -> Vec<(usize, Vec<u8>)> {
        let size = batches.cutter.size;
        let threads = rayon::current_num_threads().min(size.div_ceil(BATCH));
        let feed = Feed::new(batches, threads);
        let work = |_| {
            let mut kept = Vec::new();
            while let Some(batch) = feed.next() {
                let (offset, batch) = match batch {
                    Ok(batch) => batch,
                    Err(error) => {
                        self.fail(self.rank(pass.start.saturating_add(size as u64)), error);
                        break;
                    }
                };
                self.batch(pass, offset, &batch);
                match batch {
                    Cow::Borrowed(bytes) => self.mapped.release_behind(bytes),
                    Cow::Owned(bytes) if lock(self.results).has_references => {
                        kept.push((offset, bytes))
                    }
                    Cow::Owned(bytes) => feed.recycle(bytes),
                }
            }
            kept
        };
        let mut kept: Vec<_> =
            (0..threads).into_par_iter().with_max_len(1).flat_map_iter(work).collect();
        if kept.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() != size {
            return Vec::new();
        }
        kept.sort_unstable_by_key(|&(offset, _)| offset);
        kept
    }

    fn batch(&self, pass: Pass<'_>, start: usize, batch: &[u8]) {
        let mut skeletons = Vec::new();
        for (offset, bytes) in batches::units(batch, pass.tables.endian) {
            let offset = (start + offset) as u64;
            let within = |all: &'_ [u64]| {
                all.partition_point(|&at| at < offset)
                    ..all.partition_point(|&at| at < offset + bytes.len() as u64)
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
            repeats: self.context.repeats,
            merged_strings,
            home: Home::Split,
            offset: 0,
            wanted: None,
            skeleton: None,
        }
    }

    /// Scans one unit. A skeleton is returned, to be followed.
    fn unit<'a>(&self, scan: &Scan<'a>) -> Option<Box<Skeleton<'a>>> {
        let scratch = &self.context.scratch[rayon::current_thread_index().unwrap_or(0)];
        let outcome = build::scan(scan, &mut lock(scratch));
        let failure = match outcome {
            Ok(Outcome::Skeleton(skeleton)) => return Some(skeleton),
            Ok(Outcome::Unit(unit, failure)) => {
                let mut results = lock(self.results);
                results.has_references |=
                    unit.found.references.iter().any(|remote| matches!(remote, Remote::Main(_)));
                results.units.push(unit);
                failure
            }
            Err(cause) => Some(cause),
        };
        let cause = match failure? {
            Cause::Damaged(cause) => {
                Cause::Damaged(format!("the unit at {:#x} cannot be read ({cause})", scan.offset))
            }
            cause => cause,
        };
        self.fail(scan.rank, cause);
        None
    }

    /// Scans the split units that a skeleton stands for.
    fn follow(&self, rank: Rank, skeleton: &Skeleton<'_>) -> Result<(), Cause> {
        let holds_it = |split: &Split<'_>| {
            split.unit(skeleton.id).is_ok_and(|pieces| {
                each_unit(pieces).any(|unit| split_id(unit) == Some(skeleton.id))
            })
        };
        let scan_all = |split: &Split<'_>| {
            for (inner, piece) in each_unit(split.unit(skeleton.id)?).enumerate() {
                self.unit(&Scan {
                    skeleton: Some(skeleton),
                    ..self.scan(piece, Rank { inner: inner as u32, ..rank })
                });
            }
            Ok(())
        };
        if let Some(package) = self.package.filter(|package| holds_it(package)) {
            return scan_all(package);
        }
        let is_it = |binary: &Binary<'_>| Split::load(binary).is_ok_and(|split| holds_it(&split));
        let found = self.context.search().split_file(
            self.binary,
            skeleton.root.folder,
            skeleton.root.split_name,
            is_it,
        )?;
        scan_all(&Split::load(&found.binary()?)?)
    }

    /// Scans split units that no skeleton leads to, and returns the position after them.
    pub(crate) fn pieces<'a>(&self, pieces: impl Iterator<Item = Piece<'a>>, start: u64) -> u64 {
        let units: Vec<_> = each_unit(pieces).collect();
        units.iter().enumerate().par_bridge().for_each(|(index, &piece)| {
            self.unit(&self.scan(piece, self.rank(start.saturating_add(index as u64))));
        });
        start.saturating_add(units.len() as u64)
    }
}

fn each_unit<'a>(pieces: impl IntoIterator<Item = Piece<'a>>) -> impl Iterator<Item = Piece<'a>> {
    pieces.into_iter().flat_map(|piece| {
        batches::units(piece.bytes, piece.tables.endian)
            .map(move |(_, bytes)| Piece { bytes, ..piece })
    })
}
