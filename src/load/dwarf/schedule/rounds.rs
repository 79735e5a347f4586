//! Reading an object file in rounds: all its units, and then those that are referred into.
//!
//! A reference may point to any entry of another unit, even one that is no root. Keeping every
//! unit's index until the end would take too much memory, so the unit is scanned again when it is
//! wanted.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashSet;
use gimli::SectionId;

use super::Scanned;
use super::batches::{BATCH, Batches};
use super::reader::{ObjectReader, Pass};
use super::sections::{Sections, endian, unit_sections};
use super::split::Split;
use crate::load::dwarf::decode::{Home, Remote, Tables};
use crate::load::graph::lock;
use crate::load::object::{Binary, Bytes, DebugSection, Found};

use crate::problem::Cause;
use crate::units::total;

/// How long a chain of references from unit to unit may be.
const MOST_ROUNDS: usize = 100;

/// A section of units that later rounds may go through again.
struct UnitSection<'a> {
    pass: Pass<'a>,
    binary: &'a Binary<'a>,
    section: DebugSection<'a>,
    /// Its contents, once they have been needed whole.
    bytes: Option<Bytes<'a>>,
    /// Its batches, if the first round inflated and kept them all.
    kept: Vec<(usize, Vec<u8>)>,
}

impl UnitSection<'_> {
    fn batches(&mut self) -> Result<Batches<'_>, Cause> {
        let endian = self.pass.tables.endian;
        if !self.kept.is_empty() {
            return Ok(Batches::again(&self.kept, self.binary.size(self.section) as usize, endian));
        }
        let bytes = self.bytes.take().map_or_else(|| self.binary.load(self.section), Ok)?;
        Ok(Batches::of(self.bytes.insert(bytes), endian))
    }
}

