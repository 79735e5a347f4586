//! How deeply each record holds others by value.
//!
//! Every analysis goes from inner records to outer ones, and relies on there being no cycle. Only a
//! damaged file has one, but a reader cannot see a cycle that runs through several units. So a
//! member that closes a cycle, or nests too deeply, loses its type here.

use super::files::FileOrder;
use crate::model::{MAX_DEPTH, Program, RecordId, TypeId};
use crate::problem::Problem;
use crate::text::shortened;

/// Sets each body's depth. Returns the records in which a member lost its type.
pub(crate) fn find_depths(program: &mut Program, files: &FileOrder) -> Vec<RecordId> {
    let (mut depths, mut cuts) = walk(program, program.record_ids());
    if !cuts.is_empty() {
        // Where a cycle is cut depends on where the walk enters it.
        let mut starts: Vec<RecordId> = program.record_ids().collect();
        starts.sort_by_key(|&id| (&program[id].name, files.rank(program[id].place)));
        (depths, cuts) = walk(program, starts.into_iter());
    }
    for &(id, member) in &cuts {
        program.body_mut(id).members[member].ty = TypeId::UNKNOWN;
    }
    program.record_ids().zip(depths).for_each(|(id, depth)| program.body_mut(id).depth = depth);
    cuts.into_iter().map(|(id, _)| id).collect()
}

/// Each record's depth, and the members that must lose their types for that to be finite.
fn walk(
    program: &Program,
    starts: impl Iterator<Item = RecordId>,
) -> (Vec<u32>, Vec<(RecordId, usize)>) {
    const NEW: u32 = u32::MAX;
    const OPEN: u32 = u32::MAX - 1;
    let mut depths = vec![NEW; program.records.len()];
    // The stack has each open record, its next member and its depth so far.
    let (mut cuts, mut stack) = (Vec::new(), Vec::new());
    for start in starts {
        stack.extend((depths[start.index()] == NEW).then_some((start, 0, 0)));
        'record: while let Some((id, from, mut depth)) = stack.pop() {
            depths[id.index()] = OPEN;
            for (index, member) in program.body(id).members.iter().enumerate().skip(from) {
                let Some((inner, _)) = program.held(member.ty) else { continue };
                match depths[inner.index()] {
                    NEW => {
                        stack.extend([(id, index, depth), (inner, 0, 0)]);
                        continue 'record;
                    }
                    within if (within as usize) < MAX_DEPTH - 1 => depth = depth.max(within + 1),
                    _ => cuts.push((id, index)),
                }
            }
            depths[id.index()] = depth;
        }
    }
    (depths, cuts)
}

/// The problem to report for what [`find_depths`] returned, once those records have names.
pub(crate) fn problem(program: &Program, cut: &[RecordId]) -> Option<Problem> {
    let name = cut.iter().map(|&id| &program[id].name).min()?;
    Some(Problem::Nesting { record: shortened(name, 200).into(), limit: MAX_DEPTH })
}
