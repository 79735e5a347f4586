//! The addresses of sections and symbols.
//!
//! In an object file every section starts at 0 (System V gABI, "Sections"), so an address would not
//! say which variable is meant. Each section therefore gets a range of its own here, as a linker
//! would give it, and relocation writes those addresses into the debug information.

use foldhash::HashMap;
use object::{
    BinaryFormat, File, Object, ObjectKind, ObjectSection, ObjectSymbol, Section, SectionFlags,
    SectionKind, SymbolSection, elf,
};

/// An address. Thread-local data has an address space of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    /// Which space it lies in.
    pub thread_local: bool,
    /// The address or offset.
    pub value: u64,
}

/// The address of every allocated section. Those of an object file all start at 0, so they are laid
/// end to end.
pub(super) struct Addresses {
    pub sections: Vec<Option<Address>>,
    /// The tentative definitions of `-fcommon`, which lie in no section.
    pub commons: HashMap<usize, u64>,
    pub common_space: std::ops::Range<u64>,
    unplaced: bool,
}

impl Addresses {
    pub(crate) fn of(file: &File<'_>) -> Addresses {
        let unplaced = file.kind() == ObjectKind::Relocatable
            && matches!(file.format(), BinaryFormat::Elf | BinaryFormat::Coff);
        let thread_start = file
            .sections()
            .filter(is_thread_local)
            .map(|section| section.address())
            .min()
            .unwrap_or(0);
        let mut next = 16u64;
        let mut take = |size: u64| {
            let start = next;
            next = next.saturating_add(size.max(1));
            start
        };
        let mut sections = Vec::new();
        for section in file.sections().filter(|section| is_allocated(file, section)) {
            let thread_local = is_thread_local(&section);
            let value = if unplaced {
                take(section.size())
            } else {
                section.address() - if thread_local { thread_start } else { 0 }
            };
            sections.resize(section.index().0, None);
            sections.push(Some(Address { thread_local, value }));
        }
        let start = take(0) + 1;
        let commons =
            unplaced.then(|| file.symbols()).into_iter().flatten().filter(ObjectSymbol::is_common);
        let commons = commons.map(|symbol| (symbol.index().0, take(symbol.size()))).collect();
        Addresses { sections, commons, common_space: start..take(0), unplaced }
    }

    /// The address of a symbol in an allocated section.
    pub(crate) fn of_symbol(&self, symbol: &object::Symbol<'_, '_>) -> Option<Address> {
        match symbol.section() {
            SymbolSection::Section(index) => {
                let section = (*self.sections.get(index.0)?)?;
                let base = if self.unplaced { section.value } else { 0 };
                Some(Address { value: base.wrapping_add(symbol.address()), ..section })
            }
            _ => self
                .commons
                .get(&symbol.index().0)
                .map(|&value| Address { thread_local: false, value }),
        }
    }
}

pub(super) fn elf_flags(
    section: &Section<'_, '_>,
) -> Option<(elf::SectionType, elf::SectionFlags)> {
    if let SectionFlags::Elf { sh_type, sh_flags } = section.flags() {
        Some((sh_type, sh_flags))
    } else {
        None
    }
}

fn is_thread_local(section: &Section<'_, '_>) -> bool {
    elf_flags(section).is_some_and(|(_, flags)| flags.contains(elf::SHF_TLS))
}

pub(super) fn is_allocated(file: &File<'_>, section: &Section<'_, '_>) -> bool {
    match (elf_flags(section), section.kind()) {
        (Some((_, flags)), _) => flags.contains(elf::SHF_ALLOC),
        _ if section.name().is_ok_and(|name| name.contains("debug_")) => false,
        (_, SectionKind::Text) => file.format() != BinaryFormat::Wasm,
        // A wasm file has one section of all its data, and then its segments.
        (_, SectionKind::Data) if section.name() == Ok("<data>") => false,
        (
            _,
            SectionKind::Data
            | SectionKind::ReadOnlyData
            | SectionKind::ReadOnlyDataWithRel
            | SectionKind::ReadOnlyString,
        ) => true,
        (_, kind) => matches!(
            kind,
            SectionKind::UninitializedData | SectionKind::Tls | SectionKind::UninitializedTls
        ),
    }
}
