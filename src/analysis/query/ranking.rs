//! Which types a one-screen report lists, and in what order.
//!
//! A program has thousands of types and the report has ten rows, so by default the rows go to the
//! types that the user can shrink. The others are folded into one line each for "more" and for
//! "the toolchain's", so that their figures still add up to the totals.

use rayon::prelude::*;

use super::{Filter, Sort, is_toolchain};
use crate::analysis::{Audit, Layouts};
use crate::model::RecordId;

/// What the user asked of a ranking.
#[derive(Clone, Copy)]
pub(crate) struct RankingOptions {
    /// The order, if the user chose one.
    pub sort: Option<Sort>,
    /// The most rows to show.
    pub top: usize,
    /// Whether the user picked the records by name, path or kind. Then each gets a row, even one of
    /// the toolchain's.
    pub picked: bool,
    /// Whether the user set a minimum size or padding. Then a record needs no waste to get a row.
    pub bounded: bool,
}

/// The rows of a table of types, and the types that it folds into one line.
#[derive(Debug, Default)]
pub(crate) struct Ranking {
    /// The rows.
    pub shown: Vec<RecordId>,
    /// The rows past the limit.
    pub cut: Vec<RecordId>,
    /// The toolchain's types.
    pub toolchain: Vec<RecordId>,
}

impl Ranking {
    /// Ranks records by what a fix would free. If only the toolchain's have a smaller order, the
    /// records with padding are ranked instead.
    pub(crate) fn of_waste(
        audit: &Audit<'_>,
        selected: &[RecordId],
        options: RankingOptions,
    ) -> Ranking {
        let sort = options.sort.unwrap_or(Sort::Freed);
        let mut records = selected.to_vec();
        if !options.picked && !options.bounded && matches!(sort, Sort::Freed | Sort::Saving) {
            let improvable = Filter { improvable: true, ..Filter::default() };
            records = audit.while_counting(|| audit.select(records, &improvable));
            if records.iter().all(|&id| is_toolchain(audit.program, id)) {
                let padded = Filter { min_padding: 1, ..Filter::default() };
                records = audit.select(selected.to_vec(), &padded);
            }
        }
        Ranking::new(audit, records, sort, options)
    }

    /// Ranks the records that would be laid out differently under any of `predictions`.
    pub(crate) fn of_differences(
        audit: &Audit<'_>,
        selected: &[RecordId],
        predictions: &[&Layouts<'_>],
        options: RankingOptions,
    ) -> Ranking {
        let differs =
            |&id: &RecordId| predictions.iter().any(|there| !audit.recorded.is_same_in(there, id));
        let records = selected.par_iter().copied().filter(differs).collect();
        Ranking::new(audit, records, options.sort.unwrap_or(Sort::Size), options)
    }

    fn new(
        audit: &Audit<'_>,
        mut records: Vec<RecordId>,
        sort: Sort,
        options: RankingOptions,
    ) -> Ranking {
        audit.sort(&mut records, sort);
        let is_folded = |&id: &RecordId| !options.picked && is_toolchain(audit.program, id);
        let (toolchain, mut shown): (Vec<_>, Vec<_>) = records.into_iter().partition(is_folded);
        let cut = shown.split_off(options.top.min(shown.len()));
        Ranking { shown, cut, toolchain }
    }
}
