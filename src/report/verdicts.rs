//! Verdicts, counted and worded the same way for every format.

use crate::analysis::{Audit, Layout, Verdict};
use crate::model::RecordId;
use crate::text::listed;

/// Every verdict, with how many of `records` have it.
pub(crate) fn verdict_counts(
    audit: &Audit<'_>,
    records: impl Iterator<Item = RecordId>,
) -> Vec<(Verdict, u64)> {
    let mut counts = Verdict::ALL.map(|verdict| (verdict, 0));
    records.for_each(|id| counts[audit.layouts()[id].assessment.verdict as usize].1 += 1);
    counts.to_vec()
}

/// A layout's verdict, followed by its reason or its assumptions if it has any.
pub(crate) fn verdict(layout: &Layout<'_>) -> String {
    match (&layout.assessment.note, layout.assessment.verdict) {
        (Some(note), verdict) => format!("{}: {note}", verdict.as_str()),
        (_, Verdict::Inferred) => format!("inferred: {}", listed(&layout.assessment.assumes, 4)),
        (_, verdict) => verdict.as_str().into(),
    }
}
