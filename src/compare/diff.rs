//! What changed between two snapshots, and which changes caused the others.
//!
//! One new member can resize hundreds of types that hold its struct. A plain list of changed sizes
//! would bury the one edit that someone made. So each change is split into *edits*, made to the
//! type's own declaration, and *causes*, the changed types that it holds by value. Following the
//! causes inward leads to the types with edits, which are the root causes.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::pairing::{MemberPairs, Pair, pair_up, shared_members};
use super::{MemberEntry, Snapshot, TypeEntry, VariableEntry};
use crate::analysis::{moved, position};
use crate::model::Source;
use crate::text::listed;
use crate::units::Bits;

/// Two builds that it would mislead to compare.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Incomparable {
    /// The builds are for different targets.
    #[error(
        "the baseline is for the {} ABI and this build for {}. Keep one baseline for each target",
        .old.join(", "),
        .new.join(", ")
    )]
    OtherAbi {
        /// The ABIs of the baseline.
        old: Vec<String>,
        /// The ABIs of the build.
        new: Vec<String>,
    },
    /// The builds share no type, so they are probably different programs.
    #[error(
        "the baseline has no type in common with this build. Check that both are of one program"
    )]
    Unrelated,
}

/// How a type differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub(crate) enum ChangeKind {
    Changed,
    Added,
    Removed,
}

/// A type that differs.
#[derive(Debug)]
pub(crate) struct Change<'a> {
    /// The type's name.
    pub name: &'a str,
    /// The type in the earlier build, unless it was added.
    pub old: Option<&'a TypeEntry>,
    /// The type in the later build, unless it was removed.
    pub new: Option<&'a TypeEntry>,
    /// What changed in the type's own declaration, as phrases: `added seq`, `moved head`.
    pub edits: Vec<String>,
    /// The root causes: the types held by value, however deep, whose edits changed this one.
    pub caused_by: Vec<&'a str>,
    /// Whether a member was added, removed, moved or resized.
    pub reshaped: bool,
}

impl<'a> Change<'a> {
    /// Whether the type was changed, added or removed.
    pub(crate) fn kind(&self) -> ChangeKind {
        match (self.old, self.new) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Changed,
        }
    }

    /// The old and the new size in bytes; `None` where the type is absent or its size unknown.
    pub(crate) fn sizes(&self) -> (Option<u64>, Option<u64>) {
        (self.old.and_then(|old| old.size), self.new.and_then(|new| new.size))
    }

    /// How many bytes the type grew by; 0 if it shrank, or if either size is missing.
    pub(crate) fn growth(&self) -> u64 {
        let (old, new) = self.sizes();
        old.zip(new).map_or(0, |(old, new)| new.saturating_sub(old))
    }

    /// Where the type is declared in the later build. Only a binary tells: a stored snapshot has no
    /// paths or line numbers.
    pub(crate) fn source(&self) -> Option<&'a Source> {
        self.new?.origin.as_ref()?.1.as_ref()
    }

    /// The edits and causes in a phrase: `added seq; caused by sample_t`.
    pub(crate) fn reason(&self) -> String {
        let causes = (!self.caused_by.is_empty())
            .then(|| format!("caused by {}", listed(&self.caused_by, 3)));
        let edits = (!self.edits.is_empty()).then(|| listed(&self.edits, 8));
        edits.into_iter().chain(causes).collect::<Vec<_>>().join("; ")
    }
}

/// A variable that was added, removed, resized or moved to another memory.
#[derive(Debug)]
pub(crate) struct VariableChange<'a> {
    /// The variable's name.
    pub name: &'a str,
    /// The variable in the earlier build, unless it was added.
    pub old: Option<&'a VariableEntry>,
    /// The variable in the later build, unless it was removed.
    pub new: Option<&'a VariableEntry>,
    /// The root causes of a change in size: the types in the variable that were edited.
    pub caused_by: Vec<&'a str>,
}

impl VariableChange<'_> {
    /// The old and the new size in bytes; 0 where the variable does not exist.
    pub(crate) fn sizes(&self) -> (u64, u64) {
        (self.old.map_or(0, |old| old.size), self.new.map_or(0, |new| new.size))
    }
}

