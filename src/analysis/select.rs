//! Choosing records: by name, by pattern and by what they are like; and putting them in order.

use std::cmp::Reverse;

use globset::{GlobBuilder, GlobSet};
use rayon::prelude::*;

use super::Audit;
use crate::model::{Keyword, Program, RecordId, Type};
use crate::text::{clean, listed, shortened};

/// Globs over names. Only `*` and `?` are special, since names have brackets and braces of their own.
#[derive(Clone, Debug, Default)]
pub struct Patterns(GlobSet);

impl Patterns {
    /// Compiles them.
    pub fn new<T: AsRef<str>>(patterns: impl IntoIterator<Item = T>) -> Result<Patterns, globset::Error> {
        let glob = |pattern: T| {
            let escaped = globset::escape(pattern.as_ref()).replace("[*]", "*").replace("[?]", "?");
            let stars_once = escaped
                .split('*')
                .enumerate()
                .filter(|(index, part)| *index == 0 || !part.is_empty())
                .map(|(_, part)| part);
            let glob = stars_once.collect::<Vec<_>>().join("*") + if escaped.ends_with('*') { "*" } else { "" };
            GlobBuilder::new(&glob).backslash_escape(false).build()
        };
        GlobSet::new(patterns.into_iter().map(glob).collect::<Result<Vec<_>, _>>()?).map(Patterns)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one of them matches a text.
    pub fn is_match(&self, text: &str) -> bool {
        !self.is_empty() && self.0.is_match(text)
    }

    /// Whether one of them matches a record's name or an alias of it.
    pub fn matches(&self, program: &Program, id: RecordId) -> bool {
        !self.is_empty()
            && (self.is_match(&program[id].name) || program.aliases(id).iter().any(|alias| self.is_match(alias)))
    }
}

/// A name that matches no record.
#[derive(Debug, thiserror::Error)]
#[error("no type is named {name}. {advice}")]
pub struct NoSuchType {
    name: String,
    advice: String,
}

/// The records that a user means by a name: a tag or typedef, with or without its scopes, or a glob.
pub fn find(program: &Program, name: &str) -> Result<Vec<RecordId>, NoSuchType> {
    let name =
        ["struct ", "union ", "class "].iter().find_map(|keyword| name.strip_prefix(keyword)).unwrap_or(name).trim();
    fn letters(text: &str) -> impl Iterator<Item = u8> {
        text.bytes().rev().filter(|&byte| byte != b' ')
    }
    let last_letter = name.bytes().last();
    let matching = |test: &(dyn Fn(&str) -> bool + Sync)| {
        let may_be_alias = |typedef: &_| matches!(&program[*typedef], Type::Typedef { name, .. } if name.text.bytes().last() == last_letter);
        let is_it = |id: &RecordId| {
            test(&program[*id].name)
                || program[*id].typedefs.iter().any(may_be_alias)
                    && program.aliases(*id).iter().any(|alias| test(alias))
        };
        Some(program.record_ids().filter(is_it).collect::<Vec<_>>()).filter(|found| !found.is_empty())
    };
    let is_unqualified = |full: &str| {
        let mut rest = letters(full);
        letters(name).all(|letter| rest.next() == Some(letter)) && matches!(rest.next(), Some(b':' | b'/' | b'.'))
    };
    let globbed = || {
        let patterns = Patterns::new([name]).ok().filter(|_| name.contains(['*', '?']))?;
        Some(program.record_ids().filter(|&id| patterns.matches(program, id)).collect::<Vec<_>>())
            .filter(|found| !found.is_empty())
    };
    let found = matching(&|full| letters(full).eq(letters(name))).or_else(|| {
        let found =
            matching(&is_unqualified)?.into_iter().filter(|&id| program[id].naming != crate::model::Naming::Member);
        Some(found.collect::<Vec<_>>()).filter(|found| !found.is_empty())
    });
    found
        .or_else(globbed)
        .ok_or_else(|| NoSuchType { name: clean(name.as_bytes()).into_owned(), advice: advice(program, name) })
}

fn advice(program: &Program, name: &str) -> String {
    let wanted = name.to_lowercase();
    let likeness = |candidate: &str| {
        let stem = candidate.split('<').next().unwrap_or(candidate);
        let own = if wanted.contains("::") { stem } else { stem.rsplit("::").next().unwrap_or(stem) };
        if own.len() > 2 * wanted.len() + 8 { 0.0 } else { strsim::jaro_winkler(&own.to_lowercase(), &wanted) }
    };
    let names =
        program.record_ids().flat_map(|id| program.aliases(id).into_iter().chain([program[id].name.to_string()]));
    let mut near: Vec<(f64, String)> =
        names.map(|name| (likeness(&name), name)).filter(|(score, _)| *score > 0.85).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| (a.1.len(), &a.1).cmp(&(b.1.len(), &b.1))));
    near.dedup();
    match near.is_empty() {
        true => {
            "--sizes lists them all. A type that no code uses is recorded only with -fno-eliminate-unused-debug-types"
                .into()
        }
        false => format!("Did you mean {}?", listed(near.iter().take(3).map(|(_, name)| shortened(name, 120)), 3)),
    }
}

