//! The report of `diff`: the types that were edited, the types that changed because of them, and
//! then what it all costs in variables, RAM and ROM.

use super::findings::{cut, subject};
use super::{GAIN, Page};
use crate::analysis::{Code, Finding, Level};
use crate::compare::{Change, ChangeKind, Diff, Totals, VariableChange};
use crate::text::{counted, grouped, listed, or_unknown, shortened, signed};

const CHANGED: Code = Code { name: "changed", summary: "A type's layout changed" };

fn size(size: Option<u64>) -> String {
    or_unknown(size, grouped)
}

/// A change's sizes and reason: `32 → 40: added seq`.
fn what(change: &Change<'_>) -> String {
    let (old, new) = change.sizes();
    format!("{} → {}: {}", size(old), size(new), change.reason())
}

/// A sentence with the best order of a type that grew, if a reordering would shrink it.
fn way_back(change: &Change<'_>) -> Option<String> {
    let (best, order) = change.new?.best.as_ref().filter(|_| change.growth() > 0)?;
    Some(format!("In this order it is {}: {}", counted(*best, "byte"), listed(order, 40)))
}

/// The changed types as findings, for formats such as SARIF that have no other way to show them.
pub(crate) fn findings(diff: &Diff<'_>) -> Vec<Finding> {
    let finding = |change: &Change<'_>| {
        let level = if change.growth() > 0 { Level::Warning } else { Level::Note };
        let remedy = way_back(change).unwrap_or("Check that the change is meant".into());
        Finding {
            type_name: Some(change.name.into()),
            source: change.source().cloned(),
            ..Finding::new(CHANGED, level, what(change), remedy)
        }
    };
    diff.changes.iter().filter(|change| change.kind() == ChangeKind::Changed).map(finding).collect()
}

/// The whole report, with at most `top` items in each list.
pub(crate) fn page(diff: &Diff<'_>, top: usize) -> Page {
    let mut page = Page::default();
    if diff.changes.is_empty()
        && diff.variables.is_empty()
        && (diff.old.ram, diff.old.rom) == (diff.new.ram, diff.new.rom)
    {
        page.styled(GAIN, "No type or variable changed.");
        return page;
    }
    let group = |wanted: &dyn Fn(&Change<'_>) -> bool| {
        diff.changes.iter().filter(|change| wanted(change)).collect::<Vec<_>>()
    };
    let describe = |change: &&Change<'_>| {
        let place = change
            .source()
            .map_or(String::new(), |source| format!(" ({})", subject(None, Some(source))));
        let first = format!("{} {}{place}", shortened(change.name, 120), what(change));
        [first].into_iter().chain(way_back(change).filter(|_| !change.edits.is_empty())).collect()
    };
    let roots = group(&|change| !change.edits.is_empty());
    let followers =
        group(&|change| change.kind() == ChangeKind::Changed && change.edits.is_empty());
    for (heading, changes) in [("Root causes", roots), ("Changed because of them", followers)]
        .into_iter()
        .filter(|(_, changes)| !changes.is_empty())
    {
        page.heading(heading);
        page.list(cut(&changes, top, describe));
    }
    for (heading, kind) in
        [("Added types", ChangeKind::Added), ("Removed types", ChangeKind::Removed)]
    {
        let changes = group(&|change| change.kind() == kind);
        if !changes.is_empty() {
            page.heading(heading);
            page.list(cut(&changes, top, |change| {
                vec![format!(
                    "{} ({} bytes)",
                    shortened(change.name, 120),
                    size(change.sizes().0.or(change.sizes().1))
                )]
            }));
        }
    }
    if !diff.variables.is_empty() {
        page.heading("Variables");
        page.list(cut(&diff.variables, top, |change| vec![variable(change)]));
    }
    let row = |name: &str, old: Totals, new: Totals| {
        vec![
            name.into(),
            grouped(old.size),
            grouped(new.size),
            signed(old.size, new.size),
            signed(old.padding, new.padding),
        ]
    };
    page.table(
        ["Bytes", ">Before", ">After", ">Change", ">Of it padding"],
        [row("RAM", diff.old.ram, diff.new.ram), row("ROM", diff.old.rom, diff.new.rom)],
    );
    page
}

/// A variable's line: `ring 8,208 → 10,256 (+2,048 RAM): caused by sample_t`.
fn variable(change: &VariableChange<'_>) -> String {
    let (old, new) = change.sizes();
    let why = match (change.old, change.new) {
        (None, _) => ": new".into(),
        (_, None) => ": removed".into(),
        (Some(old), Some(new)) if old.storage != new.storage => format!(": was in {}", old.storage),
        (Some(old), Some(new)) if old.ty != new.ty => {
            format!(": is {}, was {}", shortened(&new.ty, 60), shortened(&old.ty, 60))
        }
        _ if change.caused_by.is_empty() => String::new(),
        _ => format!(": caused by {}", listed(&change.caused_by, 3)),
    };
    let storage = change.new.or(change.old).map_or("", |entry| &entry.storage);
    format!(
        "{} {} → {} ({} {storage}){why}",
        shortened(change.name, 120),
        grouped(old),
        grouped(new),
        signed(old, new)
    )
}
