//! Where static data lies: the sections that hold it, and which variables the linker kept.
//!
//! The debug information still describes a variable that `--gc-sections` dropped, and gives it an
//! address such as 0, where real data may lie too. So an address is believed only if a section
//! holds it and, where there is doubt, a symbol confirms it (System V gABI, chapter 4).

use std::cmp::Reverse;

use object::{
    Architecture, BinaryFormat, File, Object, ObjectKind, ObjectSection, ObjectSymbol, Section,
    SectionKind, SymbolKind, elf,
};

use super::Binary;
use super::addresses::{Address, elf_flags, is_allocated};
use crate::model::{Region, Storage, Symbol};
use crate::units::Align;

/// avr-gcc's linker puts RAM at this address, and clang's 16-bit addresses leave it out.
const AVR_RAM: u64 = 0x80_0000;
/// Sections that are data even when no variable in them has a type.
const DATA_NAMES: [&str; 8] =
    [".rodata", ".srodata", ".rdata", ".progmem", "__const", "__cstring", "__literal", ".sdata2"];
/// Sections that a loader, a programmer or the C library's start-up reads, and no variable of the
/// program does.
const NOT_DATA: [&str; 12] = [
    ".got",
    ".plt",
    ".eeprom",
    ".fuse",
    ".lock",
    ".signature",
    ".idata",
    ".eh_frame",
    ".tm_clone",
    ".relro_padding",
    "__got",
    "__la_",
];

/// The region that a section is, unless it holds no static data.
fn region(
    section: &Section<'_, '_>,
    address: Address,
    file: &File<'_>,
    debug_only: bool,
) -> Option<Region> {
    let name = section.name().unwrap_or("");
    let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let kind = section.kind();
    let (writable, code, stored) = match elf_flags(section) {
        Some((sh_type @ (elf::SHT_PROGBITS | elf::SHT_NOBITS), flags)) => {
            // A separate debug file marks every section as empty, so only its name tells.
            let zeroed = sh_type == elf::SHT_NOBITS
                && (!debug_only || name.contains("bss") || name.contains("noinit"));
            // One writable input section makes a whole output section of code or constants look
            // writable.
            (
                flags.contains(elf::SHF_WRITE) && !matches!(name, ".text" | ".rodata"),
                flags.contains(elf::SHF_EXECINSTR),
                !zeroed,
            )
        }
        Some(_) => return None,
        None => {
            let read_only = matches!(
                kind,
                SectionKind::Text | SectionKind::ReadOnlyData | SectionKind::ReadOnlyString
            );
            (
                !read_only || file.format() == BinaryFormat::Wasm,
                kind == SectionKind::Text,
                !kind.is_bss(),
            )
        }
    };
    let loader_table =
        is(&NOT_DATA) || debug_only && is(&[".dynamic", ".init_array", ".fini_array"]);
    (!loader_table && section.size() > 0).then(|| Region {
        start: address.value,
        size: section.size().min(u64::MAX - address.value),
        align: Align::dividing(section.align().max(1)),
        storage: Storage { ram: writable || !stored, rom: stored },
        // RAM counts whole even when it is executable, as it is with functions that run from RAM.
        all_data: writable || !code && (!stored || is(&DATA_NAMES)),
        placed: file.kind() != ObjectKind::Relocatable && !address.thread_local,
        ..Region::default()
    })
}

struct Area {
    thread_local: bool,
    code: bool,
    region: Region,
}

/// The static data of one object file.
#[derive(Default)]
pub(crate) struct Image {
    /// By address.
    areas: Vec<Area>,
    /// The symbols at address 0, where a linker also leaves the variables that it dropped.
    names_at_zero: Vec<String>,
    /// The weak and common symbols of an object file.
    shared: Vec<(Box<[u8]>, Address)>,
    has_symbols: bool,
    linked: bool,
    avr: bool,
}

impl Image {
    /// Reads the sections of `binary`, and the symbols of `symbols`, which is the same or its debug
    /// file.
    pub(crate) fn read(binary: &Binary<'_>, symbols: &Binary<'_>) -> Image {
        let file = &binary.file;
        let debug_only = file
            .section_by_name(".text")
            .is_some_and(|text| elf_flags(&text).is_some_and(|(kind, _)| kind == elf::SHT_NOBITS));
        let mut areas = Vec::new();
        for section in file.sections() {
            let Some(&Some(address)) = binary.addresses.sections.get(section.index().0) else {
                continue;
            };
            let code = section.kind() == SectionKind::Text || section.name() == Ok(".text");
            areas.extend(region(&section, address, file, debug_only).map(|region| Area {
                thread_local: address.thread_local,
                code,
                region,
            }));
        }
        let mut zeroed = |start: u64, end: u64, all_data| {
            let region = Region {
                start,
                size: end - start,
                storage: Storage { ram: true, rom: false },
                all_data,
                ..Region::default()
            };
            areas.push(Area { thread_local: false, code: false, region });
        };
        if !binary.addresses.commons.is_empty() {
            zeroed(
                binary.addresses.common_space.start,
                binary.addresses.common_space.end.max(binary.addresses.common_space.start),
                false,
            );
        }
        if file.format() == BinaryFormat::Wasm && !binary.is_relocatable() {
            // Zeroed data follows the segments, and nothing records its end.
            let ends = file
                .sections()
                .filter(|section| is_allocated(file, section))
                .map(|s| s.address().saturating_add(s.size()));
            zeroed(ends.max().unwrap_or(1).min(1 << 31), 1 << 31, false);
        }
        areas.sort_by_key(|area| (area.thread_local, area.region.start));
        let linked = !binary.is_relocatable();
        let mut image = Image {
            areas,
            linked,
            avr: linked && file.architecture() == Architecture::Avr,
            ..Image::default()
        };
        image.add_symbols(if file.symbols().next().is_some() { binary } else { symbols });
        image
    }

