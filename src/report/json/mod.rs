//! The JSON output: filling the structs in `wire` from an audit or a diff.
//!
//! The types can run to hundreds of megabytes, so the document is never built whole. It is
//! serialised with an empty `types` list, which is its last key, and the closing `]}` is held back.
//! The types are then streamed into the list, one to a line.

mod wire;

use std::io;

use super::verdicts::verdict_counts;
use super::{Out, advice, stream};
use crate::analysis::{self, Audit, Finding, Layouts, Slot, is_toolchain};
use crate::compare::{ChangeKind, Diff, Snapshot};
use crate::model::{RecordId, Source, Variant};
use crate::units::Bits;

/// Everything that a command reports in the formats for programs: JSON, HTML and SARIF.
#[derive(Default)]
pub(crate) struct Answer<'a, 'p> {
    /// The build, unless only snapshots were read.
    pub audit: Option<&'a Audit<'p>>,
    /// The types to list.
    pub records: &'a [RecordId],
    /// The findings.
    pub findings: &'a [Finding],
    /// The comparison, with the paths of its old and new sides.
    pub diff: Option<(&'a Diff<'a>, [&'a str; 2])>,
    /// The layouts on each `--as` target. They are listed only if there are several.
    pub predictions: &'a [&'a Layouts<'p>],
    /// The offset to look up in each type.
    pub at: Option<u64>,
}

/// The JSON Schema of the output.
pub(crate) fn schema() -> String {
    format!("{:#}\n", schemars::schema_for!(wire::Document<'_>).as_value())
}

fn source(source: &Source) -> wire::Source<'_> {
    wire::Source { file: source.path(), line: source.line }
}

fn finding(finding: &Finding) -> wire::Finding<'_> {
    let Finding { code, level, type_name, message, remedy, .. } = finding;
    wire::Finding {
        code: code.name,
        level: level.as_str(),
        ty: type_name.as_deref(),
        message,
        remedy,
        source: finding.source.as_ref().map(source),
    }
}

impl Answer<'_, '_> {
    /// Writes the answer as JSON. With `in_html`, each `<` is escaped, so that no name can close
    /// the `<script>` element that the text goes in.
    pub(crate) fn write(&self, in_html: bool, out: Out<'_>) -> io::Result<()> {
        let encode = |text: String| {
            if in_html && text.contains('<') { text.replace('<', "\\u003c") } else { text }
        };
        // The head ends in `"types":[]}`. Leave that list open, so that its items can follow.
        let head = encode(serde_json::to_string(&self.head())?);
        out.write_all(head.trim_end_matches("]}").as_bytes())?;
        if let Some(audit) = self.audit {
            stream(self.records, out, |index, &id, text| {
                text.push_str(if index == 0 { "\n" } else { ",\n" });
                text.push_str(&encode(
                    serde_json::to_string(&self.record(audit, id)).unwrap_or_default(),
                ));
            })?;
        }
        out.write_all(b"]}\n")
    }

    /// The document, with `types` left empty.
    fn head(&self) -> wire::Document<'_> {
        let mut document = wire::Document {
            schema: 1,
            findings: self.findings.iter().map(finding).collect(),
            ..Default::default()
        };
        if let Some((diff, paths)) = self.diff {
            add_diff(diff, paths, &mut document);
        }
        if let Some(audit) = self.audit {
            let (footprint, freed) = (audit.footprint(), audit.total_freed());
            let memory = |memory: analysis::Memory, freed| wire::Memory {
                size: memory.size(),
                padding: memory.padding,
                freed: Some(freed),
                untyped: Some(memory.untyped),
                fill: Some(memory.fill),
            };
            document.inputs = audit
                .program
                .inputs
                .iter()
                .map(|input| wire::Input { path: &input.path, abi: input.abi.map(|abi| abi.name) })
                .collect();
            document.predicted_for =
                Some(audit.settings.scenario.name()).filter(|name| !name.is_empty());
            document.totals = wire::Totals {
                ram: memory(footprint.ram, freed.ram),
                rom: memory(footprint.rom, freed.rom),
                heap_freed: Some(freed.heap),
            };
            document.verdicts = Some(
                verdict_counts(audit, audit.program.record_ids())
                    .into_iter()
                    .map(|(verdict, count)| (verdict.as_str(), count))
                    .collect(),
            );
            document.problems = audit.program.problems.iter().map(ToString::to_string).collect();
        }
        document
    }

    /// One item of `types`.
    fn record<'a>(&self, audit: &'a Audit<'_>, id: RecordId) -> wire::Type<'a> {
        let (program, layouts) = (audit.program, audit.layouts());
        let (record, layout, cost) = (&program[id], &layouts[id], audit.cost(id));
        let (body, language) = (program.body(id), program.language(id));
        let member = |slot: &Slot<'a>| wire::Member {
            name: &slot.member.name,
            ty: program.spell(slot.member.ty, language),
            role: slot.member.role.as_str(),
            bit_offset: slot.offset.map(|offset| offset.get()),
            bit_size: slot.size.map(|size| size.get()),
            bitfield: slot.member.width.is_some(),
            holds: program.held(slot.member.ty).map(|(inner, _)| inner.0),
        };
        let dominant = layouts.dominant_variant(id).map(|(index, _)| index);
        let variant = |(index, (variant, usage)): (usize, (&'a Variant, analysis::VariantUse))| {
            wire::Variant {
                name: &variant.name,
                discriminant: variant.discriminant.map(|value| value.to_string()),
                size: usage.payload,
                padding: usage.unused,
                dominant: dominant == Some(index),
                members: Vec::new(),
            }
        };
        let mut variants: Vec<_> =
            body.variants.iter().zip(layouts.variants(id)).enumerate().map(variant).collect();
        let mut members = Vec::with_capacity(layout.slots.len());
        for slot in &layout.slots {
            slot.member
                .variant
                .map_or(&mut members, |variant| &mut variants[variant as usize].members)
                .push(member(slot));
        }
        let hole = |(hole, why): (analysis::Hole, String)| wire::Hole {
            bit_offset: hole.offset.get(),
            bit_size: hole.size.get(),
            kind: hole.kind.as_str(),
            why,
        };
        let prediction = |there: &&Layouts<'_>| wire::Prediction {
            target: there.scenario.name(),
            size: there[id].size.map(Bits::bytes),
            align: there[id].align.map(|align| align.bytes()),
            bit_offsets: there[id]
                .slots
                .iter()
                .map(|slot| slot.offset.map(|offset| offset.get()))
                .collect(),
            causes: audit.recorded.causes_of_change(there, id),
        };
        let hit = |hit: analysis::Hit| wire::Hit {
            text: advice::hit_text(&hit),
            path: hit.path,
            offset: hit.within,
            ty: hit.ty.map(|ty| program.spell(ty, language)),
        };
        wire::Type {
            id: id.0,
            name: &record.name,
            aliases: program.aliases(id),
            kind: body.keyword.as_str(),
            source: record.place.map(|place| wire::Source {
                file: program[place.file].relative_path(),
                line: place.line,
            }),
            toolchain: is_toolchain(program, id),
            size: layout.size.map(Bits::bytes),
            align: layout.align.map(|align| align.bytes()),
            padding: layout.size.map(|_| layout.padding.bytes),
            unused_bits: layout.size.map(|_| layout.padding.unused_bits),
            nested_padding: layout.size.map(|_| layout.padding.nested),
            members,
            variants,
            holes: layouts.explained_holes(id, layout).into_iter().map(hole).collect(),
            rule: wire::Assessment {
                verdict: layout.assessment.verdict.as_str(),
                assumes: &layout.assessment.assumes,
                note: layout.assessment.note.as_deref(),
            },
            best: best(audit, id),
            cost: wire::Cost {
                instances: cost.instances,
                ram_instances: cost.ram_instances,
                ram_freed: cost.freed.ram,
                rom_freed: cost.freed.rom,
                heap_instances: cost.heap_instances,
                heap_freed: cost.freed.heap,
                variables: audit
                    .variables(id)
                    .into_iter()
                    .map(|(live, instances)| wire::Variable {
                        name: &live.variable.name,
                        instances,
                    })
                    .collect(),
            },
            predictions: (self.predictions.len() > 1)
                .then(|| self.predictions.iter().map(prediction).collect()),
            at: self.at.map(|offset| layouts.at(id, offset).into_iter().map(hit).collect()),
        }
    }
}

