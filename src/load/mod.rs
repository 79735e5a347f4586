//! Reading binaries into a [`Program`].
//!
//! There are three steps. [`object`] opens the containers, and finds each object file's debug
//! information and sections. A reader for the format, such as [`dwarf`], turns the debug
//! information into an unlinked [`Graph`]. [`link`] names and merges what is in the graph.
//!
//! A file that cannot be read does not stop the others. It becomes a [`Problem`] of the program.

mod dwarf;
mod graph;
mod link;
pub(crate) mod object;
mod options;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::dwarf::{DwarfReader, Scanned, Sightings};
use self::graph::{Graph, drop_aside};
use self::object::{
    Binary, DebugSearch, Found, Image, Mapped, ObjectFile, object_files, resolve_bundle,
};
use self::options::Repeats;
pub use self::options::{Options, Progress};
use crate::model::{Input, Program, Variable};
use crate::problem::{Cause, LoadError, Problem};
use crate::text::shown;

/// The stack that a thread needs for types nested [`MAX_DEPTH`](crate::model::MAX_DEPTH) deep. It
/// is only reserved.
pub(crate) const STACK_SIZE: usize = 128 << 20;

/// A file that the user named, and its contents.
pub(crate) type Opened = (PathBuf, Result<Mapped, Cause>);

/// Reads binaries and merges their types.
///
/// What cannot be read is listed in [`Program::problems`]. It is an error only if no record at all
/// was read. The work is done on as many threads as rayon's current pool has.
pub fn load<P: AsRef<Path> + Sync>(paths: &[P], options: &Options) -> Result<Program, LoadError> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
    match pool.stack_size(STACK_SIZE).build() {
        Ok(pool) => pool.install(|| load_opened(open(paths), options)),
        Err(error) => {
            let problem = |path: &P| unreadable(path.as_ref(), Cause::Threads(error.to_string()));
            Err(LoadError(paths.iter().map(problem).collect()))
        }
    }
}

/// Opens the files that a user named.
pub(crate) fn open<P: AsRef<Path> + Sync>(paths: &[P]) -> Vec<Opened> {
    let open = |path: &Path| (path.to_owned(), Mapped::open_named(&resolve_bundle(path)));
    paths.par_iter().map(|path| open(path.as_ref())).collect()
}

/// As [`load`], for a caller on a thread pool whose stacks are [`STACK_SIZE`].
pub(crate) fn load_opened(files: Vec<Opened>, options: &Options) -> Result<Program, LoadError> {
    read(files, options, Repeats::Skip)
}

/// One object file of an input.
struct InputObject<'a> {
    input: usize,
    path: &'a Path,
    mapped: &'a Mapped,
    file: ObjectFile<'a>,
}

fn read(files: Vec<Opened>, options: &Options, repeats: Repeats) -> Result<Program, LoadError> {
    let (paths, opened): (Vec<_>, Vec<_>) = files.into_iter().unzip();
    let mut problems: Vec<Vec<Problem>> = paths.iter().map(|_| Vec::new()).collect();
    let mut fail = |input: usize, cause| problems[input].push(unreadable(&paths[input], cause));
    let keep = |(input, opened): (_, Result<_, _>)| opened.map_err(|cause| fail(input, cause)).ok();
    let opened: Vec<Option<Mapped>> = opened.into_iter().enumerate().map(keep).collect();
    let mut parts = Vec::new();
    for (input, (path, mapped)) in paths.iter().zip(&opened).enumerate() {
        let Some(mapped) = mapped else { continue };
        match object_files(path, mapped) {
            Ok(files) => parts.extend(files.into_iter().map(|file| InputObject {
                input,
                path,
                mapped,
                file,
            })),
            Err(cause) => fail(input, cause),
        }
    }

    let reader = DwarfReader::new(options, repeats, parts.len() == 1);
    // In turn, so that the pages of an archive can be given back behind the readers.
    let results = parts.iter().enumerate().par_bridge();
    let mut results: Vec<_> =
        results.map(|(index, part)| (index, part.read(&reader, index))).collect();
    results.sort_unstable_by_key(|&(index, _)| index);
    let (images, mut objects): (Vec<_>, Vec<_>) = results.into_iter().map(|(_, read)| read).unzip();
    let mut has_units = vec![false; paths.len()];
    for (part, scanned) in parts.iter().zip(&mut objects) {
        has_units[part.input] |= !scanned.units.is_empty();
        let problem = |cause| Problem::Unreadable { file: part.name(), cause };
        problems[part.input].extend(scanned.errors.drain(..).map(problem));
    }

    drop_aside(opened);
    let (mut graph, sightings) = reader.into_graph(objects);
    graph.program.inputs =
        paths.iter().map(|path| Input { path: shown(path), abi: None }).collect();
    place_variables(&mut graph, images, sightings);
    let mut program = link::link(graph);

    for ((path, problems), has_units) in paths.iter().zip(&mut problems).zip(has_units) {
        if problems.is_empty() && (!has_units || program.records.is_empty()) {
            problems
                .push(unreadable(path, if has_units { Cause::NoRecords } else { Cause::Stripped }));
        }
    }
    program.problems.splice(0..0, problems.into_iter().flatten());
    program.problems.dedup_by_key(|problem| problem.to_string());
    if program.records.is_empty() { Err(LoadError(program.problems)) } else { Ok(program) }
}

