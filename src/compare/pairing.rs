//! Which type, variable or member of one snapshot is which of another.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::{MemberEntry, TypeEntry};

/// An item as it was and as it is.
pub type Pair<'a, T> = (Option<&'a T>, Option<&'a T>);

/// Pairs up the items of one name: first those that are equal, which are left out, then those most alike.
pub fn pair_up<'a, T>(
    old: &'a [T],
    new: &'a [T],
    name: impl Fn(&T) -> &str,
    equal: impl Fn(&T, &T) -> bool,
    likeness: impl Fn(&T, &T) -> usize,
) -> Vec<Pair<'a, T>> {
    /// How many namesakes are compared with each.
    const NEAREST: usize = 64;
    let mut groups: HashMap<&str, [Vec<&T>; 2]> = HashMap::default();
    old.iter().rev().for_each(|item| groups.entry(name(item)).or_default()[0].push(item));
    for item in new {
        let [olds, news] = groups.entry(name(item)).or_default();
        match olds.iter().rposition(|old| equal(old, item)) {
            Some(found) => _ = olds.remove(found),
            None => news.push(item),
        }
    }
    let mut groups: Vec<_> =
        groups.into_iter().filter(|(_, [olds, news])| olds.len() + news.len() > 0).collect();
    groups.sort_by_key(|&(name, _)| name);
    let mut pairs = Vec::new();
    for (_, [olds, news]) in groups {
        let mut olds: Vec<_> = olds.into_iter().rev().map(Some).collect();
        let mut news: Vec<_> = news.into_iter().map(Some).collect();
        let near = |i: usize| {
            (i.saturating_sub(NEAREST)..news.len().min(i + NEAREST)).map(move |j| (i, j))
        };
        let mut scored: Vec<_> = (0..olds.len())
            .flat_map(near)
            .filter_map(|(i, j)| Some((Reverse(likeness(olds[i]?, news[j]?)), i, j)))
            .collect();
        scored.sort_unstable();
        for (_, i, j) in scored {
            if olds[i].is_some() && news[j].is_some() {
                pairs.push((olds[i].take(), news[j].take()));
            }
        }
        pairs.extend(
            olds.into_iter()
                .flatten()
                .map(|old| (Some(old), None))
                .chain(news.into_iter().flatten().map(|new| (None, Some(new)))),
        );
    }
    pairs
}

/// How alike two types of one name are.
pub fn shared_members(old: &TypeEntry, new: &TypeEntry) -> usize {
    let names: HashSet<&str> = old.members.iter().map(|member| &*member.name).collect();
    let in_place = old.members.iter().zip(&new.members).filter(|(old, new)| old == new).count();
    new.members.iter().filter(|member| names.contains(&*member.name)).count() + in_place
}

/// The members that both have, in the new order with their old places, and those that only one has.
pub struct MemberPairs<'a> {
    pub kept: Vec<(usize, &'a MemberEntry, &'a MemberEntry)>,
    pub added: Vec<&'a MemberEntry>,
    pub removed: Vec<&'a MemberEntry>,
}

impl<'a> MemberPairs<'a> {
    pub fn of(old: &'a TypeEntry, new: &'a TypeEntry) -> Self {
        let mut places: HashMap<&str, Vec<usize>> = HashMap::default();
        old.members
            .iter()
            .enumerate()
            .rev()
            .for_each(|(place, member)| places.entry(&member.name).or_default().push(place));
        let (mut kept, mut added) = (Vec::new(), Vec::new());
        for member in &new.members {
            match places.get_mut(&*member.name).and_then(Vec::pop) {
                Some(place) => kept.push((place, &old.members[place], member)),
                None => added.push(member),
            }
        }
        let left: BTreeSet<usize> = places.into_values().flatten().collect();
        MemberPairs {
            kept,
            added,
            removed: left.into_iter().map(|place| &old.members[place]).collect(),
        }
    }
}
