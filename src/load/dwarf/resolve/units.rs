//! Completing the units that do not say what made them.
//!
//! A type unit gives its language but no producer, and one of dwz's partial units gives neither
//! (DWARF 5, sections 3.1.1 and 3.1.4). The rules depend on both, so such a unit takes them from a
//! *model*: a unit that imports it, or else one of the same language.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::load::dwarf::build::ScannedUnit;
use crate::load::dwarf::decode::Remote;
use crate::model::Unit;

/// Fills in what the units of one object file leave out.
pub(crate) fn complete(units: &mut [Box<ScannedUnit>]) {
    if units.iter().all(|unit| unit.knows_producer) {
        return;
    }
    // By language and name, so that link order does not pick the model.
    let mut models: Vec<&ScannedUnit> =
        units.iter().map(Box::as_ref).filter(|unit| unit.knows_producer).collect();
    models.sort_by_key(|model| (model.unit.language, &model.unit.name));
    let importers = importers(units, &models);
    let completed = |scanned: &ScannedUnit| {
        let language = scanned.unit.language;
        let first = models.partition_point(|model| model.unit.language < language);
        let alike = models.get(first).filter(|model| model.unit.language == language);
        let importer = importers.get(&scanned.start).filter(|_| !scanned.knows_language);
        let model =
            &importer.or(alike).or(models.first()).filter(|_| !scanned.knows_producer)?.unit;
        let language = if scanned.knows_language { language } else { model.language };
        Some(Unit { language, ..model.clone() })
    };
    let completed: Vec<_> = units.iter().map(Box::as_ref).map(completed).collect();
    for (scanned, unit) in units.iter_mut().zip(completed) {
        scanned.unit = unit.unwrap_or(std::mem::take(&mut scanned.unit));
    }
}

/// For each unit that is imported or referred into, however indirectly, the first of `models` that
/// does so.
fn importers<'a>(
    units: &'a [Box<ScannedUnit>],
    models: &[&'a ScannedUnit],
) -> HashMap<Remote, &'a ScannedUnit> {
    let mut importers = HashMap::default();
    if units.iter().all(|unit| unit.knows_language) {
        return importers;
    }
    // A unit that was scanned in several rounds is listed once for each.
    let mut by_start: BTreeMap<Remote, Vec<&ScannedUnit>> = BTreeMap::new();
    units.iter().for_each(|unit| by_start.entry(unit.start).or_default().push(unit));
    for &model in models {
        let mut pending = vec![model];
        while let Some(ScannedUnit { found, .. }) = pending.pop() {
            let remotes = found.imports.iter().chain(&found.references);
            for remote in remotes.filter(|remote| !matches!(remote, Remote::Signature(_))) {
                let Some((&start, scans)) = by_start.range(..=remote).next_back() else { continue };
                importers.entry(start).or_insert_with(|| {
                    pending.extend(scans.iter().filter(|scan| !scan.knows_producer));
                    model
                });
            }
        }
    }
    importers
}
