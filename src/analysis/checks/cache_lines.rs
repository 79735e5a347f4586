//! Members that lie badly in cache lines: a scalar across two lines, or several locks in one.
//!
//! These are only notes. They assume that the object starts on a line, and whether they cost time
//! depends on how the program uses it.

use std::collections::BTreeMap;

use super::{Code, Finding, Level};
use crate::analysis::layout::{Layouts, Slot};
use crate::model::{Qualifier, RecordId, Type};
use crate::text::listed;
use crate::units::Bits;

const STRADDLE: Code =
    Code { name: "cache-line-straddle", summary: "A scalar straddles two cache lines" };
const SHARED_LINE: Code =
    Code { name: "shared-cache-line", summary: "Atomics or locks share a cache line" };

/// The notes about one record, for cache lines of `line` bytes.
pub(super) fn cache_notes(layouts: &Layouts<'_>, id: RecordId, line: u64) -> Vec<Finding> {
    let program = layouts.program;
    let mut notes = Vec::new();
    let mut contended: BTreeMap<u64, Vec<String>> = BTreeMap::new();
    for slot in layouts[id].slots.iter().filter(|slot| slot.covers > Bits::ZERO) {
        let Some((first, last)) = slot
            .offset
            .zip(slot.end())
            .map(|(start, end)| (start.bytes() / line, (end - Bits::new(1)).bytes() / line))
        else {
            continue;
        };
        if first != last
            && matches!(
                program.peel(slot.member.ty),
                Type::Scalar { .. } | Type::Pointer { .. } | Type::Enum(_)
            )
        {
            let name = layouts.label(slot.member);
            let message = format!(
                "{name} lies in cache lines {first} and {last}, when the object starts on one"
            );
            notes.push(Finding {
                detail: name,
                ..Finding::new(STRADDLE, Level::Note, message, "Move it to an aligned offset")
            });
        }
        if !program.body(id).overlays() && is_contended(layouts, slot) {
            contended.entry(first).or_default().push(layouts.label(slot.member));
        }
    }
    for (number, members) in contended.into_iter().filter(|(_, members)| members.len() > 1) {
        let message = format!("{} share cache line {number}", listed(&members, 6));
        let remedy = format!(
            "If different cores write them, give each a line of its own with aligned({line})"
        );
        notes.push(Finding {
            detail: members[0].clone(),
            ..Finding::new(SHARED_LINE, Level::Note, message, remedy)
        });
    }
    notes
}

/// Whether a member is an atomic or a lock, by its qualifier or by the name of its type.
fn is_contended(layouts: &Layouts<'_>, slot: &Slot<'_>) -> bool {
    const WORDS: [&str; 10] = [
        "atomic",
        "atomic64",
        "mutex",
        "spinlock",
        "rwlock",
        "seqlock",
        "semaphore",
        "refcount",
        "Mutex",
        "RwLock",
    ];
    let is_named = |name: &str| {
        let last = name.split('<').next().unwrap_or(name).rsplit([':', '.']).next().unwrap_or(name);
        last.starts_with("Atomic") || last.split('_').any(|word| WORDS.contains(&word))
    };
    let is_lock_or_atomic = |layer: &Type| match layer {
        Type::Qualified { qualifier, .. } => *qualifier == Qualifier::Atomic,
        Type::Typedef { name, .. } => is_named(&name.text),
        Type::Record(inner) => is_named(&layouts.program[*inner].name),
        _ => false,
    };
    layouts.program.layers(slot.member.ty).any(is_lock_or_atomic)
}
