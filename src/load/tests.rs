//! Holds the reader's short cut to the plain way: skipping repeats against building them all.

use std::fmt::Write;

use super::*;
use crate::model::{Language, Type, TypeId};

/// Every file in `testdata` that has DWARF.
pub(crate) fn fixtures() -> Vec<String> {
    let data = format!("{}/testdata", env!("CARGO_MANIFEST_DIR"));
    let folders =
        ["objects", "linked", "elsewhere", "other"].map(|name| format!("{data}/bin/{name}"));
    let entries = folders.iter().flat_map(|folder| std::fs::read_dir(folder).unwrap());
    let mut files: Vec<_> = entries.map(|entry| shown(&entry.unwrap().path())).collect();
    files.retain(|file| {
        let is_supplement = file.contains("dwz-") && file.ends_with(".debug");
        !is_supplement && !file.ends_with("bare.o")
    });
    files.extend(["firmware.elf", "firmware-next.elf"].map(|name| format!("{data}/{name}")));
    files.sort();
    files
}

/// A type that is held by value, layer by layer, without the ids that differ from run to run.
fn describe(program: &Program, ty: TypeId) -> String {
    let layer = |layer: &Type| match layer {
        Type::Typedef { name, align, .. } => {
            format!("{} {align:?}", program.qualified(name, Language::Cpp))
        }
        Type::Qualified { qualifier, .. } => format!("{qualifier:?}"),
        Type::Array { extent, vector, .. } => format!("{extent:?} {vector:?}"),
        Type::Pointer { size, .. } => format!("{size:?}"),
        Type::Enum(it) => format!("{:?} {:?} {:?}", it.size, it.values, program.source(it.place)),
        Type::Scalar { .. } | Type::Record(_) => format!("{layer:?}"),
        _ => String::new(),
    };
    format!(
        "{} {:?}",
        program.spell(ty, Language::Cpp),
        program.layers(ty).map(layer).collect::<Vec<_>>()
    )
}

/// All that a program holds, a line for each record, member and variable.
fn dump(program: &Program) -> String {
    let mut text = String::new();
    for id in program.record_ids() {
        let (record, body, unit) = (&program[id], program.body(id), &program[program[id].unit]);
        let rivals: Vec<_> = record.rival_units.iter().map(|&unit| &program[unit].name).collect();
        let name = (&record.name, std::mem::discriminant(&record.naming), program.aliases(id));
        let figures = (body.keyword, body.size, body.align, body.pod, &body.variants);
        let origin = (
            program.source(record.place),
            unit.language,
            unit.abi.map(|abi| (abi.name, abi.compiler)),
            rivals,
        );
        _ = writeln!(text, "{name:?} {figures:?} {origin:?}");
        for (member, &place) in body.members.iter().zip(&record.member_places) {
            let (ty, source) = (describe(program, member.ty), program.source(place));
            let member = crate::model::Member { ty: TypeId::VOID, ..member.clone() };
            _ = writeln!(text, "  {member:?} {ty} {source:?}");
        }
    }
    for variable in program.regions.iter().flat_map(|region| &region.variables) {
        let (ty, source) = (describe(program, variable.ty), program.source(variable.place));
        _ = writeln!(text, "{} {:#x} {ty} {source:?}", variable.name, variable.address);
    }
    text
}

fn assert_repeats_change_nothing(files: &[String]) {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).build().unwrap();
    let [skipped, built] = [Repeats::Skip, Repeats::Build].map(|repeats| {
        pool.install(|| dump(&read(open(files), &Options::default(), repeats).unwrap()))
    });
    for (skipped, built) in skipped.lines().zip(built.lines()) {
        assert!(
            skipped == built,
            "in {}, without repeats:\n{skipped}\nwith them:\n{built}",
            files[0]
        );
    }
    assert_eq!(skipped.len(), built.len(), "{files:?}");
}

/// `HOLES_INPUTS` names more files to try, separated by spaces.
#[test]
fn skipping_repeats_changes_nothing() {
    let more = std::env::var("HOLES_INPUTS").unwrap_or_default();
    for file in fixtures().into_iter().chain(more.split_whitespace().map(String::from)) {
        assert_repeats_change_nothing(&[file]);
    }
    assert_repeats_change_nothing(&fixtures());
}
