//! Naming records: by tag, or else after what declares them.
//!
//! Units leave out the typedefs and variables that they do not use. So with `typedef struct {...}
//! a_t, b_t`, one unit's copy may be known as `a_t`, another's as `b_t`, and a third's as both.
//! Copies at one place that have an owner in common are therefore taken together, and all get the
//! best name that any of them has. Merging then finds them equal.

use std::cmp::Ordering;
use std::ops::Range;

use foldhash::HashMap;
use rayon::prelude::*;

use super::files::FileOrder;
use super::identity::{Identity, anchor};
use super::merge::groups;
use super::owners::{Claim, Owner, Standing, claims};
use super::sets::Sets;
use crate::load::graph::Graph;
use crate::model::{Language, Naming, Program, RecordId, Type};
use crate::text::shortened;

/// The longest that the description of a nested record grows.
const MOST_LABEL: usize = 1000;

/// A hash of a name, which in C++ may run to kilobytes.
pub(crate) fn name_key(name: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(name.as_bytes())
}

/// Names the records that have a tag. Returns each record's [`name_key`].
pub(crate) fn name_tagged(program: &mut Program) -> Vec<u64> {
    let name = |id: RecordId| {
        let Naming::Tag(tag) = program[id].naming else { return None };
        Some(keyed(match &program[tag] {
            Type::Named { name, .. } => program.qualified(name, program.language(id)),
            _ => program.spell(tag, Language::Cpp),
        }))
    };
    let names = program.par_record_ids().map(name).collect();
    let mut keys = vec![0; program.records.len()];
    rename(program, &mut keys, names);
    keys
}

/// Names the other records.
pub(crate) fn name_untagged(graph: &mut Graph, keys: &mut [u64], files: &FileOrder) {
    let mut namer = Namer::new(graph, files);
    graph.program.record_ids().for_each(|id| namer.settle(id));
    let is_untagged = |id: RecordId| graph.program[id].naming == Naming::Nameless;
    let name = |id| is_untagged(id).then(|| keyed(namer.label(id, namer.chosen[id.index()])));
    let names = graph.program.par_record_ids().map(name).collect();
    let chosen = namer.chosen;
    rename(&mut graph.program, keys, names);
    for (record, claim) in graph.program.records.iter_mut().zip(chosen) {
        match claim.map(|claim| (claim.standing, claim.owner)) {
            Some((Standing::Typedef | Standing::NearTypedef, Owner::Typedef(ty))) => {
                record.naming = Naming::Typedef(ty);
            }
            Some((Standing::Member, _)) => record.naming = Naming::Member,
            _ => {}
        }
    }
}

fn keyed(name: String) -> (u64, Box<str>) {
    (name_key(&name), name.into())
}

fn rename(program: &mut Program, keys: &mut [u64], names: Vec<Option<(u64, Box<str>)>>) {
    for ((record, key), name) in program.records.iter_mut().zip(keys).zip(names) {
        if let Some(name) = name {
            (*key, record.name) = name;
        }
    }
}

/// Chooses the owner that each record without a tag is named after.
struct Namer<'a> {
    graph: &'a Graph,
    files: &'a FileOrder,
    claims: Vec<Claim>,
    /// For each record, where its claims are.
    ranges: Vec<Range<u32>>,
    /// The records that are alike and at one place, and so may be copies of each other.
    sites: Vec<Vec<RecordId>>,
    site_of: HashMap<RecordId, usize>,
    is_settled: Vec<bool>,
    chosen: Vec<Option<Claim>>,
}

impl<'a> Namer<'a> {
    fn new(graph: &'a Graph, files: &'a FileOrder) -> Self {
        let program = &graph.program;
        let is_settled: Vec<bool> =
            program.records.iter().map(|record| record.naming != Naming::Nameless).collect();
        let find_sites = || {
            let mut identity = Identity::new(program, files);
            let site = |id: RecordId| {
                let (body, scope) =
                    (program.body(id), program[id].scope.map(|scope| identity.spelling(scope)));
                let first = body.members.first().map(|member| name_key(&member.name));
                (files.line(anchor(program, id)), scope, body.depth, body.size, first)
            };
            groups(program.record_ids().filter(|id| !is_settled[id.index()]), site)
        };
        let (claims, sites) =
            rayon::join(|| claims(graph, &mut Identity::new(program, files)), find_sites);
        let (mut ranges, mut start) = (vec![0..0; program.records.len()], 0);
        for own in claims.chunk_by(|a, b| a.record == b.record) {
            ranges[own[0].record.index()] = start..start + own.len() as u32;
            start += own.len() as u32;
        }
        let site_of = sites
            .iter()
            .enumerate()
            .flat_map(|(index, site)| site.iter().map(move |&id| (id, index)))
            .collect();
        let chosen = vec![None; program.records.len()];
        Namer { graph, files, claims, ranges, sites, site_of, is_settled, chosen }
    }