/// A section of units, ready for its first round.
enum Prepared<'a> {
    Whole(Bytes<'a>),
    Inflating(Batches<'a>),
}

/// Loads the tables of a file and of its supplement. Meanwhile another thread relocates its
/// sections of units, or starts to inflate them.
fn prepare<'a>(
    debug: &Binary<'a>,
    supplement: Option<&Binary<'a>>,
    sections: &[(SectionId, DebugSection<'a>)],
    is_large: bool,
) -> Result<(Sections<'a>, Option<Sections<'a>>, Vec<Prepared<'a>>), Cause> {
    let tables_are_ready = AtomicBool::new(false);
    let load_tables = || {
        let tables = (
            Sections::load(debug, false, is_large),
            supplement.map(|binary| Sections::load(binary, false, true)),
        );
        tables_are_ready.store(true, Relaxed);
        tables
    };
    let prepare = |&(_, section): &(_, _)| match debug.stream(section)? {
        Some(inflater) => {
            Ok(Prepared::Inflating(Batches::inflating(inflater, endian(debug), &tables_are_ready)))
        }
        None => debug.load(section).map(Prepared::Whole),
    };
    let ((tables, shared), prepared) =
        rayon::join(load_tables, || sections.iter().map(prepare).collect::<Result<_, _>>());
    Ok((tables?, shared.transpose()?, prepared?))
}

impl ObjectReader<'_> {
    pub(crate) fn all(self, debug: &Binary<'_>) -> Result<Scanned, Cause> {
        let search = self.context.search();
        let supplement = search.supplement(debug)?;
        let supplement = supplement.as_ref().map(Found::binary).transpose()?;
        let has_split = !unit_sections(debug, true).is_empty();
        let may_have_package = !has_split && (self.context.alone || !self.binary.is_relocatable());
        let packaged = if may_have_package { search.package(self.binary)? } else { None };
        let packaged = packaged.as_ref().map(Found::binary).transpose()?;
        let package =
            has_split.then_some(debug).or(packaged.as_ref()).map(Split::load).transpose()?;
        let this = ObjectReader { package: package.as_ref(), ..self };

        let main = unit_sections(debug, false);
        let size = total(main.iter().map(|&(_, section)| debug.size(section)));
        self.context.options.progress.total.fetch_add(size, Relaxed);
        let (sections, shared, prepared) =
            prepare(debug, supplement.as_ref(), &main, size > BATCH as u64)?;
        let shared_strings = shared.as_ref().map_or(&[][..], |shared| shared.tables().strings);
        let tables = Tables { shared_strings, ..sections.tables() };
        let first_round = || {
            let (sources, start) =
                this.first_round(debug, tables, main.iter().copied().zip(prepared));
            let Some(package) = &package else { return Ok((sources, start)) };
            let without_skeletons =
                if main.is_empty() { package.compile_units()? } else { Vec::new() };
            Ok::<_, Cause>((
                sources,
                this.pieces(without_skeletons.into_iter().chain(package.type_units()?), start),
            ))
        };
        let shared_units =
            supplement.as_ref().and_then(|binary| Some((binary, binary.section("info", false)?)));
        let (first, loaded) =
            rayon::join(first_round, || shared_units.map(|(binary, section)| binary.load(section)));
        let (mut sources, start) = first?;
        if let Some(((binary, section), shared)) = shared_units.zip(shared.as_ref()) {
            let pass = Pass {
                kind: SectionId::DebugInfo,
                tables: shared.tables(),
                home: Home::Shared,
                start,
                wanted: None,
            };
            sources.push(UnitSection {
                pass,
                binary,
                section,
                bytes: loaded.transpose()?,
                kept: Vec::new(),
            });
        }
        this.follow_references(&mut sources)
    }

    /// Scans every unit of some sections. Returns the sections that units may refer into, and the
    /// position after them all.
    fn first_round<'a>(
        &self,
        binary: &'a Binary<'a>,
        tables: Tables<'a>,
        sections: impl Iterator<Item = ((SectionId, DebugSection<'a>), Prepared<'a>)>,
    ) -> (Vec<UnitSection<'a>>, u64) {
        let (mut sources, mut start) = (Vec::new(), 0u64);
        for ((kind, section), prepared) in sections {
            let pass = Pass { kind, tables, home: Home::Main, start, wanted: None };
            let (kept, bytes) = match prepared {
                Prepared::Whole(bytes) => {
                    (self.section(pass, Batches::of(&bytes, tables.endian)), Some(bytes))
                }
                Prepared::Inflating(batches) => (self.section(pass, batches), None),
            };
            sources.extend((kind == SectionId::DebugInfo).then_some(UnitSection {
                pass,
                binary,
                section,
                bytes,
                kept,
            }));
            start = start.saturating_add(binary.size(section));
        }
        (sources, start)
    }

    /// Scans the units that are referred into, and then the units that those refer into, and so on.
    fn follow_references(&self, sources: &mut [UnitSection<'_>]) -> Result<Scanned, Cause> {
        let (mut scanned, mut asked) = (Scanned::default(), HashSet::default());
        for _ in 0..MOST_ROUNDS {
            let [in_main, in_shared] = self.collect(&mut scanned, &mut asked);
            if in_main.is_empty() && in_shared.is_empty() {
                break;
            }
            for source in sources.iter_mut() {
                let wanted = if source.pass.home == Home::Shared { &in_shared } else { &in_main };
                if !wanted.is_empty() {
                    self.section(Pass { wanted: Some(wanted), ..source.pass }, source.batches()?);
                }
            }
        }
        scanned.units.sort_by_key(|unit| unit.rank);
        let results = std::mem::take(&mut *lock(self.results));
        let is_unfinished = !results.units.is_empty();
        scanned.errors = results.into_errors();
        let lost = asked.iter().filter(|remote| !scanned.exports.contains_key(remote)).count();
        if is_unfinished {
            scanned.errors.push(Cause::Limit(format!(
                "references lead through more than {MOST_ROUNDS} units in a row"
            )));
        } else if lost > 0 && scanned.errors.is_empty() {
            scanned
                .errors
                .push(Cause::Damaged(format!("{lost} of its references lead to no unit")));
        }
        Ok(scanned)
    }

    /// Takes the units scanned so far. Returns the offsets that they refer to and that are not yet
    /// known: those in the main file, and those in the supplement.
    fn collect(&self, scanned: &mut Scanned, asked: &mut HashSet<Remote>) -> [Vec<u64>; 2] {
        let mut units = std::mem::take(&mut lock(self.results).units);
        units.sort_by_key(|unit| unit.rank);
        for (remote, id) in
            units.iter_mut().flat_map(|unit| std::mem::take(&mut unit.found.exports))
        {
            scanned.exports.entry(remote).or_insert(id);
        }
        let mut wanted = [Vec::new(), Vec::new()];
        let imports = units
            .iter()
            .flat_map(|unit| &unit.found.imports)
            .filter(|remote| matches!(remote, Remote::Shared(_)));
        for &remote in units.iter().flat_map(|unit| &unit.found.references).chain(imports) {
            match remote {
                _ if scanned.exports.contains_key(&remote) || !asked.insert(remote) => {}
                Remote::Main(offset) => wanted[0].push(offset),
                Remote::Shared(offset) => wanted[1].push(offset),
                Remote::Signature(_) => {}
            }
        }
        scanned.units.extend(units);
        wanted.iter_mut().for_each(|offsets| offsets.sort_unstable());
        wanted
    }
}
