//! The source files: which are the same, how they are shown, and an order for places in them.
//!
//! Units that were compiled in different folders see one header under different relative paths, and
//! a reader may have given it several ids. Here it gets one id and one way to be shown.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::sets::Sets;
use crate::load::graph::Graph;
use crate::model::{FileId, Place, SourceFile, Type};

/// Orders and hashes places by their paths. A [`FileId`] will not do for that, since it depends on
/// which thread met the file first.
pub(crate) struct FileOrder {
    /// For each file, its position among the sorted paths and the hash of its path.
    files: Vec<(u32, u64)>,
}

/// A place as a value to sort by: the file, the line and the column.
pub(crate) type PlaceRank = (u32, u32, u32);

impl FileOrder {
    /// An unknown place sorts last.
    pub(crate) fn rank(&self, place: Option<Place>) -> PlaceRank {
        let rank = |place: Place| (self.files[place.file.index()].0, place.line, place.column);
        place.map_or((u32::MAX, 0, 0), rank)
    }

    /// The file and the line, as a value to hash. Only some compilers record columns.
    pub(crate) fn line(&self, place: Option<Place>) -> (u64, u32) {
        place.map_or((0, 0), |place| (self.files[place.file.index()].1, place.line))
    }
}

/// Moves the graph's files into its program. Ids that have a path in common become one.
pub(crate) fn list(graph: &mut Graph) -> FileOrder {
    let seen: Vec<(usize, Arc<SourceFile>)> = std::mem::take(&mut graph.files)
        .into_iter()
        .enumerate()
        .flat_map(|(id, files)| files.into_iter().map(move |file| (id, Arc::new(file))))
        .collect();
    let count = seen.last().map_or(0, |&(id, _)| id + 1);
    let (mut sets, mut by_path) = (Sets::new(count), HashMap::default());
    for (id, file) in &seen {
        sets.join(*by_path.entry(&file.path).or_insert(*id), *id);
    }
    let leaders: Vec<usize> = (0..count).map(|id| sets.leader(id)).collect();
    let mut shown: Vec<Option<&Arc<SourceFile>>> = vec![None; count];
    for (id, file) in &seen {
        let best = shown[leaders[*id]].get_or_insert(file);
        *best = std::cmp::min_by_key(*best, file, |file| demerit(file));
    }
    let files: Vec<_> = leaders.iter().filter_map(|&leader| shown[leader].cloned()).collect();
    if leaders.iter().enumerate().any(|(id, &leader)| id != leader) {
        each_place(graph, |place| place.file = FileId::new(leaders[place.file.index()]));
    }

    let mut order: Vec<_> = files.iter().map(|file| (0, xxh3_64(file.path.as_bytes()))).collect();
    let mut sorted: Vec<usize> = (0..count).collect();
    sorted.sort_unstable_by_key(|&id| &files[id].path);
    sorted.into_iter().zip(0..).for_each(|(id, rank)| order[id].0 = rank);
    graph.program.files = files;
    FileOrder { files: order }
}

/// Of the ways to show a file, a relative path is best, and then the one that says most:
/// `lib/list.h`, and neither `list.h` nor `/home/a/lib/list.h`.
fn demerit(file: &SourceFile) -> impl Ord {
    let shown = file.relative_path();
    (SourceFile::starts_at_root(shown), Reverse(shown.len()), &file.path)
}

fn each_place(graph: &mut Graph, change: impl Fn(&mut Place) + Sync) {
    graph.program.records.par_iter_mut().for_each(|record| {
        record.member_places.iter_mut().chain([&mut record.place]).flatten().for_each(&change);
    });
    graph.program.types.par_iter_mut().for_each(|ty| match ty {
        Type::Typedef { place, .. } => place.iter_mut().for_each(&change),
        Type::Enum(enumeration) => enumeration.place.iter_mut().for_each(&change),
        _ => {}
    });
    graph.variables.iter_mut().flat_map(|(_, variable)| &mut variable.place).for_each(&change);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_shown_in_one_way_whatever_the_order() {
        let mut seen = [("/top/lib/a.h", 9), ("/top/lib/a.h", 0), ("/top/lib/a.h", 5), ("/b.h", 0)];
        for _ in 0..seen.len() {
            seen.rotate_left(1);
            let file = |(path, relative_from): (&str, _)| {
                vec![SourceFile { path: path.into(), relative_from }]
            };
            let mut graph = Graph { files: seen.map(file).into(), ..Graph::default() };
            list(&mut graph);
            let mut shown: Vec<_> =
                graph.program.files.iter().map(|file| file.relative_path()).collect();
            shown.sort_unstable();
            assert_eq!(shown, ["/b.h", "lib/a.h", "lib/a.h", "lib/a.h"]);
        }
    }
}
