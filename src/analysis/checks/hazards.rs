//! What `verify` finds: layouts that break the rules, and layouts that keep them and still cause bugs.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::abi::Abi;
use crate::analysis::{Audit, Code, Finding, Layouts, Level, Live, Slot, Verdict};
use crate::model::{Encoding, Language, Naming, Qualifier, RecordId, Type};
use crate::text::{counted, listed};
use crate::units::{Align, Bits};

const MISMATCH: Code = Code { name: "mismatch", summary: "The recorded layout is impossible" };
const UNEXPLAINED: Code =
    Code { name: "unexplained", summary: "No single assumption gives the recorded layout" };
const CONFLICT: Code =
    Code { name: "conflict", summary: "One declaration has different layouts in different units" };
const MISALIGNED_MEMBER: Code =
    Code { name: "misaligned-member", summary: "A member of a packed type is misaligned" };
const MISALIGNED_VARIABLE: Code = Code {
    name: "misaligned-variable",
    summary: "A variable's address breaks its type's alignment",
};
const OVER_ALIGNED: Code =
    Code { name: "over-aligned", summary: "A type is aligned beyond what malloc guarantees" };
const STRADDLE: Code =
    Code { name: "cache-line-straddle", summary: "A scalar straddles two cache lines" };
const SHARED_LINE: Code =
    Code { name: "shared-cache-line", summary: "Atomics or locks share a cache line" };
const LARGE_VARIANT: Code =
    Code { name: "large-variant", summary: "One variant of an enum dwarfs the others" };

impl Audit<'_> {
    /// The findings about some records and about the variables, the gravest first.
    pub fn findings(&self, records: &[RecordId], with_notes: bool) -> Vec<Finding> {
        let layouts = self.layouts();
        let of_record = |&id: &RecordId| {
            let mut findings: Vec<Finding> =
                [verdict(layouts, id), misaligned_members(layouts, id), over_aligned(layouts, id)]
                    .into_iter()
                    .flatten()
                    .collect();
            if with_notes {
                findings.extend(large_variant(layouts, id));
                findings.extend(
                    self.cache_line(id).into_iter().flat_map(|line| cache_notes(layouts, id, line)),
                );
            }
            findings.into_iter().map(move |finding| finding.about(layouts.program, id))
        };
        let mut findings: Vec<Finding> = records.par_iter().flat_map_iter(of_record).collect();
        findings.extend(conflicts(&self.recorded, records));
        let mut selected = vec![false; self.program.records.len()];
        records.iter().for_each(|id| selected[id.index()] = true);
        let is_selected = |live: &&Live<'_>| {
            self.program.held(live.variable.ty).is_none_or(|(id, _)| selected[id.index()])
        };
        let variables =
            self.footprint().variables.par_iter().with_min_len(1024).filter(is_selected);
        let misaligned = variables.filter_map(|live| misaligned_variable(&self.recorded, live));
        findings
            .par_extend(misaligned.filter(|finding| with_notes || finding.level != Level::Note));
        findings.sort_by(|a, b| {
            (a.level, a.code, &a.type_name, &a.detail).cmp(&(
                b.level,
                b.code,
                &b.type_name,
                &b.detail,
            ))
        });
        findings
    }
}

fn verdict(layouts: &Layouts<'_>, id: RecordId) -> Option<Finding> {
    let assessment = &layouts[id].assessment;
    let (code, level, remedy) = match assessment.verdict {
        Verdict::Mismatch => (
            MISMATCH,
            Level::Error,
            "Rebuild from clean. If it stays, the compiler or a tool after it wrote wrong debug information",
        ),
        Verdict::Unexplained => (
            UNEXPLAINED,
            Level::Warning,
            "Compare the declaration. Naming reserved bitfields lets the layout be checked",
        ),
        _ => return None,
    };
    Some(Finding::new(code, level, assessment.note.clone()?, remedy))
}