/// The differences between two builds.
#[derive(Debug)]
pub(crate) struct Diff<'a> {
    /// The earlier build.
    pub old: &'a Snapshot,
    /// The later build.
    pub new: &'a Snapshot,
    /// The types that differ: root causes first, then the types that changed because of them, then
    /// the added and the removed.
    pub changes: Vec<Change<'a>>,
    /// The variables that differ, the largest change in size first.
    pub variables: Vec<VariableChange<'a>>,
}

/// The changed types by name, each with its index among the changes and its old and new entries. A
/// name can have several, since C lets two files define different types of one name.
struct Changed<'a>(HashMap<&'a str, Vec<(usize, &'a TypeEntry, &'a TypeEntry)>>);

impl Changed<'_> {
    /// The index of the changed type that a member or variable holds. `holds` and `sizes` describe
    /// that member or variable, in the old build and then in the new.
    ///
    /// A snapshot gives only the held type's name. Among types of that name, the right one fits a
    /// whole number of times into both sizes, and changed size exactly if its holder did.
    fn held(&self, holds: [&Option<String>; 2], sizes: [Option<u64>; 2]) -> Option<usize> {
        let name = holds[1].as_deref().filter(|_| holds[0] == holds[1])?;
        let count = |whole: Option<u64>, part: Option<u64>| {
            whole?.checked_div(part?).filter(|count| Some(count * part.unwrap_or(0)) == whole)
        };
        let candidates = self.0.get(name)?;
        let accounts = |(_, old, new): &&(usize, &TypeEntry, &TypeEntry)| {
            count(sizes[0], old.size).is_some() && count(sizes[1], new.size).is_some()
        };
        let moved = |(_, old, new): &&(usize, &TypeEntry, &TypeEntry)| {
            (old.size == new.size) == (sizes[0] == sizes[1]) || sizes[0] == Some(0)
        };
        candidates.iter().filter(accounts).find(moved).map(|&(index, ..)| index)
    }
}

impl<'a> Diff<'a> {
    /// Compares two builds for the same target.
    pub(crate) fn between(old: &'a Snapshot, new: &'a Snapshot) -> Result<Diff<'a>, Incomparable> {
        if old.abis != new.abis {
            return Err(Incomparable::OtherAbi { old: old.abis.clone(), new: new.abis.clone() });
        }
        let pairs = pair_up(
            &old.types,
            &new.types,
            |entry| &entry.name,
            |a, b| a.content() == b.content(),
            shared_members,
        );
        if pairs.iter().filter(|(old, _)| old.is_none()).count() == new.types.len() {
            return Err(Incomparable::Unrelated);
        }
        let mut changed = Changed(HashMap::default());
        for (index, (old, new)) in
            pairs.iter().enumerate().filter_map(|(index, &(old, new))| Some((index, old.zip(new)?)))
        {
            changed.0.entry(&new.name).or_default().push((index, old, new));
        }
        let (mut changes, inner): (Vec<Change<'a>>, Vec<Vec<usize>>) =
            pairs.into_iter().map(|pair| compare(pair, &changed)).unzip();
        // The names of the edited types among the changes in `start` and all that those hold.
        let roots_of = |changes: &[Change<'a>], start: &[usize]| {
            let (mut pending, mut seen, mut roots) =
                (start.to_vec(), HashSet::default(), BTreeSet::new());
            while let Some(index) = pending.pop() {
                if seen.insert(index) {
                    roots.extend((!changes[index].edits.is_empty()).then_some(changes[index].name));
                    pending.extend(&inner[index]);
                }
            }
            roots.into_iter().collect::<Vec<_>>()
        };
        for index in 0..changes.len() {
            changes[index].caused_by = roots_of(&changes, &inner[index]);
        }

        let same =
            |a: &VariableEntry, b: &VariableEntry| (a.size, &a.storage) == (b.size, &b.storage);
        let variable = |(old, new): Pair<'a, VariableEntry>| {
            let cause =
                old.zip(new).filter(|(old, new)| old.size != new.size).and_then(|(old, new)| {
                    changed.held([&old.holds, &new.holds], [Some(old.size), Some(new.size)])
                });
            VariableChange {
                name: new.or(old).map_or("", |entry| &entry.name),
                old,
                new,
                caused_by: roots_of(&changes, cause.as_slice()),
            }
        };
        let pairs = pair_up(
            &old.variables,
            &new.variables,
            |entry| &entry.name,
            same,
            |a, b| usize::from(a.ty == b.ty),
        );
        let mut variables: Vec<_> = pairs.into_iter().map(variable).collect();
        variables.sort_by_key(|change| Reverse(change.sizes().0.abs_diff(change.sizes().1)));
        changes.sort_by_key(|change| {
            (change.kind(), change.edits.is_empty(), Reverse(change.growth()))
        });
        Ok(Diff { old, new, changes, variables })
    }
}