    fn add_symbols(&mut self, binary: &Binary<'_>) {
        for symbol in binary
            .file
            .symbols()
            .filter(|symbol| matches!(symbol.kind(), SymbolKind::Data | SymbolKind::Tls))
        {
            let Some(address) = binary.addresses.of_symbol(&symbol) else { continue };
            let Some(index) = self.area_at(address) else { continue };
            self.has_symbols = true;
            self.areas[index].region.symbols.push(Symbol {
                address: address.value,
                size: symbol.size(),
                repeated: false,
            });
            if address == Address::default() {
                self.names_at_zero.extend(symbol.name().map(str::to_owned));
            }
            let unique = match symbol.flags() {
                object::SymbolFlags::Elf { st_info, .. } => {
                    st_info.st_bind() == elf::STB_GNU_UNIQUE
                }
                _ => false,
            };
            if !self.linked && (symbol.is_weak() || symbol.is_common() || unique) {
                self.shared.extend(symbol.name_bytes().map(|name| (name.into(), address)));
            }
        }
        for area in &mut self.areas {
            area.region
                .symbols
                .sort_unstable_by_key(|symbol| (symbol.address, u64::MAX - symbol.size));
            area.region.symbols.dedup_by_key(|symbol| symbol.address);
        }
    }

    fn area_at(&self, address: Address) -> Option<usize> {
        let after = self.areas.partition_point(|area| {
            (area.thread_local, area.region.start) <= (address.thread_local, address.value)
        });
        let area = self.areas.get(after.checked_sub(1)?)?;
        (area.thread_local == address.thread_local
            && address.value - area.region.start < area.region.size)
            .then(|| after - 1)
    }

    /// The area and the place in it of the symbol at an address.
    fn symbol_at(&self, address: Address) -> Option<(usize, usize)> {
        let area = self.area_at(address)?;
        Some((
            area,
            self.areas[area]
                .region
                .symbols
                .binary_search_by_key(&address.value, |symbol| symbol.address)
                .ok()?,
        ))
    }

    /// Marks all but one copy of each weak or common symbol that several object files define. The
    /// largest stays, as a linker keeps it of common symbols, whatever the order of the files.
    pub(crate) fn mark_repeats(images: &mut [Image]) {
        let mut copies = Vec::new();
        for (index, image) in images.iter_mut().enumerate() {
            for (name, address) in std::mem::take(&mut image.shared) {
                let Some((area, symbol)) = image.symbol_at(address) else { continue };
                let region = &image.areas[area].region;
                let preference = Reverse((region.symbols[symbol].size, region.storage));
                copies.push((name, preference, index, area, symbol));
            }
        }
        copies.sort_unstable();
        let repeats = copies.chunk_by(|a, b| a.0 == b.0).flat_map(|same| &same[1..]);
        for &(_, _, index, area, symbol) in repeats {
            images[index].areas[area].region.symbols[symbol].repeated = true;
        }
    }

    /// The region and the address of a variable, unless the linker dropped it.
    pub(crate) fn place(&self, mut address: Address, name: &str) -> Option<(usize, u64)> {
        let in_ram = Address { value: address.value | AVR_RAM, ..address };
        if self.avr
            && address.value > 0
            && self.symbol_at(address).is_none()
            && self.area_at(in_ram).is_some()
        {
            address = in_ram;
        }
        let area = self.area_at(address)?;
        let is_live = match (self.linked, self.has_symbols) {
            (false, _) => self
                .symbol_at(address)
                .is_none_or(|(area, symbol)| !self.areas[area].region.symbols[symbol].repeated),
            (_, false) => address != Address::default(),
            _ if address == Address::default() => {
                self.names_at_zero.iter().any(|symbol| is_symbol_of(symbol, name))
            }
            _ => !self.areas[area].code || self.symbol_at(address).is_some(),
        };
        is_live.then_some((area, address.value))
    }

    /// The regions. `used` has the index of each that [`Image::place`] put a variable in.
    pub(crate) fn into_regions(
        mut self,
        used: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = Region> {
        used.for_each(|index| self.areas[index].region.all_data |= !self.areas[index].code);
        self.areas.into_iter().map(|area| area.region)
    }
}

/// Whether a symbol is that of a variable: `table`, `table.0`, `main.table` or `_ZL5table`.
fn is_symbol_of(symbol: &str, name: &str) -> bool {
    let name = name.rsplit(':').next().unwrap_or_default();
    symbol.split('.').any(|part| part == name) || symbol.contains(&format!("{}{name}", name.len()))
}
