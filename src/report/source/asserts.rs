//! `--asserts`: static assertions that freeze a layout in source.
//!
//! Pasted into a C or C++ file, they make the compiler refuse any change to the size, the alignment
//! or an offset. Bitfields get none, since `offsetof` cannot take one.

use std::fmt::Write;

use super::{assert_keyword, comment, spelling};
use crate::analysis::Layouts;
use crate::model::{Language, Naming, RecordId, Role};

/// Assertions that hold a record to its size, alignment and offsets.
pub(crate) fn write_asserts(layouts: &Layouts<'_>, id: RecordId, out: &mut String) {
    let (program, layout) = (layouts.program, &layouts[id]);
    let (name, language) = (&program[id].name, program.language(id));
    let subject =
        spelling(program, id, name).filter(|_| matches!(language, Language::C | Language::Cpp));
    let Some((mut subject, size)) = subject.zip(layout.size) else {
        return comment(&[name, " cannot be named in C, or has no constant size."], 0, out);
    };
    // `offsetof` is a macro, and would split `pair<int, int>` at the comma. So use an alias.
    if subject.contains(',') {
        _ = writeln!(out, "using holes_type_{} = {subject};", id.0);
        subject = format!("holes_type_{}", id.0);
    }
    let mut assert = |condition: String, what: &str| {
        _ = writeln!(
            out,
            "{}({condition}, {:?});",
            assert_keyword(language),
            format!("{name}: {what} changed")
        )
    };
    assert(format!("sizeof({subject}) == {}", size.bytes()), "size");
    // A typedef can have an alignment of its own, and it is the typedef that the assertion names.
    let own = if let Naming::Typedef(typedef) = program[id].naming {
        layouts.align_of(typedef, program[id].unit)
    } else {
        layout.align
    };
    let align_of = if language == Language::Cpp { "alignof" } else { "_Alignof" };
    match (own, layouts.uncertain_alignment(id)) {
        // The layout does not settle the alignment: a record without padding, say, may be packed or
        // not. So assert only an upper bound.
        (Some(align), Some(most)) => {
            assert(format!("{align_of}({subject}) <= {}", most.max(align)), "alignment")
        }
        (Some(align), None) => assert(format!("{align_of}({subject}) == {align}"), "alignment"),
        _ => {}
    }
    for flat in layouts.flattened(id) {
        let member = flat.slot.member;
        if let Some(offset) = flat.slot.offset.filter(|_| {
            member.role == Role::Field && member.width.is_none() && !member.name.is_empty()
        }) {
            let path = flat.prefix + &member.name;
            assert(
                format!("offsetof({subject}, {path}) == {}", offset.bytes()),
                &format!("offset of {path}"),
            );
        }
    }
}
