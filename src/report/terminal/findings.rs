//! The reports of `verify` and `check`, which are both lists of findings with their remedies.

use super::summary::title;
use super::{FAINT, GAIN, Page, WASTE};
use crate::analysis::{Audit, Finding, Level, Verdict};
use crate::model::{RecordId, Source};
use crate::report::verdicts::{verdict, verdict_counts};
use crate::text::{counted, grouped, or_unknown, shortened};
use crate::units::Bits;

/// How many members [`differences`] shows. One wrong offset usually shifts all that follow, so more
/// would add nothing.
const MEMBERS: usize = 3;

/// A place and a type's name, either of which may be missing: `app/app.h:6: sample_t`.
pub(super) fn subject(name: Option<&str>, source: Option<&Source>) -> String {
    let parts = source
        .map(ToString::to_string)
        .into_iter()
        .chain(name.map(|name| shortened(name, 120).into_owned()));
    parts.collect::<Vec<_>>().join(": ")
}

/// A finding's message, after its place and its type's name.
pub(super) fn located(finding: &Finding) -> String {
    match subject(finding.type_name.as_deref(), finding.source.as_ref()) {
        subject if subject.is_empty() => finding.message.clone(),
        subject => format!("{subject}: {}", finding.message),
    }
}

/// The `lines` of each of the first `top` items, then one line that counts the items left out.
pub(super) fn cut<T>(
    items: &[T],
    top: usize,
    lines: impl Fn(&T) -> Vec<String>,
) -> Vec<Vec<String>> {
    let shown = top.min(items.len());
    let rest = (shown < items.len()).then(|| {
        vec![format!("{} more (--top 0 lists all)", grouped((items.len() - shown) as u64))]
    });
    items[..shown].iter().map(lines).chain(rest).collect()
}

/// Lines that set the offsets the compiler recorded beside those the ABI's plain rules give, from
/// the first member where they differ. The size follows, if that differs too.
fn differences(audit: &Audit<'_>, id: RecordId) -> Vec<String> {
    let layouts = audit.layouts();
    let (Some(rules), layout) = (layouts.recomputed(id), &layouts[id]) else { return Vec::new() };
    let at = |offset: Bits| {
        if offset.get().is_multiple_of(8) {
            offset.bytes().to_string()
        } else {
            format!("{}:{}", offset.bytes(), offset.bit())
        }
    };
    let line = |name: &str, recorded: Option<Bits>, computed| {
        format!(
            "{}: recorded {}, by the plain rules {}",
            shortened(name, 40),
            or_unknown(recorded, at),
            at(computed)
        )
    };
    let members = layout
        .slots
        .iter()
        .zip(&rules.offsets)
        .skip_while(|(slot, offset)| slot.offset.is_none_or(|recorded| recorded == **offset));
    let members = members
        .take(MEMBERS)
        .map(|(slot, &offset)| line(&layouts.label(slot.member), slot.offset, offset));
    members
        .chain(
            (layout.size != Some(rules.shape.size))
                .then(|| line("size", layout.size, rules.shape.size)),
        )
        .collect()
}

/// The report of `verify`: a count of each verdict, the types whose verdict needs a look, and the
/// other findings. `hidden_notes` counts the notes that were left out for want of `--notes`.
pub(crate) fn verification(
    audit: &Audit<'_>,
    records: &[RecordId],
    findings: &[Finding],
    hidden_notes: usize,
    top: usize,
) -> Page {
    let mut page = Page::default();
    page.heading(format!("{} · {}", title(audit), counted(records.len() as u64, "type")));
    let counts = verdict_counts(audit, records.iter().copied());
    let shown =
        counts.iter().filter(|&&(verdict, count)| count > 0 || verdict <= Verdict::Mismatch);
    page.table(
        ["Verdict", ">Types"],
        shown.map(|(verdict, count)| vec![verdict.as_str().into(), grouped(*count)]),
    );
    for wanted in [
        Verdict::Mismatch,
        Verdict::Unexplained,
        Verdict::Inferred,
        Verdict::Incomplete,
        Verdict::Unchecked,
    ] {
        let group: Vec<RecordId> = records
            .iter()
            .copied()
            .filter(|&id| audit.layouts()[id].assessment.verdict == wanted)
            .collect();
        let describe = |&id: &RecordId| {
            let record = &audit.program[id];
            let first = format!(
                "{}: {}",
                subject(Some(&record.name), audit.program.source(record.place).as_ref()),
                verdict(&audit.layouts()[id])
            );
            [first].into_iter().chain(differences(audit, id)).collect()
        };
        if !group.is_empty() {
            page.heading(format!("{} ({})", wanted.as_str(), grouped(group.len() as u64)));
            let remedy = findings
                .iter()
                .find(|finding| finding.code.name == wanted.as_str())
                .map(|finding| vec![format!("Remedy: {}", finding.remedy)]);
            page.list(cut(&group, top, describe).into_iter().chain(remedy));
        }
    }
    // A finding that only repeats a verdict was listed above.
    let is_verdict = |finding: &Finding| {
        Verdict::ALL.iter().any(|verdict| verdict.as_str() == finding.code.name)
    };
    for group in findings
        .chunk_by(|a, b| (a.level, a.code) == (b.level, b.code))
        .filter(|group| !is_verdict(&group[0]))
    {
        let Finding { level, code, remedy, .. } = &group[0];
        page.heading(format!(
            "{} {} ({}): {}",
            level.as_str(),
            code.name,
            grouped(group.len() as u64),
            code.summary
        ));
        page.list(
            cut(group, top, |finding| vec![located(finding)])
                .into_iter()
                .chain([vec![format!("Remedy: {remedy}")]]),
        );
    }
    let count = |level| findings.iter().filter(|finding| finding.level == level).count() as u64;
    let notes = counted(count(Level::Note) + hidden_notes as u64, "note")
        + if hidden_notes > 0 { " (--notes lists them)" } else { "" };
    let style = if count(Level::Error) > 0 {
        WASTE
    } else if count(Level::Warning) > 0 {
        FAINT
    } else {
        GAIN
    };
    page.styled(
        style,
        format!(
            "{}, {}, {notes}",
            counted(count(Level::Error), "error"),
            counted(count(Level::Warning), "warning")
        ),
    );
    page
}

/// The end of the report of `check`: what failed, or that nothing did.
pub(crate) fn gate(findings: &[Finding], top: usize) -> Page {
    let mut page = Page::default();
    if findings.is_empty() {
        page.styled(GAIN, "Check passed.");
        return page;
    }
    page.heading(format!("Check failed: {}", counted(findings.len() as u64, "problem")));
    // One edit can make hundreds of enclosing types grow. Growth is cut to `top` separately, so
    // that it cannot push a broken rule off the page.
    for group in findings.chunk_by(|a, b| (a.code.name == "grew") == (b.code.name == "grew")) {
        page.list(cut(group, top, |finding| {
            vec![located(finding), format!("{}.", finding.remedy)]
        }));
    }
    page
}
