//! Which type, variable or member of one snapshot is which of another.
//!
//! Names are all that two builds share, and they are not unique: two C files may each define a
//! `struct state`, or a static `buffer`. Pairing such namesakes by position would report all of
//! them as changed when one is added. So equal items cancel out first, and the rest are paired
//! greedily, the most alike first.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::{MemberEntry, TypeEntry};

/// An item in the old snapshot and in the new. One side is `None` if it was added or removed.
pub(crate) type Pair<'a, T> = (Option<&'a T>, Option<&'a T>);

/// The items that differ between `old` and `new`, in order of name.
///
/// An item with an `equal` partner is left out. Each other item is paired with the namesake of
/// highest `likeness` that is still free, or else with `None`.
pub(crate) fn pair_up<'a, T>(
    old: &'a [T],
    new: &'a [T],
    name: impl Fn(&T) -> &str,
    equal: impl Fn(&T, &T) -> bool,
    likeness: impl Fn(&T, &T) -> usize,
) -> Vec<Pair<'a, T>> {
    /// An item is scored only against namesakes within this many places of it, so that thousands of
    /// items of one name do not take quadratic time.
    const NEAREST: usize = 64;
    let mut groups: HashMap<&str, [Vec<&T>; 2]> = HashMap::default();
    // The old items are stored in reverse. The next match is then usually last, and cheap to
    // remove.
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

/// How alike two types of one name are: a point for each member name that they share, and another
/// for each member that is wholly unchanged.
pub(crate) fn shared_members(old: &TypeEntry, new: &TypeEntry) -> usize {
    let names: HashSet<&str> = old.members.iter().map(|member| &*member.name).collect();
    let in_place = old.members.iter().zip(&new.members).filter(|(old, new)| old == new).count();
    new.members.iter().filter(|member| names.contains(&*member.name)).count() + in_place
}

/// The members of two versions of a type, matched by name.
pub(crate) struct MemberPairs<'a> {
    /// The members that both versions have, in the new order: the index in the old version, the old
    /// entry and the new entry.
    pub kept: Vec<(usize, &'a MemberEntry, &'a MemberEntry)>,
    pub added: Vec<&'a MemberEntry>,
    pub removed: Vec<&'a MemberEntry>,
}

impl<'a> MemberPairs<'a> {
    /// Members that share a name, such as anonymous ones, are matched in order.
    pub(crate) fn of(old: &'a TypeEntry, new: &'a TypeEntry) -> Self {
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

#[cfg(test)]
mod tests {
    use super::*;

    /// A name, and a number that stands for the rest. Nearer numbers are more alike.
    type Item = (&'static str, usize);

    fn paired(old: &[Item], new: &[Item]) -> Vec<(Option<Item>, Option<Item>)> {
        pair_up(old, new, |item| item.0, |a, b| a == b, |a, b| 100 - a.1.abs_diff(b.1))
            .into_iter()
            .map(|(old, new)| (old.copied(), new.copied()))
            .collect()
    }

    #[test]
    fn equal_items_drop_out_and_the_rest_come_by_name() {
        assert_eq!(
            paired(
                &[("same", 1), ("gone", 2), ("edit", 3)],
                &[("new", 2), ("edit", 4), ("same", 1)]
            ),
            [
                (Some(("edit", 3)), Some(("edit", 4))),
                (Some(("gone", 2)), None),
                (None, Some(("new", 2)))
            ]
        );
    }

    #[test]
    fn namesakes_pair_by_likeness_and_not_by_position() {
        assert_eq!(
            paired(&[("s", 10), ("s", 50), ("s", 90)], &[("s", 51), ("s", 13)]),
            [
                (Some(("s", 50)), Some(("s", 51))),
                (Some(("s", 10)), Some(("s", 13))),
                (Some(("s", 90)), None)
            ]
        );
    }

    #[test]
    fn an_item_cancels_only_one_of_its_equals() {
        assert_eq!(paired(&[("s", 1), ("s", 1)], &[("s", 1)]), [(Some(("s", 1)), None)]);
    }

    #[test]
    fn members_of_one_name_pair_in_order() {
        let entry = |names: &[&str]| TypeEntry {
            members: names
                .iter()
                .map(|&name| MemberEntry { name: name.into(), ..Default::default() })
                .collect(),
            ..Default::default()
        };
        let (old, new) = (entry(&["_", "a", "_", "b"]), entry(&["a", "_", "c", "_"]));
        let MemberPairs { kept, added, removed } = MemberPairs::of(&old, &new);
        assert_eq!(kept.iter().map(|&(index, ..)| index).collect::<Vec<_>>(), [1, 0, 2]);
        assert_eq!((added, removed), (vec![&new.members[2]], vec![&old.members[3]]));
    }
}
