//! Sentences about a layout and its fix. They are here so that every format words them alike.

use super::rows::amount;
use crate::analysis::{Audit, Hit};
use crate::model::{Language, RecordId};
use crate::text::{counted, listed};

/// What reordering a record gains: `frees 4,224 bytes of RAM`, or why it frees nothing.
pub(crate) fn frees(audit: &Audit<'_>, id: RecordId) -> String {
    let cost = audit.cost(id);
    let parts = [
        (cost.freed.ram, "of RAM"),
        (cost.freed.rom, "of ROM"),
        (cost.freed.heap, "in counted instances"),
    ];
    let parts: Vec<String> = parts
        .iter()
        .filter(|(bytes, _)| *bytes > 0)
        .map(|(bytes, place)| format!("{} {place}", counted(*bytes, "byte")))
        .collect();
    match parts.is_empty() {
        true if cost.instances == 0 => {
            "frees no static data, since it has no instances there (--count adds others)".into()
        }
        true => "frees nothing, since the types that hold it keep their size".into(),
        false => format!("frees {}", parts.join(" and ")),
    }
}

/// Why no order is suggested for a record. If only `packed` would shrink it, also what that would
/// save and misalign.
pub(crate) fn no_better_order(audit: &Audit<'_>, id: RecordId) -> String {
    let layouts = audit.layouts();
    if let Some(reason) = audit
        .why_not_reordered(id)
        .filter(|_| !audit.program.body(id).overlays() || layouts.packed(id).is_none())
    {
        return format!("No order is suggested: {reason}.");
    }
    let Some((packed, size)) = layouts.packed(id).zip(layouts[id].size) else {
        return "No order is smaller.".into();
    };
    let names = packed
        .misaligned
        .iter()
        .map(|&index| layouts.label(&audit.program.body(id).members[index]));
    let cost = if packed.misaligned.is_empty() { "no member".into() } else { listed(names, 6) };
    format!(
        "No order is smaller. packed would save {}, and misalign {cost}.",
        amount(size - packed.size)
    )
}

/// What a reorder can break.
pub(crate) fn caution(language: Language) -> &'static str {
    match language {
        Language::Cpp => {
            "A reorder breaks positional initialisers and stored or transmitted data, \
             and changes the order of construction."
        }
        Language::Rust => {
            "A reorder breaks foreign code and stored or transmitted data, \
             and changes the order of drops."
        }
        _ => "A reorder breaks positional initialisers, and stored or transmitted data.",
    }
}

/// The steps to a record's best order, one for each member that moves: `move valid after channel`.
pub(crate) fn moves(audit: &Audit<'_>, id: RecordId) -> Vec<String> {
    let layouts = audit.layouts();
    let name = |index: usize| layouts.label(&audit.program.body(id).members[index]);
    let describe = |(member, after): (usize, Option<usize>)| {
        format!(
            "move {} {}",
            name(member),
            after.map_or("to the start".into(), |after| format!("after {}", name(after)))
        )
    };
    audit
        .best(id)
        .map_or(Vec::new(), |best| layouts.moves(id, best).into_iter().map(describe).collect())
}

/// What `--at` found at an offset: `ch[3].cal.gain + 2`, or `padding in ch[3]`.
pub(crate) fn hit_text(hit: &Hit) -> String {
    match (hit.ty, hit.within) {
        (None, _) if hit.path.is_empty() => "padding".into(),
        (None, _) => format!("padding in {}", hit.path),
        (_, 0) => hit.path.clone(),
        (_, within) => format!("{} + {within}", hit.path),
    }
}

/// A word for a POSIX shell, in single quotes if the shell would otherwise change it.
fn quoted(word: &str) -> String {
    let is_safe = word.chars().all(|c| c.is_alphanumeric() || "_-+./:@".contains(c));
    if is_safe { word.into() } else { format!("'{}'", word.replace('\'', "'\\''")) }
}

/// A `holes` command to copy, which shows the record with `flags`. A long template name is cut to a
/// glob, such as `vector<*`.
pub(crate) fn next_command(audit: &Audit<'_>, id: RecordId, flags: &str) -> String {
    let file = if let [input] = &audit.program.inputs[..] {
        quoted(&input.path)
    } else {
        "FILE...".into()
    };
    let name = &*audit.program[id].name;
    let name = if name.len() > 60 {
        name.split_inclusive('<').next().map_or(name.into(), |stem| format!("{stem}*"))
    } else {
        name.into()
    };
    format!("holes {file} -C {}{flags}", quoted(&name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_quoted_only_where_a_shell_would_change_them() {
        assert_eq!(quoted("build/app-1.elf"), "build/app-1.elf");
        assert_eq!(quoted("vector<int>"), "'vector<int>'");
        assert_eq!(quoted("Tag<'a'>"), r"'Tag<'\''a'\''>'");
    }
}
