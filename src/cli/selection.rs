//! From the options that choose types to the records that they choose.
//!
//! A name or a path that matches nothing is probably a typing mistake, so it is reported. A filter
//! such as `--min-size` that leaves nothing is a true answer, and gives an empty listing.

use anyhow::{Result, anyhow, bail};

use super::args::Selection;
use super::session::{Session, Shortfall};
use crate::analysis::{Audit, Filter, Patterns, find};
use crate::gate::Config;
use crate::model::{Program, RecordId};

/// Splits the value of `-C` at its commas. A comma within brackets is part of a name, as in
/// `pair<int, int>`.
fn names(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0i32;
    let is_separator = move |c| {
        depth += i32::from(matches!(c, '<' | '(' | '[')) - i32::from(matches!(c, '>' | ')' | ']'));
        c == ',' && depth <= 0
    };
    list.split(is_separator).filter(|name| !name.trim().is_empty())
}

/// The records that an option names; none if the option was not given.
fn named(program: &Program, name: &Option<String>) -> Result<Vec<RecordId>> {
    Ok(name.as_ref().map_or(Ok(Vec::new()), |name| find(program, name))?)
}

impl Selection {
    /// The name and the aliases of the type given to `--find_pointers_to`.
    pub(crate) fn pointees(&self, program: &Program) -> Result<Vec<String>> {
        Ok(named(program, &self.pointers_to)?
            .into_iter()
            .flat_map(|id| program.names(id))
            .collect())
    }

    /// Whether one of pahole's filters was given. As in pahole, every type that passes is then
    /// listed, and not just the top ten.
    pub(crate) fn lists_all(&self) -> bool {
        self.holes.or(self.bit_holes).is_some()
            || self.structs
            || self.unions
            || !self.prefixes.is_empty()
            || self.contains.is_some()
            || self.pointers_to.is_some()
    }

    /// The chosen records that pass every filter. With `-C` they are the named ones, in the order
    /// given; without it, all that `holes.toml` does not ignore. A name that matches nothing is a
    /// shortfall, or an error if no other name matches either.
    pub(crate) fn records(
        &self,
        session: &mut Session<'_>,
        audit: &Audit<'_>,
        config: &Config,
    ) -> Result<Vec<RecordId>> {
        let program = audit.program;
        let mut records = Vec::new();
        for name in self.types.iter().flat_map(|list| names(list)) {
            find(program, name).map_or_else(
                |error| session.problems.push(Shortfall::Named(error)),
                |found| records.extend(found),
            );
        }
        let mut seen = foldhash::HashSet::default();
        records.retain(|&id| seen.insert(id));
        if self.types.is_empty() {
            records.extend(program.record_ids());
        } else if records.is_empty() {
            return Err(session
                .problems
                .pop()
                .map_or(anyhow!("-C needs the name of a type"), Into::into));
        }
        let starting = |prefixes: &[String]| {
            prefixes.iter().map(|prefix| format!("{prefix}*")).collect::<Vec<_>>()
        };
        let by_name = Filter {
            names: Patterns::new(starting(&self.prefixes).iter().chain(&self.names)),
            sources: Patterns::new(self.sources.iter().map(|source| format!("*{source}*"))),
            ..Filter::default()
        };
        let records = audit.select(records, &by_name);
        if records.is_empty() {
            bail!(
                "no type has such a name or source path. \
                 --sizes lists the names, and --all the paths"
            );
        }
        let filter = Filter {
            excluded: Patterns::new(
                starting(&self.excluded)
                    .iter()
                    .chain(config.ignore.iter().filter(|_| self.types.is_empty())),
            ),
            min_size: self.min_size.unwrap_or(0),
            min_padding: self.min_padding.unwrap_or(0),
            min_holes: self.holes.unwrap_or(0),
            min_bit_holes: self.bit_holes.unwrap_or(0),
            union: (self.structs || self.unions).then_some(self.unions),
            contains: named(program, &self.contains)?,
            points_to: self.pointees(program)?,
            ..Filter::default()
        };
        Ok(audit.select(records, &filter))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(list: &str) -> Vec<&str> {
        names(list).collect()
    }

    #[test]
    fn commas_separate_names_and_empty_names_are_dropped() {
        assert_eq!(split("a,b,, ,c,"), ["a", "b", "c"]);
    }

    #[test]
    fn a_comma_in_brackets_belongs_to_the_name() {
        assert_eq!(split("map<int, pair<a, b>>,c"), ["map<int, pair<a, b>>", "c"]);
        assert_eq!(split("(u8, u32),Pair[int,bool]"), ["(u8, u32)", "Pair[int,bool]"]);
    }
}
