//! Reading DWARF into a [`Program`]. This is the only user of gimli.
//!
//! Units are scanned in parallel. Each type is fingerprinted first and built only if no earlier unit has it. The few
//! that remain are then linked: references between units are resolved, and what is still repeated is merged.

mod batches;
mod feed;
mod link;
mod object;
mod reading;
mod sections;
mod split;
mod store;
mod unit;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use rayon::prelude::*;

use self::object::Scanned;
use self::store::Store;
use self::unit::Scratch;
use crate::abi::Abi;
use crate::load::object::{self as input, Binary, DebugSearch, Mapped, ObjectFile};
use crate::model::{Input, Program};
use crate::problem::{Cause, LoadError, Problem};
use crate::text::shown;

type Reader<'a> = gimli::EndianSlice<'a, gimli::RunTimeEndian>;

/// The stack that a thread needs for types nested [`MAX_DEPTH`](crate::model::MAX_DEPTH) deep. It is only reserved.
pub const STACK_SIZE: usize = 128 << 20;

/// How to read.
#[derive(Debug, Default)]
pub struct Options {
    /// The rules to use in place of those that the file names.
    pub abi: Option<Abi>,
    /// More folders to look for debug files in.
    pub debug_dirs: Vec<PathBuf>,
    /// Counters that another thread may watch.
    pub progress: Progress,
}

/// How far reading has come, in bytes of DWARF.
#[derive(Debug, Default)]
pub struct Progress {
    /// What has been read.
    pub done: AtomicU64,
    /// What has been found to read so far.
    pub total: AtomicU64,
}

impl From<gimli::Error> for Cause {
    fn from(error: gimli::Error) -> Cause {
        Cause::Damaged(error.to_string())
    }
}

/// What every thread shares.
struct Context<'a> {
    options: &'a Options,
    store: Store,
    /// One for each thread of the pool.
    scratch: Vec<Mutex<Scratch>>,
    /// Whether there is only one object file.
    alone: bool,
}

impl Context<'_> {
    fn search(&self) -> DebugSearch<'_> {
        DebugSearch { folders: &self.options.debug_dirs }
    }
}

/// Reads binaries and merges their types.
///
/// What cannot be read is listed in [`Program::problems`]; it is an error only if no record at all was read.
pub fn load<P: AsRef<Path> + Sync>(paths: &[P], options: &Options) -> Result<Program, LoadError> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(rayon::current_num_threads())
        .stack_size(STACK_SIZE)
        .build();
    pool.map_err(|error| {
        LoadError(vec![Problem::Unreadable {
            file: String::new(),
            cause: Cause::Threads(error.to_string()),
        }])
    })?
    .install(|| load_opened(open(paths), options))
}

/// Opens the files that a user named.
pub(crate) fn open<P: AsRef<Path> + Sync>(paths: &[P]) -> Vec<(PathBuf, Result<Mapped, Cause>)> {
    paths
        .par_iter()
        .map(|path| {
            (path.as_ref().to_owned(), Mapped::open_named(&input::resolve_bundle(path.as_ref())))
        })
        .collect()
}

/// As [`load`], on a thread pool whose stacks are [`STACK_SIZE`].
pub(crate) fn load_opened(
    files: Vec<(PathBuf, Result<Mapped, Cause>)>,
    options: &Options,
) -> Result<Program, LoadError> {
    let mut problems: Vec<Vec<Problem>> = files.iter().map(|_| Vec::new()).collect();
    let mut open = Vec::new();
    for (input, (path, opened)) in files.into_iter().enumerate() {
        let opened = opened.map_err(|cause| {
            problems[input].push(Problem::Unreadable { file: shown(&path), cause })
        });
        open.push((path, opened.ok()));
    }
    let (files, mut members) = (open, Vec::new());
    for (input, (path, mapped)) in files.iter().enumerate() {
        let Some(mapped) = mapped else { continue };
        match input::object_files(path, mapped) {
            Ok(found) => {
                members.extend(found.into_iter().map(|member| (input, path, mapped, member)))
            }
            Err(cause) => problems[input].push(Problem::Unreadable { file: shown(path), cause }),
        }
    }
    let scratch = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
    let context = Context { options, store: Store::new(), scratch, alone: members.len() == 1 };
    // In order, since the lowest unit's copy of a type is the one kept.
    let results =
        members.iter().enumerate().par_bridge().map(|(object, (input, path, mapped, member))| {
            (object, read_member(&context, object as u32, *input, path, mapped, member))
        });
    let mut results: Vec<_> = results.collect();
    results.sort_unstable_by_key(|&(object, _)| object);

    let mut objects = Vec::new();
    let mut has_units = vec![false; files.len()];
    for ((input, path, _, member), (_, result)) in members.iter().zip(results) {
        let name = || match member {
            ObjectFile::Whole(_) => shown(path),
            ObjectFile::Archived(name, _) => format!("{}({name})", shown(path)),
            ObjectFile::Elsewhere(member) => format!("{}({})", shown(path), shown(member)),
        };
        let mut scanned = match result {
            Ok(scanned) => scanned,
            // Archives hold assembly, indexes and metadata beside the objects that were built with -g.
            Err(Cause::Stripped | Cause::NotABinary | Cause::NotAFile(_))
                if !matches!(member, ObjectFile::Whole(_)) =>
            {
                Scanned::default()
            }
            Err(error) => Scanned { errors: vec![error], ..Scanned::default() },
        };
        has_units[*input] |= !scanned.units.is_empty();
        problems[*input].extend(
            scanned.errors.drain(..).map(|cause| Problem::Unreadable { file: name(), cause }),
        );
        objects.push(scanned);
    }
    drop(context.scratch);
    let mut program = link::link(context.store, objects);
    for (input, (path, _)) in files.iter().enumerate() {
        if problems[input].is_empty() && (!has_units[input] || program.records.is_empty()) {
            let error = if has_units[input] { Cause::NoRecords } else { Cause::Stripped };
            problems[input].push(Problem::Unreadable { file: shown(path), cause: error });
        }
        program.inputs.push(Input { path: shown(path), abi: None });
    }
    for unit in program.units.iter().rev() {
        program.inputs[unit.input].abi = unit.abi;
    }
    program.problems.splice(0..0, problems.into_iter().flatten());
    program.problems.dedup_by_key(|problem| problem.to_string());
    if program.records.is_empty() { Err(LoadError(program.problems)) } else { Ok(program) }
}

fn read_member(
    context: &Context<'_>,
    object: u32,
    input: usize,
    path: &Path,
    mapped: &Mapped,
    member: &ObjectFile<'_>,
) -> Result<Scanned, Cause> {
    let read = |path, mapped: &Mapped, bytes| {
        let scanned = Binary::parse(path, mapped, bytes)
            .and_then(|binary| object::read(context, object, input, &binary));
        if matches!(member, ObjectFile::Archived(..)) {
            mapped.release_behind(bytes)
        } else {
            mapped.release(bytes)
        }
        scanned
    };
    match member {
        ObjectFile::Whole(bytes) | ObjectFile::Archived(_, bytes) => read(path, mapped, bytes),
        ObjectFile::Elsewhere(path) => {
            let mapped = Mapped::open(path)?;
            read(path, &mapped, &mapped)
        }
    }
}