fn conflicts(layouts: &Layouts<'_>, records: &[RecordId]) -> Vec<Finding> {
    let program = layouts.program;
    let mut groups: BTreeMap<_, Vec<RecordId>> = BTreeMap::new();
    for &id in records.iter().filter(|&&id| !program[id].rival_units.is_empty()) {
        let record = &program[id];
        // These names stand for another type in each unit.
        let is_local = ["(anonymous", "<lambda", "(lambda", "<unnamed", "(unnamed"]
            .iter()
            .any(|word| record.name.contains(word));
        if let Some(place) = record
            .place
            .filter(|_| !is_local && matches!(record.naming, Naming::Tag(_) | Naming::Typedef(_)))
        {
            groups
                .entry((
                    &record.name,
                    &program[place.file].path,
                    place.line,
                    layouts.abi(id).map(|abi| abi.title),
                ))
                .or_default()
                .push(id);
        }
    }
    let conflict = |mut rivals: Vec<RecordId>| {
        rivals.sort_by_key(|&id| program[id].unit.0);
        let (first, other) = (rivals[0], *rivals.get(1)?);
        let place = |slot: &Slot<'_>| (slot.member.name.clone(), slot.offset, slot.size);
        let places = |id: RecordId| {
            layouts[id]
                .slots
                .iter()
                .filter(|slot| !slot.member.role.is_base() || slot.covers > Bits::ZERO)
                .map(place)
        };
        let is_alike =
            |id: RecordId| layouts[id].size == layouts[first].size && places(id).eq(places(first));
        let is_known = |id: RecordId| {
            !program.body(id).hides_members()
                && layouts[id].slots.iter().all(|slot| slot.size.is_some())
        };
        let shares_a_unit =
            program[other].rival_units.iter().any(|unit| program[first].rival_units.contains(unit));
        let other = rivals
            .iter()
            .copied()
            .find(|&id| !is_alike(id))
            .filter(|&id| !shares_a_unit && is_known(id) && is_known(first))?;
        let describe = |&id: &RecordId| {
            let units = listed(program[id].rival_units.iter().map(|&unit| &program[unit].name), 5);
            format!(
                "{} in {units}",
                layouts[id]
                    .size
                    .map_or("an unknown size".into(), |size| counted(size.bytes(), "byte"))
            )
        };
        let differing = layouts[first]
            .slots
            .iter()
            .zip(&layouts[other].slots)
            .find(|(a, b)| place(a) != place(b));
        let from = differing.map_or(String::new(), |(slot, _)| {
            format!(". They differ from {} on", layouts.label(slot.member))
        });
        let message = format!(
            "one declaration has {} layouts: {}{from}",
            rivals.len(),
            rivals.iter().map(describe).collect::<Vec<_>>().join("; ")
        );
        let remedy = "Build these units alike: look for a #pragma pack left open, a stray -D, or -fshort-enums";
        Some(Finding::new(CONFLICT, Level::Warning, message, remedy).about(program, first))
    };
    groups.into_values().filter_map(conflict).collect()
}

/// Whether loading a misaligned value faults. ARMv7 takes a word from anywhere, but not two at once, nor a float.
fn faults(abi: &Abi, element: &Type, align: Align) -> bool {
    let needs_a_word = align.bytes() > 4
        || matches!(element, Type::Record(_) | Type::Scalar { encoding: Encoding::Float, .. });
    abi.strict_alignment || abi.name.starts_with("arm") && needs_a_word
}

fn misaligned_members(layouts: &Layouts<'_>, id: RecordId) -> Option<Finding> {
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
        // A nested record that looks natural may be packed too.
        if matches!(element, Type::Record(inner) if layouts.other_shapes(*inner).iter().any(|shape| offset.is_aligned(shape.align)))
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

fn over_aligned(layouts: &Layouts<'_>, id: RecordId) -> Option<Finding> {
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

fn misaligned_variable(layouts: &Layouts<'_>, live: &Live<'_>) -> Option<Finding> {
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
        "Align its section in the linker script, or drop the attribute that lowers its alignment",
    );
    let type_name = Some(held.map_or(ty, |id| program[id].name.to_string()));
    Some(Finding {
        type_name,
        detail: variable.name.to_string(),
        source: program.source(variable.place),
        ..finding
    })
}

fn large_variant(layouts: &Layouts<'_>, id: RecordId) -> Option<Finding> {
    let (index, next) = layouts.dominant_variant(id)?;
    let message = format!(
        "{} holds {}, and no other variant more than {next}",
        layouts.program.body(id).variants[index].name,
        counted(layouts.variants(id)[index].payload, "byte")
    );
    Some(Finding::new(LARGE_VARIANT, Level::Note, message, "Put its fields in a Box"))
}

fn cache_notes(layouts: &Layouts<'_>, id: RecordId, line: u64) -> Vec<Finding> {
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
    let is_it = |layer: &Type| match layer {
        Type::Qualified { qualifier, .. } => *qualifier == Qualifier::Atomic,
        Type::Typedef { name, .. } => is_named(&name.text),
        Type::Record(inner) => is_named(&layouts.program[*inner].name),
        _ => false,
    };
    layouts.program.layers(slot.member.ty).any(is_it)
}
