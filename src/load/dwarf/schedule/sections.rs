//! The sections that units refer into. They are inflated and relocated once for each file, and
//! borrowed by every unit.

use std::sync::atomic::{AtomicU64, Ordering};

use gimli::{RunTimeEndian, SectionId};
use rayon::prelude::*;

use crate::load::dwarf::decode::Tables;
use crate::load::object::{Binary, Bytes, DebugSection};
use crate::problem::Cause;

const NAMES: [&str; 6] = ["str", "line", "abbrev", "str_offsets", "line_str", "addr"];

/// The owner of a file's tables.
pub(crate) struct Sections<'a> {
    bytes: Vec<Bytes<'a>>,
    endian: RunTimeEndian,
    id: u64,
}

impl<'a> Sections<'a> {
    /// Loads the tables of split DWARF, or the ordinary ones. Threads only pay off for a large
    /// file.
    pub(crate) fn load(binary: &Binary<'a>, split: bool, in_parallel: bool) -> Result<Self, Cause> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let load = |name: &&str| {
            binary.section(name, split).map_or(Ok(Bytes::default()), |section| binary.load(section))
        };
        let bytes: Vec<_> = if in_parallel {
            NAMES.par_iter().with_max_len(1).map(load).collect()
        } else {
            NAMES.iter().map(load).collect()
        };
        Ok(Sections {
            bytes: bytes.into_iter().collect::<Result<_, _>>()?,
            endian: endian(binary),
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
        })
    }

    pub(crate) fn tables(&self) -> Tables<'_> {
        let [strings, lines, abbreviations, string_offsets, line_strings, addresses] =
            std::array::from_fn(|i| &*self.bytes[i]);
        let (endian, id) = (self.endian, self.id);
        Tables {
            strings,
            lines,
            abbreviations,
            string_offsets,
            line_strings,
            addresses,
            shared_strings: &[],
            endian,
            id,
        }
    }
}

pub(crate) fn endian(binary: &Binary<'_>) -> RunTimeEndian {
    if binary.is_big_endian() { RunTimeEndian::Big } else { RunTimeEndian::Little }
}

/// The sections that hold units, with the kind of header that their units have.
pub(crate) fn unit_sections<'a>(
    binary: &Binary<'a>,
    split: bool,
) -> Vec<(SectionId, DebugSection<'a>)> {
    let kind = |section: &DebugSection<'a>| match section.name {
        "info" => Some((SectionId::DebugInfo, *section)),
        "types" => Some((SectionId::DebugTypes, *section)),
        _ => None,
    };
    binary.sections.iter().filter(|section| section.split == split).filter_map(kind).collect()
}
