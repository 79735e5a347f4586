//! Which records may be reordered, and which of their members may move.
//!
//! A smaller order is bad advice if the user cannot edit the record, or if hardware fixes its
//! offsets. The debug information says neither, so both are guessed from names and qualifiers.

use crate::analysis::layout::{Layouts, Verdict};
use crate::model::{Keyword, Language, Member, Naming, Program, Qualifier, RecordId, Role};

/// Why no order is suggested for a record, as a phrase for the report. `None` if one may be.
pub(crate) fn why_not_reordered(layouts: &Layouts<'_>, id: RecordId) -> Option<&'static str> {
    let program = layouts.program;
    let body = program.body(id);
    match layouts[id].assessment.verdict {
        _ if body.overlays() => {
            Some("its members overlay each other, so their order does not matter")
        }
        Verdict::Unspecified => Some("the compiler picks its order"),
        _ if layouts[id].assessment.hypothesis.is_none() => {
            Some("the rules do not explain its layout, so no size can be promised")
        }
        _ if is_generated(program, id) => Some("the compiler declares it"),
        _ if is_register_block(program, id) => {
            Some("its members are volatile, as hardware registers are")
        }
        _ => None,
    }
}

/// The indices of the members that may move: the fields after the first `keep_first`, except one
/// that must stay last.
pub(crate) fn movable(layouts: &Layouts<'_>, id: RecordId, keep_first: usize) -> Vec<usize> {
    let (program, body) = (layouts.program, layouts.program.body(id));
    let mut movable: Vec<usize> = (0..body.members.len())
        .filter(|&index| body.members[index].role == Role::Field)
        .skip(keep_first)
        .collect();
    // A flexible array must stay last (C11 6.7.2.1). So must the last field of a generic Rust type,
    // which may be unsized.
    if layouts.ends_open(id)
        || program.language(id) == Language::Rust && program[id].name.contains('<')
    {
        movable.pop();
    }
    movable
}

/// Whether the compiler made the record up, so that there is no source to edit: a lambda, a
/// closure, a coroutine frame, a tuple or a fat pointer. Rust's tuple structs count too, since
/// moving a field would renumber it.
fn is_generated(program: &Program, id: RecordId) -> bool {
    let (record, body) = (&program[id], program.body(id));
    let untagged = !matches!(record.naming, Naming::Tag(_) | Naming::Typedef(_));
    match program[record.unit].language {
        Language::Cpp if untagged => {
            body.keyword == Keyword::Class
                || body.members.iter().all(|member| member.name.starts_with("__"))
        }
        Language::Cpp => record.name.rsplit("::").next().is_some_and(|last| {
            last.starts_with("<lambda")
                || last.ends_with(".Frame")
                || last.ends_with("coro_frame_ty")
        }),
        Language::Rust => {
            record.name.starts_with(['(', '&', '*'])
                || record.name.contains("_env#")
                || body.members.iter().any(|member| &*member.name == "__0")
        }
        _ => false,
    }
}

/// Whether a record looks like a map of hardware registers: it is volatile as a whole, or every
/// member is volatile or is named like filler (`RESERVED0`).
fn is_register_block(program: &Program, id: RecordId) -> bool {
    let body = program.body(id);
    let is_filler = |member: &Member| {
        ["res", "rsv", "rfu", "pad", "unused", "dummy"]
            .iter()
            .any(|word| member.name.trim_start_matches('_').to_lowercase().starts_with(word))
    };
    let is_volatile = |member: &Member| {
        let inner = program.held(member.ty).map(|(inner, _)| &program.body(inner).members);
        program.is_qualified(member.ty, Qualifier::Volatile)
            || inner.is_some_and(|members| {
                !members.is_empty()
                    && members
                        .iter()
                        .all(|member| program.is_qualified(member.ty, Qualifier::Volatile))
            })
    };
    is_volatile_typedef(program, id)
        || body.members.iter().any(is_volatile)
            && body.members.iter().all(|member| is_volatile(member) || is_filler(member))
}

/// Whether a record is declared as in `typedef volatile struct {...} name`.
pub(crate) fn is_volatile_typedef(program: &Program, id: RecordId) -> bool {
    match program[id].naming {
        Naming::Typedef(typedef) => program.is_qualified(typedef, Qualifier::Volatile),
        _ => false,
    }
}
