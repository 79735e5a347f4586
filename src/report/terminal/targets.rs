//! Layouts side by side, for `--as` and `--pack`: as built, and as predicted under other rules.

use anstyle::Style;

use super::layout::{heading, member_name, place};
use super::summary::title;
use super::{FAINT, Look, Page, WASTE, pad};
use crate::analysis::{Audit, Layouts, Ranking};
use crate::model::RecordId;
use crate::report::rows::size_cell;
use crate::text::{counted, grouped, shortened};

const ASSUMPTION: &str = "A prediction assumes the same declarations: \
                          array lengths and #ifdefs stay as they were compiled.";

/// Writes one record's offsets and sizes, with a column for each set of rules, and then why they
/// differ.
pub(crate) fn write(
    recorded: &Layouts<'_>,
    predictions: &[&Layouts<'_>],
    id: RecordId,
    look: &Look,
    out: &mut String,
) {
    heading(recorded, id, look, out);
    let all = || [recorded].into_iter().chain(predictions.iter().copied());
    let slots = &recorded[id].slots;
    let width = slots.iter().map(|slot| member_name(slot).len()).fold(12, usize::max).min(24) + 2;
    let label = |text: &str, out: &mut String| {
        let text = shortened(text, width - 2);
        out.extend(["  ", &text]);
        pad(width - 2 - text.chars().count(), out);
    };
    let mut line = String::new();
    label("Offset, size", &mut line);
    line.extend(all().map(|layouts| {
        format!(
            " {:>16}",
            Some(layouts.scenario.name())
                .filter(|name| !name.is_empty())
                .unwrap_or("as built".into())
        )
    }));
    look.line(FAINT, &line, out);
    let mut row = |name: &str, cell: &dyn Fn(&Layouts<'_>, &mut String)| {
        label(name, out);
        let mut first = None;
        for layouts in all() {
            line.clear();
            cell(layouts, &mut line);
            let differs = *first.get_or_insert_with(|| line.clone()) != line;
            out.push(' ');
            look.paint(if differs { WASTE } else { Style::new() }, &line, out);
        }
        out.push('\n');
    };
    for (index, slot) in slots.iter().enumerate() {
        row(member_name(slot), &|layouts, out| {
            let there = layouts[id].slots.get(index);
            place(
                there.and_then(|slot| slot.offset),
                there.and_then(|slot| slot.size),
                slot.member.width.is_some(),
                look,
                out,
            );
        });
    }
    row("(size)", &|layouts, out| look.number(layouts[id].size.map(|size| size.bytes()), 16, out));
    row("(alignment)", &|layouts, out| {
        look.number(layouts[id].align.map(|align| align.bytes()), 16, out)
    });
    row("(padding)", &|layouts, out| {
        look.number(layouts[id].size.map(|_| layouts[id].padding.bytes), 16, out)
    });
    for predicted in predictions {
        look.prose(
            Style::new(),
            &format!("{}: {}", predicted.scenario.name(), outcome(recorded, predicted, id)),
            "  ",
            out,
        );
    }
}

/// How a predicted layout compares with the recorded one, in a phrase.
fn outcome(recorded: &Layouts<'_>, predicted: &Layouts<'_>, id: RecordId) -> String {
    let order = |layouts: &Layouts<'_>| layouts.abi(id).map(|abi| abi.big_endian);
    let swapped =
        if order(recorded) == order(predicted) { "" } else { "; the byte order is the other one" };
    match (&predicted[id].assessment.note, recorded.causes_of_change(predicted, id)) {
        (Some(why), _) => format!("unknown, since {why}"),
        _ if recorded.is_same_in(predicted, id) => format!("the same layout{swapped}"),
        (_, causes) if causes.is_empty() => format!("records follow other rules there{swapped}"),
        (_, causes) => causes.join("; ") + swapped,
    }
}

/// The reminder of what a prediction assumes, which follows the last record.
pub(crate) fn footnote(look: &Look) -> String {
    let mut out = String::from("\n");
    look.prose(FAINT, ASSUMPTION, "", &mut out);
    out
}

/// A table of the records whose layouts would differ, with the size on each target. `*` marks a
/// record that keeps its size but not its offsets.
pub(crate) fn page(
    audit: &Audit<'_>,
    predictions: &[&Layouts<'_>],
    ranking: &Ranking,
    look: &Look,
) -> Page {
    let (recorded, shown) = (&audit.recorded, &ranking.shown);
    let differing = shown.len() + ranking.cut.len();
    let mut page = Page::default();
    page.heading(format!("{} · {} would differ", title(audit), counted(differing as u64, "type")));

    let room = look
        .width
        .saturating_sub(
            10 + predictions
                .iter()
                .map(|layouts| layouts.scenario.name().len().max(6) + 2)
                .sum::<usize>(),
        )
        .max(20);
    let row = |&id: &RecordId| {
        let size = |layouts: &Layouts<'_>| match layouts[id].size {
            Some(size) if Some(size) == recorded[id].size && !recorded.is_same_in(layouts, id) => {
                format!("*{}", grouped(size.bytes()))
            }
            size => size_cell(size),
        };
        [shortened(&audit.program[id].name, room).into_owned(), size(recorded)]
            .into_iter()
            .chain(predictions.iter().map(|layouts| size(layouts)))
            .collect()
    };
    if !shown.is_empty() {
        let headings = ["Type".into(), ">As built".into()]
            .into_iter()
            .chain(predictions.iter().map(|layouts| format!(">{}", layouts.scenario.name())));
        page.table(headings, shown.iter().map(row));
        let cut = Some(ranking.cut.len()).filter(|&cut| cut > 0).map_or(String::new(), |cut| {
            format!("{} more (--top 0 lists all). ", grouped(cut as u64))
        });
        page.paragraph(format!(
            "{cut}* marks the same size with other offsets. -C TYPE shows what moves, and why."
        ));
    }
    page.styled(FAINT, ASSUMPTION);
    page
}
