//! Holds the index and the plans to gimli's own cursor, on every unit of every fixture.

use std::path::Path;

use gimli::{DebugAbbrev, constants as dw};

use super::*;
use crate::load::dwarf::schedule::{Sections, endian, unit_sections, units};
use crate::load::object::{Binary, Mapped};
use crate::load::tests::fixtures;

/// Calls `check` with each unit of the fixtures that has its tables in its own file.
pub(crate) fn each_fixture_unit(mut check: impl FnMut(&str, &Entries<'_>)) {
    for path in fixtures() {
        let Ok(mapped) = Mapped::open(Path::new(&path)) else { continue };
        let Ok(binary) = Binary::parse(Path::new(&path), &mapped, &mapped) else { continue };
        // The names of a file that dwz has shrunk are in its supplement.
        if path.contains("dwz-") {
            continue;
        }
        let sections = Sections::load(&binary, false, false).unwrap();
        for (kind, section) in unit_sections(&binary, false) {
            let bytes = binary.load(section).unwrap();
            for (start, bytes) in units(&bytes, endian(&binary)) {
                let piece = Piece { kind, bytes, tables: sections.tables() };
                let (header, mut recent) = (header(piece).unwrap(), RecentPlans::default());
                let plans = recent.get(piece, &header).unwrap();
                let Root { strings, language, .. } =
                    &Root::read(piece, &header, plans, false).unwrap();
                let (bytes, encoding) = (piece.tables.reader(bytes), header.encoding());
                let (decoder, mut index) = (Decoder { bytes, encoding, plans }, Index::default());
                let in_c = (*language == Some(crate::model::Language::C)).then_some(Jump::InC);
                for least_jump in [Jump::Always].into_iter().chain(in_c) {
                    index.build(&decoder, header.header_size(), least_jump).unwrap();
                    let (index, home, start) = (index.lookup(), Home::Main, start as u64);
                    check(
                        &path,
                        &Entries {
                            decoder,
                            index,
                            strings: *strings,
                            home,
                            start,
                            may_be_clang_cpp: false,
                        },
                    );
                }
            }
        }
    }
}

/// The entries in the index, and the enumerators and members that it leaves out, by offset.
pub(crate) fn all_entries(entries: &Entries<'_>) -> Vec<Entry> {
    let mut all: Vec<Entry> = entries.all().map(|at| *entries.entry(at)).collect();
    for at in entries.all() {
        let add = |entry: Entry| {
            all.push(Entry { parent: at, ..entry });
            Ok(())
        };
        match entries.kind(at) {
            EntryKind::Enum => entries.each_child(at, add).unwrap(),
            EntryKind::Record | EntryKind::Function | EntryKind::Array
                if entries.entry(at).end == at + 1 =>
            {
                entries.each_child(at, add).unwrap()
            }
            _ => {}
        }
    }
    all.sort_by_key(|entry| entry.offset);
    all
}

#[test]
fn the_plans_read_what_gimli_reads() {
    let mut compared = 0;
    each_fixture_unit(|file, entries| {
        let (tables, bytes) = (entries.strings.tables, entries.decoder.bytes.slice());
        let headers = [gimli::SectionId::DebugInfo, gimli::SectionId::DebugTypes]
            .map(|kind| header(Piece { kind, bytes, tables }));
        let starts_at_root = |header: &gimli::UnitHeader<_>| {
            header.header_size() == entries.entry(0).offset as usize
        };
        let header = headers.into_iter().flatten().find(starts_at_root).unwrap();
        let abbreviations = DebugAbbrev::from(tables.reader(tables.abbreviations));
        let abbreviations = header.abbreviations(&abbreviations).unwrap();

        let mut actual = all_entries(entries).into_iter().peekable();
        // For each open level, its tag and the nearest entry that is in the index.
        let mut open: Vec<(gimli::DwTag, At)> = Vec::new();
        let mut cursor = header.entries(&abbreviations);
        while let Some(expected) = cursor.next_dfs().unwrap() {
            let (offset, tag) = (expected.offset().0, expected.tag());
            let context = format!("{file}: the unit at {:#x}, {tag} at {offset:#x}", entries.start);
            open.truncate(expected.depth() as usize);
            let (outer, parent) = open.last().copied().unwrap_or((dw::DW_TAG_null, 0));
            open.push((tag, entries.index.find(offset).unwrap_or(parent)));
            let Some(entry) = actual.next_if(|entry| entry.offset as usize == offset) else {
                let location = expected.attr_value(dw::DW_AT_location);
                let is_inlined = open.iter().any(|&(tag, _)| tag == dw::DW_TAG_inlined_subroutine);
                let may_be_left_out = match EntryKind::of(tag) {
                    EntryKind::Other => true,
                    // Checked by reading each fixture with and without jumps.
                    _ if entries.index.least_jump < Jump::Always && is_inlined => true,
                    EntryKind::Parameter => outer != dw::DW_TAG_subroutine_type,
                    EntryKind::Variable => {
                        location.is_some_and(|value| value.exprloc_value().is_none())
                    }
                    _ => false,
                };
                assert!(may_be_left_out, "{context}");
                continue;
            };
            assert_eq!(
                (entries.decoder.plan(&entry).tag, entry.parent),
                (tag, parent),
                "{context}"
            );
            let actual = EntryAttributes { only_parts: false, ..entries.decoder.parts(&entry) };
            for attribute in expected.attrs() {
                assert_eq!(actual.get(attribute.name()), Some(attribute.raw_value()), "{context}");
                compared += 1;
            }
            for absent in (1..0x90).map(gimli::DwAt).filter(|&name| !expected.has_attr(name)) {
                assert_eq!(actual.get(absent), None, "{context}");
            }
        }
        assert!(actual.next().is_none(), "{file}");
    });
    assert!(compared > 20_000, "{compared}");
}
