//! What `holes verify` finds: layouts that break the rules, and layouts that keep them and still
//! cause bugs.
//!
//! Each check is a function from the layouts to [`Finding`]s, and knows nothing of how they are
//! printed. The gate reports through the same type, so each output format renders both.

mod alignment;
mod cache_lines;
mod conflicts;
mod finding;
mod variants;
mod verdicts;

use rayon::prelude::*;

use self::alignment::{misaligned_members, misaligned_variable, over_aligned};
use self::cache_lines::cache_notes;
use self::conflicts::conflicts;
pub(crate) use self::finding::{Code, Finding, Level};
use self::variants::large_variant;
use self::verdicts::verdict;
use super::Audit;
use super::memory::Live;
use crate::model::RecordId;

impl Audit<'_> {
    /// The findings about `records` and about the variables, errors first. A variable whose type is
    /// a record outside `records` is skipped.
    pub(crate) fn findings(&self, records: &[RecordId], with_notes: bool) -> Vec<Finding> {
        let layouts = self.layouts();
        let of_record = |&id: &RecordId| {
            let mut findings: Vec<Finding> =
                [verdict(layouts, id), misaligned_members(layouts, id), over_aligned(layouts, id)]
                    .into_iter()
                    .flatten()
                    .collect();
            if with_notes {
                findings.extend(large_variant(layouts, id));
                findings.extend(
                    self.cache_line(id).into_iter().flat_map(|line| cache_notes(layouts, id, line)),
                );
            }
            findings.into_iter().map(move |finding| finding.about(layouts.program, id))
        };
        let mut findings: Vec<Finding> = records.par_iter().flat_map_iter(of_record).collect();
        findings.extend(conflicts(&self.recorded, records));
        let mut selected = vec![false; self.program.records.len()];
        records.iter().for_each(|id| selected[id.index()] = true);
        let is_selected = |live: &&Live<'_>| {
            self.program.held(live.variable.ty).is_none_or(|(id, _)| selected[id.index()])
        };
        let variables =
            self.footprint().variables.par_iter().with_min_len(1024).filter(is_selected);
        let misaligned = variables.filter_map(|live| misaligned_variable(&self.recorded, live));
        findings
            .par_extend(misaligned.filter(|finding| with_notes || finding.level != Level::Note));
        findings.sort_by(|a, b| {
            (a.level, a.code, &a.type_name, &a.detail).cmp(&(
                b.level,
                b.code,
                &b.type_name,
                &b.detail,
            ))
        });
        findings
    }
}
