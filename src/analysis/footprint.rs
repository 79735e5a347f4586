//! How much static data there is, and which variables it is.

use super::Layouts;
use crate::model::{Region, Storage, Variable};
use crate::units::{Align, total};

/// In a section of constants, a longer gap is more likely string literals than fill.
const MOST_FILL_IN_ROM: u64 = 32;

/// The static data in one memory, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// Variables with a type.
    pub typed: u64,
    /// String literals, reserved stacks, and data built without debug information.
    pub untyped: u64,
    /// The padding within the variables.
    pub padding: u64,
    /// What the compiler and the linker put between variables to align them. It is not counted as data.
    pub fill: u64,
}

impl Memory {
    /// All static data.
    pub fn size(&self) -> u64 {
        self.typed.saturating_add(self.untyped)
    }
}

/// A variable that takes room.
#[derive(Clone, Copy, Debug)]
pub struct Live<'p> {
    /// The variable.
    pub variable: &'p Variable,
    /// Its size in bytes.
    pub size: u64,
    /// The memories that it takes.
    pub storage: Storage,
    /// Whether its address is final.
    pub placed: bool,
}

/// The static data of a program.
#[derive(Debug, Default)]
pub struct Footprint<'p> {
    /// What is writable, with thread-locals once.
    pub ram: Memory,
    /// What is stored in the image.
    pub rom: Memory,
    /// The variables, each once.
    pub variables: Vec<Live<'p>>,
}

impl<'p> Footprint<'p> {
    /// Measures a program as it was built, or with its variables at their `predicted` sizes.
    pub fn measure(recorded: &Layouts<'p>, predicted: Option<&Layouts<'p>>) -> Self {
        let mut footprint = Footprint::default();
        for region in &recorded.program.regions {
            let first = footprint.variables.len();
            let mut memory = footprint.add_region(recorded, region);
            for live in &mut footprint.variables[first..] {
                let Variable { ty, unit, .. } = *live.variable;
                if let Some((old, new)) =
                    predicted.and_then(|layouts| recorded.size_of(ty, unit).zip(layouts.size_of(ty, unit)))
                {
                    live.size = live.size.saturating_sub(old.bytes()).saturating_add(new.bytes());
                }
                memory.typed = memory.typed.saturating_add(live.size);
                memory.padding = memory.padding.saturating_add(predicted.unwrap_or(recorded).padding_of(ty));
            }
            let Footprint { ram, rom, .. } = &mut footprint;
            for sum in region.storage.ram.then_some(ram).into_iter().chain(region.storage.rom.then_some(rom)) {
                let add = |field: fn(&Memory) -> u64| total([field(sum), field(&memory)]);
                *sum = Memory {
                    typed: add(|m| m.typed),
                    untyped: add(|m| m.untyped),
                    padding: add(|m| m.padding),
                    fill: add(|m| m.fill),
                };
            }
        }
        footprint
    }

    /// Adds the variables of a region, and returns what else is in it.
    fn add_region(&mut self, layouts: &Layouts<'p>, region: &'p Region) -> Memory {
        let end = region.start + region.size;
        // Each is a start, whether it is untyped data, and an end.
        let mut objects: Vec<(u64, bool, u64)> = Vec::with_capacity(region.variables.len() + region.symbols.len());
        let (mut reached, mut symbols) = (region.start, region.symbols.iter().peekable());
        self.variables.reserve(region.variables.len());
        for variable in &region.variables {
            while symbols.next_if(|symbol| symbol.address < variable.address).is_some() {}
            let symbol = symbols.peek().filter(|symbol| symbol.address == variable.address);
            let size = size_of(layouts, variable, symbol.map_or(0, |symbol| symbol.size));
            if size > 0 && variable.address >= reached && size <= end - variable.address {
                reached = variable.address + size;
                objects.push((variable.address, false, reached));
                self.variables.push(Live { variable, size, storage: region.storage, placed: region.placed });
            }
        }
        let symbols = region.symbols.iter().filter(|symbol| symbol.size > 0);
        objects.extend(
            symbols
                .map(|symbol| (symbol.address, !symbol.repeated, symbol.address.saturating_add(symbol.size).min(end))),
        );
        objects.sort();

        let mut memory = Memory::default();
        let mut reached = region.start;
        for (start, untyped, stop) in objects.into_iter().chain([(end, false, end)]) {
            if start > reached && region.all_data {
                let align = Align::dividing(if region.placed { start } else { start - region.start })
                    .min(region.align.max(Align::dividing(8)));
                let most = if region.storage.ram { align.bytes() } else { align.bytes().min(MOST_FILL_IN_ROM) };
                *(if reached > region.start && start - reached < most {
                    &mut memory.fill
                } else {
                    &mut memory.untyped
                }) += start - reached;
            }
            memory.untyped += if untyped { stop.saturating_sub(start.max(reached)) } else { 0 };
            reached = reached.max(stop);
        }
        memory
    }
}

/// A variable's size in bytes. That of its symbol also counts the initialisers of a flexible array.
fn size_of(layouts: &Layouts<'_>, variable: &Variable, by_symbol: u64) -> u64 {
    let program = layouts.program;
    let has_tail = || {
        program.elements(variable.ty).1 == 0 || program.held(variable.ty).is_some_and(|(id, _)| layouts.ends_open(id))
    };
    let declared = layouts.size_of(variable.ty, variable.unit).map(|size| size.bytes());
    declared.filter(|&declared| declared >= by_symbol || !has_tail()).unwrap_or(by_symbol)
}