fn unreadable(path: &Path, cause: Cause) -> Problem {
    Problem::Unreadable { file: shown(path), cause }
}

impl InputObject<'_> {
    /// `app.elf`, or `libapp.a(main.o)`.
    fn name(&self) -> String {
        match &self.file {
            ObjectFile::Whole(_) => shown(self.path),
            ObjectFile::Archived(name, _) => format!("{}({name})", shown(self.path)),
            ObjectFile::Elsewhere(member) => format!("{}({})", shown(self.path), shown(member)),
        }
    }

    /// Its sections and its units. A failure is among the units' errors.
    fn read(&self, reader: &DwarfReader<'_>, index: usize) -> (Image, Scanned) {
        let read = |path: &Path, mapped: &Mapped, bytes: &[u8]| {
            let binary = Binary::parse(path, mapped, bytes)?;
            let search = DebugSearch { folders: &reader.options.debug_dirs };
            let found = (!binary.has_units()).then(|| search.debug_file(&binary)).transpose()?;
            let separate = found.as_ref().map(Found::binary).transpose()?;
            let debug = separate.as_ref().unwrap_or(&binary);
            let (image, scanned) = rayon::join(
                || Image::read(&binary, debug),
                || reader.read(index as u32, self.input, &binary, debug),
            );
            Ok((image, scanned?))
        };
        let result = match self.file {
            ObjectFile::Whole(bytes) | ObjectFile::Archived(_, bytes) => {
                read(self.path, self.mapped, bytes)
            }
            ObjectFile::Elsewhere(ref path) => {
                Mapped::open(path).and_then(|mapped| read(path, &mapped, &mapped))
            }
        };
        match self.file {
            ObjectFile::Whole(bytes) => self.mapped.release(bytes),
            ObjectFile::Archived(_, bytes) => self.mapped.release_behind(bytes),
            ObjectFile::Elsewhere(_) => {}
        }
        result.unwrap_or_else(|cause| {
            // An archive holds assembly, indexes and metadata beside the objects built with -g.
            let is_expected = !matches!(self.file, ObjectFile::Whole(_))
                && matches!(cause, Cause::Stripped | Cause::NotABinary | Cause::NotAFile(_));
            let errors = if is_expected { Vec::new() } else { vec![cause] };
            (Image::default(), Scanned { errors, ..Scanned::default() })
        })
    }
}

/// Adds each object file's regions to the graph, and its variables with the regions that they lie
/// in.
fn place_variables(graph: &mut Graph, mut images: Vec<Image>, sightings: Vec<Sightings>) {
    Image::mark_repeats(&mut images);
    graph.variables.reserve_exact(sightings.iter().flatten().map(Vec::len).sum());
    for (image, sightings) in images.into_iter().zip(sightings) {
        let (first_region, first) = (graph.program.regions.len(), graph.variables.len());
        let place = |(address, variable): (_, Variable)| match image.place(address, &variable.name)
        {
            Some((region, address)) => {
                (Some(first_region + region), Variable { address, ..variable })
            }
            None => (None, variable),
        };
        let of_unit = |unit: Vec<_>| unit.into_iter().map(place).collect();
        let placed: Vec<Vec<_>> = sightings.into_par_iter().with_min_len(16).map(of_unit).collect();
        placed.into_iter().for_each(|unit| graph.variables.extend(unit));
        let used =
            graph.variables[first..].iter().filter_map(|&(region, _)| Some(region? - first_region));
        graph.program.regions.extend(image.into_regions(used));
    }
}