    fn claims_on(&self, id: RecordId) -> &[Claim] {
        let Range { start, end } = self.ranges[id.index()];
        &self.claims[start as usize..end as usize]
    }

    /// Chooses the owners of a record and of the others at its site.
    fn settle(&mut self, id: RecordId) {
        if self.is_settled[id.index()] {
            return;
        }
        let site = self.site_of.get(&id).map(|&site| std::mem::take(&mut self.sites[site]));
        let site = site.as_deref().unwrap_or(std::slice::from_ref(&id));
        site.iter().for_each(|id| self.is_settled[id.index()] = true);
        // A member's label starts with the name of its record.
        for &id in site {
            for index in self.ranges[id.index()].clone() {
                if let Owner::Member(parent, _) = self.claims[index as usize].owner {
                    self.settle(parent);
                }
            }
        }
        match site {
            &[id] => self.chosen[id.index()] = self.best(self.claims_on(id).iter().copied()),
            _ => self.settle_together(site),
        }
    }

    fn settle_together(&mut self, site: &[RecordId]) {
        let mut sets = Sets::new(site.len());
        let mut first_with_owner = HashMap::default();
        for (index, &id) in site.iter().enumerate() {
            for &claim in self.claims_on(id) {
                let owner = (claim.standing, name_key(&self.label(id, Some(claim))));
                sets.join(*first_with_owner.entry(owner).or_insert(index), index);
            }
        }
        let mut copies = vec![Vec::new(); site.len()];
        site.iter().enumerate().for_each(|(index, &id)| copies[sets.leader(index)].push(id));
        let best =
            |ids: &[RecordId]| self.best(ids.iter().flat_map(|&id| self.claims_on(id)).copied());
        let bests: Vec<Option<Claim>> = copies.iter().map(|ids| best(ids)).collect();
        // A copy that nothing names is the named record at its place, if there is only one.
        let mut named = bests.iter().flatten().copied();
        let has_place = self.graph.program[site[0]].place.is_some();
        let only = named.next().filter(|_| has_place && named.next().is_none());
        for (ids, best) in copies.iter().zip(bests) {
            let Some(best) = best.or(only) else { continue };
            for &id in ids {
                // Its own typedef of that name, if it has one, since the copies may yet differ.
                let own = self.claims_on(id).iter().find(|&&own| self.compare(own, best).is_eq());
                self.chosen[id.index()] = Some(own.copied().unwrap_or(best));
            }
        }
    }

    fn best(&self, claims: impl Iterator<Item = Claim>) -> Option<Claim> {
        claims
            .filter(|claim| claim.standing != Standing::Stranger)
            .min_by(|&a, &b| self.compare(a, b))
    }

    /// By standing, then by place, and then by name. Variables go by name alone.
    fn compare(&self, a: Claim, b: Claim) -> Ordering {
        let rank = |claim: Claim| {
            let place =
                claim.owner.place(self.graph).filter(|_| claim.standing != Standing::Variable);
            (claim.standing, self.files.rank(place))
        };
        let label = |claim: Claim| self.label(claim.record, Some(claim));
        rank(a).cmp(&rank(b)).then_with(|| label(a).cmp(&label(b)))
    }

    /// The name that a claim gives a record: `sample_t`, `packet.header`, `packet.(union)`,
    /// `*handle_t` or `typeof(config)`. With none it is `main::(anonymous struct)`.
    fn label(&self, mut id: RecordId, mut claim: Option<Claim>) -> String {
        let (program, mut path) = (&self.graph.program, String::new());
        loop {
            let (record, keyword) = (&program[id], program.body(id).keyword.as_str());
            return match claim.map(|claim| (claim.standing, claim.owner)) {
                _ if matches!(record.naming, Naming::Tag(_)) => [&*record.name, &path].concat(),
                Some((standing, Owner::Typedef(ty))) => {
                    let star = if standing == Standing::PointerTypedef { "*" } else { "" };
                    [star, &program.spell(ty, program.language(id)), &path].concat()
                }
                Some((_, Owner::Variable(index))) => {
                    ["typeof(", &self.graph.variables[index].1.name, ")", &path].concat()
                }
                Some((_, Owner::Member(parent, index))) if path.len() < MOST_LABEL => {
                    path = match &*program.body(parent).members[index].name {
                        "" => [".(", keyword, ")", &path].concat(),
                        name => [".", &shortened(name, MOST_LABEL), &path].concat(),
                    };
                    (id, claim) = (parent, self.chosen[parent.index()]);
                    continue;
                }
                _ => {
                    let scope =
                        record.scope.map(|scope| program.spell(scope, Language::Cpp) + "::");
                    format!("{}(anonymous {keyword}){path}", scope.unwrap_or_default())
                }
            };
        }
    }
}
