//! Objects that are less aligned than their types require: members of packed records, variables
//! that the linker misplaced, and over-aligned types that `malloc` may misplace.
//!
//! The compiler reads a packed member safely through its record. A pointer to the member loses that
//! knowledge, so a load through it is slow on some processors and faults on others.

use super::{Code, Finding, Level};
use crate::abi::Abi;
use crate::analysis::layout::{Layouts, Slot, Verdict};
use crate::analysis::memory::Live;
use crate::model::{Encoding, Language, Naming, RecordId, Type};
use crate::text::counted;
use crate::units::{Align, Bits};

const MISALIGNED_MEMBER: Code =
    Code { name: "misaligned-member", summary: "A member of a packed type is misaligned" };
const MISALIGNED_VARIABLE: Code = Code {
    name: "misaligned-variable",
    summary: "A variable's address breaks its type's alignment",
};
const OVER_ALIGNED: Code =
    Code { name: "over-aligned", summary: "A type is aligned beyond what malloc guarantees" };

/// Whether loading a misaligned value faults. ARMv7 loads one word from any address, but needs
/// alignment to load a float or several words at once, as it does to copy a record.
fn faults(abi: &Abi, element: &Type, align: Align) -> bool {
    let needs_a_word = align.bytes() > 4
        || matches!(element, Type::Record(_) | Type::Scalar { encoding: Encoding::Float, .. });
    abi.strict_alignment || abi.name.starts_with("arm") && needs_a_word
}

/// One warning for all of a record's misaligned members. It describes the first four.
pub(super) fn misaligned_members(layouts: &Layouts<'_>, id: RecordId) -> Option<Finding> {
    let (record, layout) = (&layouts.program[id], &layouts[id]);
    let abi = layouts.abi(id).filter(|_| {
        matches!(layout.assessment.verdict, Verdict::Inferred | Verdict::Unexplained)
            || layouts.scenario.pack.is_some()
    })?;
    let describe = |slot: &Slot<'_>| {
        let offset =
            slot.offset.filter(|_| slot.member.width.is_none() && slot.covers > Bits::ZERO)?;
        let align = layouts
            .align_of(slot.member.ty, record.unit)
            .filter(|&align| !offset.is_aligned(align))?;
        let (element, count) = layouts.program.elements(slot.member.ty);
        // A nested record that looks natural may really be packed, and then it is not misaligned.
        if let Type::Record(inner) = *element
            && layouts.other_shapes(inner).iter().any(|shape| offset.is_aligned(shape.align))
        {
            return None;
        }
        let (word, size) = (
            u64::from(abi.word),
            if matches!(element, Type::Record(_)) {
                align.bytes()
            } else {
                slot.size?.bytes() / count.max(1)
            },
        );
        let reads = (offset.bytes() % word + size).div_ceil(word);
        let fault = if faults(abi, element, align) { "faults" } else { "does not fault" };
        Some(format!(
            "{} at byte {} takes {} ({} if aligned), and a pointer to it {fault}",
            layouts.label(slot.member),
            offset.bytes(),
            counted(reads, "bus read"),
            size.div_ceil(word)
        ))
    };
    let members: Vec<String> = layout.slots.iter().filter_map(describe).collect();
    let more = members
        .len()
        .checked_sub(4)
        .filter(|&more| more > 0)
        .map_or(String::new(), |more| format!("; {more} more"));
    let message = format!("on {}, {}{more}", abi.title, members[..members.len().min(4)].join("; "));
    (!members.is_empty()).then(|| {
        Finding::new(
            MISALIGNED_MEMBER,
            Level::Warning,
            message,
            "Reach it through the struct or with memcpy, never through a pointer to the member",
        )
    })
}

/// A warning for a C or C++ record that needs more alignment than `malloc` guarantees.
pub(super) fn over_aligned(layouts: &Layouts<'_>, id: RecordId) -> Option<Finding> {
    let (abi, record) = (layouts.abi(id)?, &layouts.program[id]);
    let uses_malloc = matches!(layouts.program[record.unit].language, Language::C | Language::Cpp)
        && record.naming != Naming::Member;
    let align = layouts[id].align.filter(|&align| uses_malloc && align > abi.malloc_align)?;
    let message = format!(
        "it needs {align}-byte alignment, and malloc guarantees {} on {}",
        abi.malloc_align, abi.title
    );
    Some(Finding::new(
        OVER_ALIGNED,
        Level::Warning,
        message,
        "Keep it static, or allocate it with aligned_alloc or C++17's new",
    ))
}

/// A warning for a variable whose address breaks its type's alignment. It is only a note if the
/// type may be packed.
pub(super) fn misaligned_variable(layouts: &Layouts<'_>, live: &Live<'_>) -> Option<Finding> {
    let (program, variable) = (layouts.program, live.variable);
    let is_off = |align: Align| !variable.address.is_multiple_of(align.bytes());
    let align = layouts
        .align_of(variable.ty, variable.unit)
        .filter(|&align| live.placed && is_off(align))?;
    let held = program.held(variable.ty).map(|(id, _)| id);
    let may_be_packed =
        held.is_some_and(|id| layouts.other_shapes(id).iter().any(|shape| !is_off(shape.align)));
    let (level, unless) =
        if may_be_packed { (Level::Note, ", unless it is packed") } else { (Level::Warning, "") };
    let ty = program.spell(variable.ty, program[variable.unit].language);
    let message = format!(
        "{} is at {:#x}, and {ty} needs {align}-byte alignment{unless}",
        variable.name, variable.address
    );
    let finding = Finding::new(
        MISALIGNED_VARIABLE,
        level,
        message,
        "Align its section in the linker script, or drop the attribute \
         that lowers its alignment",
    );
    let type_name = Some(held.map_or(ty, |id| program[id].name.to_string()));
    Some(Finding {
        type_name,
        detail: variable.name.to_string(),
        source: program.source(variable.place),
        ..finding
    })
}
