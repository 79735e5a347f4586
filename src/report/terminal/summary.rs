//! The default report: where the bytes go.
//!
//! It is meant to fit one screen: the totals for RAM and ROM, the types that a fix would gain most
//! from, and the command to run next. The types that do not fit are folded into one row, so that
//! what they would free is still shown.

use std::ops::Range;

use super::{FAINT, Look, Page, WASTE};
use crate::analysis::{Audit, Freed, Memory, Ranking, Verdict};
use crate::model::RecordId;
use crate::report::advice::next_command;
use crate::report::rows::size_cell;
use crate::report::verdicts::verdict_counts;
use crate::text::{counted, grouped, listed, shortened};
use crate::units::total;

/// The inputs and their ABIs: `firmware.elf · ARM EABI`.
pub(super) fn title(audit: &Audit<'_>) -> String {
    let inputs = &audit.program.inputs;
    let mut abis: Vec<&str> =
        inputs.iter().map(|input| input.abi.map_or("unknown machine", |abi| abi.title)).collect();
    abis.sort_unstable();
    abis.dedup();
    format!("{} · {}", listed(inputs.iter().map(|input| &input.path), 2), abis.join(", "))
}

/// `all agree with the ABI rules`, or else the count of each verdict that says otherwise.
fn agreement(audit: &Audit<'_>) -> String {
    let counts = verdict_counts(audit, audit.program.record_ids());
    let others = counts.iter().filter(|&&(verdict, count)| {
        count > 0 && !matches!(verdict, Verdict::Natural | Verdict::Inferred)
    });
    let describe = |&(verdict, count): &(Verdict, u64)| match verdict {
        Verdict::Unchecked => format!("the rules were not checked for {}", grouped(count)),
        _ => format!("{} {}", grouped(count), verdict.as_str()),
    };
    Some(listed(others.map(describe), 9))
        .filter(|others| !others.is_empty())
        .unwrap_or("all agree with the ABI rules".into())
}

/// The whole report. `freed` is what all the suggestions free when applied together, and `warnings`
/// counts the layouts that conflict or are impossible.
pub(crate) fn page(
    audit: &Audit<'_>,
    ranking: &Ranking,
    freed: Freed,
    warnings: usize,
    look: &Look,
) -> Page {
    let (program, layouts, footprint) = (audit.program, audit.layouts(), audit.footprint());
    let mut page = Page::default();
    let padded = program.record_ids().filter(|&id| layouts[id].padding.bytes > 0).count();
    let (title, agreement) = (title(audit), agreement(audit));
    let counts = format!(
        "{} · {} with padding",
        counted(program.records.len() as u64, "type"),
        grouped(padded as u64)
    );
    let fits = title.chars().count() + counts.chars().count() + agreement.chars().count() + 6
        <= look.width;
    page.heading(format!("{title}{}{counts} · {agreement}", if fits { " · " } else { "\n" }));

    let bytes = |count: u64| format!("{} B", grouped(count));
    let row = |name: &str, memory: Memory, freed| {
        [name.into()]
            .into_iter()
            .chain([memory.size(), memory.padding, freed, memory.untyped, memory.fill].map(bytes))
            .collect()
    };
    let mut rows: Vec<Vec<String>> =
        vec![row("RAM", footprint.ram, freed.ram), row("ROM", footprint.rom, freed.rom)];
    if !audit.settings.counts.is_empty() {
        let sum = |each: &dyn Fn(RecordId) -> u64| {
            total(audit.settings.counts.iter().map(|&(id, count)| each(id).saturating_mul(count)))
        };
        let figures = [
            sum(&|id| layouts[id].size.unwrap_or_default().bytes()),
            sum(&|id| layouts[id].padding.total()),
            freed.heap,
        ];
        rows.push(["Counted".into()].into_iter().chain(figures.map(bytes)).collect());
    }
    page.table(
        ["", ">Static data", ">Padding", ">Reordering frees", ">Without types", ">Linker fill"],
        rows,
    );

    if ranking.shown.is_empty() && ranking.toolchain.is_empty() {
        page.paragraph(
            "No type to list: none has padding or a smaller order, or none passes the filters.",
        );
    } else {
        ranked(audit, ranking, look, &mut page);
    }
    if warnings > 0 {
        page.styled(
            WASTE,
            format!(
                "{} with layouts that conflict or are impossible: holes verify names them.",
                counted(warnings as u64, "type")
            ),
        );
    }
    if let Some(&first) = ranking.shown.first() {
        let more = if ranking.cut.is_empty() { "" } else { "   (--top 0 lists all)" };
        page.styled(
            FAINT,
            format!(
                "Next: {}{more}",
                next_command(audit, first, if audit.best(first).is_some() { " -R" } else { "" })
            ),
        );
    }
    page
}

