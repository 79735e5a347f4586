//! A build's layouts and static data, reduced to what two builds can be compared by.
//!
//! A snapshot is committed, so it must change only when a layout or a variable does. It holds no
//! addresses, line numbers or paths, which differ after every edit or on every machine, and it is
//! sorted, so that link order does not show.

use rayon::prelude::*;

use crate::abi::Abi;
use crate::analysis::{Audit, Flat, Layouts, Live, Memory};
use crate::model::{Language, Naming, RecordId, Role, Source};
use crate::units::Bits;

/// A build, as far as the gate compares it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Snapshot {
    /// The names of the inputs' ABIs, sorted.
    pub abis: Vec<String>,
    /// The writable static data.
    pub ram: Totals,
    /// The static data that is stored in the image.
    pub rom: Totals,
    /// The types, sorted by name and then layout. A nameless record declared inside another has no
    /// entry: its members are listed in the outer record, as `u.x`.
    pub types: Vec<TypeEntry>,
    /// The variables, sorted by name.
    pub variables: Vec<VariableEntry>,
}

/// The static data in one memory, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Totals {
    /// The size, padding included.
    pub size: u64,
    /// How much of `size` is padding.
    pub padding: u64,
}

/// A type. Sizes are in bytes.
#[derive(Clone, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub(crate) struct TypeEntry {
    pub name: String,
    pub keyword: String,
    pub size: Option<u64>,
    pub align: Option<u64>,
    pub members: Vec<MemberEntry>,
    /// The smallest size and the order of fields that gives it, if that is less than `size`.
    pub best: Option<(u64, Vec<String>)>,
    /// The record behind this entry, and where it is declared. Only a snapshot just taken from a
    /// binary has this: it is never written to the file.
    pub origin: Option<(RecordId, Option<Source>)>,
}

/// A member of a [`TypeEntry`].
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub(crate) struct MemberEntry {
    /// The member's path, such as `u.x`, or a description in parentheses, such as `(base A)`.
    pub name: String,
    pub offset: Option<Bits>,
    pub size: Option<Bits>,
    pub bitfield: bool,
    pub ty: String,
    /// The name of the record that the member is, or is an array of.
    pub holds: Option<String>,
}

/// A static variable.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub(crate) struct VariableEntry {
    pub name: String,
    pub ty: String,
    pub size: u64,
    /// `RAM`, `ROM` or `RAM+ROM`.
    pub storage: String,
    /// The name of the record that the variable is, or is an array of.
    pub holds: Option<String>,
}

impl TypeEntry {
    /// What makes two entries the same type with the same layout.
    pub(super) fn content(&self) -> (&str, Option<u64>, Option<u64>, &[MemberEntry]) {
        (&self.name, self.size, self.align, &self.members)
    }
}

impl Snapshot {
    /// Takes the snapshot of a program. The audit's settings are ignored, so that editing
    /// `holes.toml` never changes the baseline.
    pub(crate) fn of(audit: &Audit<'_>) -> Snapshot {
        let (program, layouts) = (audit.program, &audit.recorded);
        let ids: Vec<RecordId> =
            program.record_ids().filter(|&id| program[id].naming != Naming::Member).collect();
        let mut types: Vec<TypeEntry> = ids.par_iter().map(|&id| type_entry(layouts, id)).collect();
        types.par_sort_by(|a, b| a.content().cmp(&b.content()));
        let footprint = audit.footprint();
        let variable = |live: &Live<'_>| VariableEntry {
            name: portable(live.variable.name.to_string()),
            ty: portable(program.spell(live.variable.ty, program[live.variable.unit].language)),
            size: live.size,
            storage: live.storage.as_str().to_owned(),
            holds: program
                .held(live.variable.ty)
                .map(|(id, _)| portable(program[id].name.to_string())),
        };
        let mut variables: Vec<VariableEntry> =
            footprint.variables.par_iter().map(variable).collect();
        variables.par_sort_unstable();
        // `avr-clang` is clang's variant of `avr`. It is the same target, so a build by one
        // compiler can be compared with a build by the other.
        let family = |abi: Option<Abi>| {
            abi.map_or("unknown", |abi| abi.name.trim_end_matches("-clang")).to_owned()
        };
        let mut abis: Vec<String> = program.inputs.iter().map(|input| family(input.abi)).collect();
        abis.sort();
        abis.dedup();
        let totals = |memory: Memory| Totals { size: memory.size(), padding: memory.padding };
        Snapshot { abis, ram: totals(footprint.ram), rom: totals(footprint.rom), types, variables }
    }
}

/// The entry of one record, with the members of its nameless inner records flattened into it.
fn type_entry(layouts: &Layouts<'_>, id: RecordId) -> TypeEntry {
    let (program, record, layout) = (layouts.program, &layouts.program[id], &layouts[id]);
    let language = program[record.unit].language;
    let member = |Flat { prefix, slot, owner, holds }: Flat<'_>| {
        let member = slot.member;
        let ty = portable(program.spell_member(member, language));
        let name = match (member.role, member.variant) {
            (Role::Field, Some(variant)) => {
                format!(
                    "{prefix}{}.{}",
                    program.body(owner).variants[variant as usize].name,
                    member.name
                )
            }
            (Role::Field, _) if !member.name.is_empty() => prefix + &member.name,
            (Role::Field, _) => prefix + "(anonymous)",
            (Role::Base | Role::VirtualBase, _) => {
                format!("{prefix}(base {})", portable(program.spell(member.ty, Language::Cpp)))
            }
            (role, _) => format!("{prefix}({})", role.as_str()),
        };
        let holds = holds.map(|inner| portable(program[inner].name.to_string()));
        MemberEntry {
            name,
            offset: slot.offset,
            size: slot.size,
            bitfield: member.width.is_some(),
            ty,
            holds,
        }
    };
    let best = layouts
        .best(id, 0)
        .map(|best| (best.size.bytes(), layouts.field_names(id, layouts.order(id, &best))));
    TypeEntry {
        name: portable(record.name.to_string()),
        keyword: program.body(id).keyword.as_str().to_owned(),
        size: layout.size.map(Bits::bytes),
        align: layout.align.map(|align| align.bytes()),
        members: layouts.flattened(id).into_iter().map(member).collect(),
        best,
        origin: Some((id, program.source(record.place))),
    }
}

/// A name without the paths and lines that clang writes into it: `(lambda at /src/a.cc:3:9)`
/// becomes `(lambda)`.
fn portable(mut name: String) -> String {
    let mut from = 0;
    while let Some(found) = memchr::memchr(b'(', &name.as_bytes()[from..]) {
        from += found + 1;
        let inside = &name[from..from + name[from..].find(')').unwrap_or(0)];
        let is_made_up =
            ["lambda", "unnamed", "anonymous"].iter().any(|word| inside.starts_with(word));
        if let Some(at) = inside.find(" at ").filter(|_| is_made_up) {
            name.replace_range(from + at..from + inside.len(), "");
        }
    }
    // The snapshot file's lines are trimmed when read, so a name must not be empty, or start or end
    // with a space.
    match name.trim() {
        "" => "?".into(),
        trimmed if trimmed.len() < name.len() => trimmed.into(),
        _ => name,
    }
}
