//! Choosing records by what they are like, and putting them in order.
//!
//! Both run in parallel, and ties are broken by name and id, so that no output depends on
//! scheduling.

use std::cmp::Reverse;

use rayon::prelude::*;

use crate::analysis::{Audit, Patterns};
use crate::model::{Keyword, Member, RecordId, Type};

/// Conditions that a record must meet. The default lets all through.
#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    /// Its name or an alias matches one of these, if there are any.
    pub names: Patterns,
    /// Neither its name nor an alias matches any of these.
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
    /// `Some(true)` for unions only, and `Some(false)` for anything but unions.
    pub union: Option<bool>,
    /// Whether it must have a smaller order.
    pub improvable: bool,
    /// It holds one of these by value, if there are any.
    pub contains: Vec<RecordId>,
    /// It has a pointer to a type with one of these names, if there are any.
    pub points_to: Vec<String>,
}

/// The orders that types can be listed in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sort {
    /// Bytes freed, then the saving in each instance.
    #[default]
    Freed,
    /// The saving in each instance.
    Saving,
    /// Bytes of padding.
    Padding,
    /// Size.
    Size,
    /// Number of instances.
    Instances,
    /// Name.
    Name,
}

impl Audit<'_> {
    /// The records that pass `filter`, in the order given.
    pub(crate) fn select(&self, records: Vec<RecordId>, filter: &Filter) -> Vec<RecordId> {
        let (program, layouts) = (self.program, self.layouts());
        let has_holes =
            |(gaps, bits): (usize, usize)| gaps >= filter.min_holes && bits >= filter.min_bit_holes;
        let passes = |&id: &RecordId| {
            let (record, body, layout) = (&program[id], program.body(id), &layouts[id]);
            layout.size.unwrap_or_default().bytes() >= filter.min_size
                && layout.padding.bytes >= filter.min_padding
                && filter.union.is_none_or(|union| union == (body.keyword == Keyword::Union))
                && (filter.names.is_empty() || filter.names.matches(program, id))
                && !filter.excluded.matches(program, id)
                && (filter.sources.is_empty()
                    || record
                        .place
                        .is_some_and(|place| filter.sources.is_match(&program[place.file].path)))
                && (has_holes((0, 0)) || has_holes(layouts.count_holes(id)))
                && (filter.contains.is_empty()
                    || body.members.iter().any(|member| {
                        program
                            .held(member.ty)
                            .is_some_and(|(inner, _)| filter.contains.contains(&inner))
                    }))
                && (filter.points_to.is_empty()
                    || self.pointers_to(id, &filter.points_to).next().is_some())
                && (!filter.improvable || self.best(id).is_some())
        };
        records.into_par_iter().filter(passes).collect()
    }

    /// The members of a record that point to a type with one of these names.
    pub(crate) fn pointers_to<'a>(
        &'a self,
        id: RecordId,
        names: &'a [String],
    ) -> impl Iterator<Item = &'a Member> {
        let program = self.program;
        let is_wanted = move |pointee: &Type| match pointee {
            Type::Named { name, .. } => {
                names.iter().any(|wanted| wanted.ends_with(&*name.text))
                    && names.contains(&program.qualified(name, program.language(id)))
            }
            Type::Record(record) => names.iter().any(|name| **name == *program[*record].name),
            _ => false,
        };
        program.body(id).members.iter().filter(move |member| match *program.elements(member.ty).0 {
            Type::Pointer { target, .. } => is_wanted(program.peel(target)),
            _ => false,
        })
    }

    /// Sorts records, the largest figure first. Ties go by name, then by id.
    pub fn sort(&self, records: &mut Vec<RecordId>, sort: Sort) {
        let key = |&id: &RecordId| {
            let layout = &self.layouts()[id];
            let figures = match sort {
                Sort::Freed => [self.cost(id).freed.sum(), self.saving(id), layout.padding.bytes],
                Sort::Saving => [self.saving(id), layout.padding.bytes, 0],
                Sort::Padding => [layout.padding.bytes, layout.padding.nested, 0],
                Sort::Size => [layout.size.unwrap_or_default().bytes(), 0, 0],
                Sort::Instances => {
                    [self.cost(id).instances.saturating_add(self.cost(id).heap_instances), 0, 0]
                }
                Sort::Name => [0; 3],
            };
            (Reverse(figures), &*self.program[id].name, id)
        };
        let mut keyed: Vec<_> = records.par_iter().map(key).collect();
        keyed.par_sort_unstable();
        *records = keyed.into_iter().map(|(.., id)| id).collect();
    }
}