/// Adds the table of types, with one row for the types cut by `--top` and one for the toolchain's.
fn ranked(audit: &Audit<'_>, ranking: &Ranking, look: &Look, page: &mut Page) {
    let has_counts = !audit.settings.counts.is_empty();
    let freed_cells = |freed: Freed, instances: String| {
        [grouped(freed.ram), grouped(freed.rom)]
            .into_iter()
            .chain([instances, grouped(freed.heap)].into_iter().filter(move |_| has_counts))
    };
    let row = |&id: &RecordId| {
        let (record, layout, cost) = (&audit.program[id], &audit.layouts()[id], audit.cost(id));
        let best = audit.best(id).map_or("-".into(), |best| grouped(best.size.bytes()));
        let figures = [
            record.name.to_string(),
            size_cell(layout.size),
            best,
            grouped(layout.padding.bytes),
            grouped(cost.instances),
        ];
        let source =
            audit.program.source(record.place).map_or(String::new(), |source| source.to_string());
        figures
            .into_iter()
            .chain(freed_cells(cost.freed, grouped(cost.heap_instances)))
            .chain([source])
            .collect()
    };
    let mut rows: Vec<Vec<String>> = ranking.shown.iter().map(row).collect();
    for (folded, noun) in [(&ranking.cut, "more type"), (&ranking.toolchain, "toolchain type")]
        .into_iter()
        .filter(|(folded, _)| !folded.is_empty())
    {
        let freed = folded.iter().map(|&id| audit.cost(id).freed).sum();
        let blank = std::iter::repeat_n(String::new(), 4);
        rows.push(
            [counted(folded.len() as u64, noun)]
                .into_iter()
                .chain(blank)
                .chain(freed_cells(freed, String::new()))
                .chain([String::new()])
                .collect(),
        );
    }
    add_fitted_table(rows, has_counts, look, page);
}

/// Adds the table of types, squeezed to the width of the page. First the headings are abbreviated,
/// then the source paths lose their folders, and last long type names lose their middles.
fn add_fitted_table(mut rows: Vec<Vec<String>>, has_counts: bool, look: &Look, page: &mut Page) {
    /// The two columns about the instances given with `--count`.
    const COUNTED_COLUMNS: Range<usize> = 7..9;
    let headings = |long: bool| -> Vec<&str> {
        let all = match long {
            true => [
                "Type",
                ">Size",
                ">Best",
                ">Padding",
                ">Instances",
                ">RAM freed",
                ">ROM freed",
                ">Counted",
                ">Freed there",
                "Declared",
            ],
            false => [
                "Type", ">Size", ">Best", ">Pad", ">Count", ">-RAM", ">-ROM", ">Heap", ">-Heap",
                "Declared",
            ],
        };
        all.into_iter()
            .enumerate()
            .filter(|(index, _)| has_counts || !COUNTED_COLUMNS.contains(index))
            .map(|(_, heading)| heading)
            .collect()
    };
    let widths = |rows: &[Vec<String>], long| -> Vec<usize> {
        let width = |(column, heading): (usize, &str)| {
            rows.iter()
                .map(|row| row[column].chars().count())
                .fold(heading.trim_start_matches('>').len(), usize::max)
                + 2
        };
        headings(long).into_iter().enumerate().map(width).collect()
    };
    let excess = |rows: &[Vec<String>], long| {
        (widths(rows, long).iter().sum::<usize>() - 2).saturating_sub(look.width)
    };
    let long = excess(&rows, true) == 0;
    if excess(&rows, long) > 0 {
        rows.iter_mut().filter_map(|row| row.last_mut()).for_each(|source| {
            *source = shortened(source.rsplit('/').next().unwrap_or(""), 22).into_owned()
        });
    }
    let room = (widths(&rows, long)[0] - 2).saturating_sub(excess(&rows, long)).max(20);
    rows.iter_mut().for_each(|row| row[0] = shortened(&row[0], room).into_owned());
    page.table(headings(long), rows);
}