/// A record's best order, if it has a smaller one.
fn best(audit: &Audit<'_>, id: RecordId) -> Option<wire::Best> {
    let (layouts, best) = (audit.layouts(), audit.best(id)?);
    let after = layouts.reordered(id, best)?;
    // The new offsets are listed in the old order of the members, to line up with `members`.
    let mut bit_offsets = vec![None; after.slots.len()];
    for (place, slot) in after.slots.iter().enumerate() {
        bit_offsets[audit.program.body(id).index_of(slot.member).unwrap_or(place)] =
            slot.offset.map(|offset| offset.get());
    }
    let order = layouts.field_names(id, layouts.order(id, best));
    Some(wire::Best {
        size: best.size.bytes(),
        order,
        proven: best.proven,
        moves: advice::moves(audit, id),
        bit_offsets,
    })
}

/// Fills in the keys that `diff` and `check` add. `paths` names the old and the new side.
fn add_diff<'a>(diff: &'a Diff<'a>, paths: [&'a str; 2], document: &mut wire::Document<'a>) {
    let totals = |snapshot: &Snapshot| {
        let [ram, rom] = [snapshot.ram, snapshot.rom].map(|totals| wire::Memory {
            size: totals.size,
            padding: totals.padding,
            ..Default::default()
        });
        wire::Totals { ram, rom, heap_freed: None }
    };
    let inputs = paths.into_iter().zip([diff.old, diff.new]);
    document.inputs = inputs
        .map(|(path, snapshot)| wire::Input {
            path,
            abi: snapshot.abis.first().map(String::as_str).filter(|&abi| abi != "unknown"),
        })
        .collect();
    (document.old_totals, document.totals) = (Some(totals(diff.old)), totals(diff.new));
    let types = diff.changes.iter().map(|change| {
        let best = change.new.and_then(|new| new.best.as_ref());
        wire::Change {
            name: change.name,
            kind: match change.kind() {
                ChangeKind::Changed => "changed",
                ChangeKind::Added => "added",
                ChangeKind::Removed => "removed",
            },
            old_size: change.sizes().0,
            new_size: change.sizes().1,
            caused_by: &change.caused_by,
            edits: &change.edits,
            best_size: best.map(|(size, _)| *size),
            best_order: best.map(|(_, order)| &order[..]),
            source: change.source().map(source),
        }
    });
    let variables = diff.variables.iter().map(|change| wire::VariableChange {
        name: change.name,
        old_size: change.old.map(|old| old.size),
        new_size: change.new.map(|new| new.size),
        storage: change.new.or(change.old).map_or("", |entry| &entry.storage),
        caused_by: &change.caused_by,
    });
    (document.changes, document.variable_changes) =
        (Some(types.collect()), Some(variables.collect()));
}
