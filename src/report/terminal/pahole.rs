//! pahole's one-line listings. They have the same columns, so that scripts written for it still
//! work.

use std::fmt::Write;

use crate::analysis::Audit;
use crate::model::RecordId;
use crate::text::or_unknown;

/// `--sizes`: name, size, and the number of gaps between members.
pub(crate) fn size(audit: &Audit<'_>, id: RecordId, out: &mut String) {
    let layout = &audit.layouts()[id];
    let size = or_unknown(layout.size, |size| size.bytes().to_string());
    _ = writeln!(out, "{}\t{size}\t{}", audit.program[id].name, audit.layouts().count_holes(id).0);
}

/// `--packable`: name, size, best size, and the saving.
pub(crate) fn packable(audit: &Audit<'_>, id: RecordId, out: &mut String) {
    let (size, saving) = (audit.layouts()[id].size.unwrap_or_default().bytes(), audit.saving(id));
    _ = writeln!(out, "{}\t{size}\t{}\t{saving}", audit.program[id].name, size - saving);
}

/// `--contains`: the name.
pub(crate) fn name(audit: &Audit<'_>, id: RecordId, out: &mut String) {
    _ = writeln!(out, "{}", audit.program[id].name);
}

/// `--find_pointers_to`: the name and the member, for each pointer to a type with one of `names`.
pub(crate) fn pointers(audit: &Audit<'_>, id: RecordId, names: &[String], out: &mut String) {
    audit
        .pointers_to(id, names)
        .for_each(|member| _ = writeln!(out, "{}: {}", audit.program[id].name, member.name));
}