/// Describes how one pair of types differs. Also returns the indices of the changed types that its
/// members hold directly.
fn compare<'a>((old, new): Pair<'a, TypeEntry>, changed: &Changed<'a>) -> (Change<'a>, Vec<usize>) {
    let name = new.or(old).map_or("", |entry| &entry.name);
    let mut change =
        Change { name, old, new, edits: Vec::new(), caused_by: Vec::new(), reshaped: true };
    let Some((old, new)) = old.zip(new) else { return (change, Vec::new()) };
    let MemberPairs { kept, added, removed } = MemberPairs::of(old, new);
    let is_in_place = |&(_, old, new): &(usize, &MemberEntry, &MemberEntry)| {
        (old.offset, old.size) == (new.offset, new.size)
    };
    change.reshaped =
        old.size != new.size || added.len() + removed.len() > 0 || !kept.iter().all(is_in_place);

    let edits = &mut change.edits;
    edits.extend(added.iter().map(|member| format!("added {}", member.name)));
    edits.extend(removed.iter().map(|member| format!("removed {}", member.name)));
    let mut inner = Vec::new();
    for &(_, old, new) in &kept {
        let bytes = |member: &MemberEntry| member.size.map(Bits::bytes);
        let cause = changed.held([&old.holds, &new.holds], [bytes(old), bytes(new)]);
        inner.extend(cause);
        // A record declared in place is followed by its own members in the snapshot. Their edits
        // explain any change in its size, which therefore needs no edit of its own.
        let is_inline = new.holds.is_none() && new.ty.contains("{...}");
        match (old.size, new.size) {
            _ if old.ty != new.ty => {
                edits.push(format!("{} is {}, was {}", new.name, new.ty, old.ty))
            }
            (a, b) if a == b || cause.is_some() || is_inline => {}
            (Some(a), Some(b)) if new.bitfield || old.bitfield => {
                edits.push(format!("{} is {} bits, was {}", new.name, b.get(), a.get()))
            }
            (Some(a), Some(b)) => {
                edits.push(format!("{} is {} bytes, was {}", new.name, b.bytes(), a.bytes()))
            }
            _ => edits.push(format!("the size of {} is known in only one build", new.name)),
        }
    }
    let order: Vec<usize> = kept.iter().map(|&(place, ..)| place).collect();
    edits.extend(moved(&order).into_iter().map(|place| format!("moved {}", kept[place].2.name)));
    // The members are the same and the layout is not, so the cause is something that a snapshot
    // does not show.
    if edits.is_empty() && inner.is_empty() {
        let shifted = kept
            .iter()
            .find(|(_, old, new)| old.offset != new.offset)
            .and_then(|(_, old, new)| Some((&new.name, old.offset?, new.offset?)));
        edits.push(match (shifted, old.align.zip(new.align)) {
            (Some((name, from, to)), _) => format!(
                "{name} moved from {} to {}: packing, alignment or an unnamed bitfield changed",
                position(from),
                position(to)
            ),
            (_, Some((from, to))) if from != to => format!("it aligns to {to}, was {from}"),
            _ => "its packing, its alignment or an unnamed bitfield changed".into(),
        });
    }
    (change, inner)
}