/// Conditions that a record must meet. The default lets all through.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Its name or an alias matches one of these, if there are any.
    pub names: Patterns,
    /// It matches none of these.
    pub excluded: Patterns,
    /// The path of its source contains or matches one of these, if there are any.
    pub sources: Patterns,
    /// Its least size in bytes.
    pub min_size: u64,
    /// Its least padding in bytes.
    pub min_padding: u64,
    /// The least number of gaps between its members.
    pub min_holes: usize,
    /// The least number of holes in its bitfields' units.
    pub min_bit_holes: usize,
    /// Whether it is a union.
    pub union: Option<bool>,
    /// Whether it must have a smaller order.
    pub improvable: bool,
    /// It holds one of these by value, if there are any.
    pub contains: Vec<RecordId>,
    /// It has a pointer to one of these, if there are any.
    pub points_to: Vec<RecordId>,
}

/// The orders that types can be listed in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Sort {
    /// Bytes freed, then the saving in each instance
    #[default]
    Freed,
    /// The saving in each instance
    Saving,
    /// Bytes of padding
    Padding,
    /// Size
    Size,
    /// Number of instances
    Instances,
    /// Name
    Name,
}

impl Audit<'_> {
    /// Those of `records` that pass a filter.
    pub fn select(&self, records: Vec<RecordId>, filter: &Filter) -> Vec<RecordId> {
        let (program, layouts) = (self.program, self.layouts());
        let pointees = self.names_of(&filter.points_to);
        let has_holes = |(gaps, bits): (usize, usize)| gaps >= filter.min_holes && bits >= filter.min_bit_holes;
        let passes = |&id: &RecordId| {
            let (record, layout) = (&program[id], &layouts[id]);
            layout.size.unwrap_or_default().bytes() >= filter.min_size
                && layout.padding.bytes >= filter.min_padding
                && filter.union.is_none_or(|union| union == (record.keyword == Keyword::Union))
                && (filter.names.is_empty() || filter.names.matches(program, id))
                && !filter.excluded.matches(program, id)
                && (filter.sources.is_empty()
                    || record.source.as_ref().is_some_and(|source| filter.sources.is_match(&source.file.path)))
                && (has_holes((0, 0)) || has_holes(layouts.count_holes(id)))
                && (filter.contains.is_empty()
                    || record.members.iter().any(|member| {
                        program.held(member.ty).is_some_and(|(inner, _)| filter.contains.contains(&inner))
                    }))
                && (pointees.is_empty() || self.pointers_to(id, &pointees).next().is_some())
                && (!filter.improvable || self.best(id).is_some())
        };
        records.into_par_iter().filter(passes).collect()
    }

    /// The names and aliases of some records.
    pub fn names_of(&self, records: &[RecordId]) -> Vec<String> {
        records
            .iter()
            .flat_map(|&id| self.program.aliases(id).into_iter().chain([self.program[id].name.to_string()]))
            .collect()
    }

    /// The members of a record that point to a type with one of these names.
    pub fn pointers_to<'a>(
        &'a self,
        id: RecordId,
        names: &'a [String],
    ) -> impl Iterator<Item = &'a crate::model::Member> {
        let program = self.program;
        let is_wanted = move |pointee: &Type| match pointee {
            Type::Named { name, .. } => {
                names.iter().any(|wanted| wanted.ends_with(&*name.text))
                    && names.contains(&program.qualified(name, program[program[id].unit].language))
            }
            Type::Record(record) => names.iter().any(|name| **name == *program[*record].name),
            _ => false,
        };
        program[id].members.iter().filter(move |member| matches!(program.elements(member.ty).0, Type::Pointer { target, .. } if is_wanted(program.peel(*target))))
    }

    /// Sorts records, the most first. Ties go by name, then by their order in the input.
    pub fn sort(&self, records: &mut Vec<RecordId>, sort: Sort) {
        let key = |&id: &RecordId| {
            let layout = &self.layouts()[id];
            let figures = match sort {
                Sort::Freed => [self.cost(id).freed.sum(), self.saving(id), layout.padding.bytes],
                Sort::Saving => [self.saving(id), layout.padding.bytes, 0],
                Sort::Padding => [layout.padding.bytes, layout.padding.nested, 0],
                Sort::Size => [layout.size.unwrap_or_default().bytes(), 0, 0],
                Sort::Instances => [self.cost(id).instances.saturating_add(self.cost(id).heap_instances), 0, 0],
                Sort::Name => [0; 3],
            };
            (Reverse(figures), &*self.program[id].name, id)
        };
        let mut keyed: Vec<_> = records.par_iter().map(key).collect();
        keyed.par_sort_unstable();
        *records = keyed.into_iter().map(|(.., id)| id).collect();
    }
}
