//! How much static data there is in RAM and ROM, and which variables make it up.
//!
//! The debug information alone would give the wrong total: it misses string literals and code built
//! without it, and lists aliases twice. So each section is walked by address, and each byte of data
//! is counted once: as a typed variable, as untyped data, or as fill between them.

use crate::analysis::Layouts;
use crate::model::{Region, Storage, Symbol, Variable};
use crate::units::Align;

/// In a section of constants, a longer gap is more likely string literals than fill.
const MOST_FILL_IN_ROM: u64 = 32;

/// The static data in one memory, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Memory {
    /// Variables with a type.
    pub typed: u64,
    /// String literals, reserved stacks, and data built without debug information.
    pub untyped: u64,
    /// The padding within the variables.
    pub padding: u64,
    /// What the compiler and the linker put between variables to align them. It is not counted as
    /// data.
    pub fill: u64,
}

impl Memory {
    /// All static data.
    pub(crate) fn size(&self) -> u64 {
        self.typed.saturating_add(self.untyped)
    }

    fn add(&mut self, other: &Memory) {
        self.typed = self.typed.saturating_add(other.typed);
        self.untyped = self.untyped.saturating_add(other.untyped);
        self.padding = self.padding.saturating_add(other.padding);
        self.fill = self.fill.saturating_add(other.fill);
    }
}

/// A variable that takes room.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Live<'p> {
    /// The variable.
    pub variable: &'p Variable,
    /// Its size in bytes.
    pub size: u64,
    /// Whether it takes RAM, ROM or both.
    pub storage: Storage,
    /// Whether its address is final: it is linked, and not thread-local.
    pub placed: bool,
}

/// The static data of a program.
#[derive(Debug, Default)]
pub(crate) struct Footprint<'p> {
    /// The writable data. A thread-local variable counts once, however many threads there are.
    pub ram: Memory,
    /// The data that is stored in the image.
    pub rom: Memory,
    /// The variables, each once.
    pub variables: Vec<Live<'p>>,
}

impl<'p> Footprint<'p> {
    /// Measures a program as it was built, or with its variables at their `predicted` sizes.
    pub(crate) fn measure(recorded: &Layouts<'p>, predicted: Option<&Layouts<'p>>) -> Self {
        let regions = &recorded.program.regions;
        let variables =
            Vec::with_capacity(regions.iter().map(|region| region.variables.len()).sum());
        let mut footprint = Footprint { variables, ..Footprint::default() };
        for region in regions {
            let first = footprint.variables.len();
            footprint.variables.extend(live_variables(recorded, region));
            let mut memory = beside(&footprint.variables[first..], region);
            for live in &mut footprint.variables[first..] {
                let Variable { ty, unit, .. } = *live.variable;
                if let Some((old, new)) = predicted
                    .and_then(|layouts| recorded.size_of(ty, unit).zip(layouts.size_of(ty, unit)))
                {
                    live.size = live.size.saturating_sub(old.bytes()).saturating_add(new.bytes());
                }
                memory.typed = memory.typed.saturating_add(live.size);
                memory.padding =
                    memory.padding.saturating_add(predicted.unwrap_or(recorded).padding_of(ty));
            }
            if region.storage.ram {
                footprint.ram.add(&memory);
            }
            if region.storage.rom {
                footprint.rom.add(&memory);
            }
        }
        footprint
    }
}

/// The variables of a region, by address. One that starts inside an earlier one, such as an alias,
/// is left out, and so is one that has no size or runs past the region's end.
fn live_variables<'p>(layouts: &Layouts<'p>, region: &'p Region) -> impl Iterator<Item = Live<'p>> {
    let (mut reached, mut symbols) = (region.start, region.symbols.iter().peekable());
    region.variables.iter().filter_map(move |variable| {
        while symbols.next_if(|symbol| symbol.address < variable.address).is_some() {}
        let symbol = symbols.peek().filter(|symbol| symbol.address == variable.address);
        let size = size_of(layouts, variable, symbol.map_or(0, |symbol| symbol.size));
        (size > 0 && variable.address >= reached && size <= region.end() - variable.address).then(
            || {
                reached = variable.address + size;
                Live { variable, size, storage: region.storage, placed: region.placed }
            },
        )
    })
}

/// The untyped data and the fill of a region: the bytes that `variables` do not cover.
fn beside(variables: &[Live<'_>], region: &Region) -> Memory {
    // Variables and symbols are merged by address, each as (start, whether it is untyped, end).
    let mut typed = variables
        .iter()
        .map(|live| (live.variable.address, false, live.variable.address + live.size))
        .peekable();
    let extent = |symbol: &Symbol| {
        (
            symbol.address,
            !symbol.repeated,
            symbol.address.saturating_add(symbol.size).min(region.end()),
        )
    };
    let mut symbols = region.symbols.iter().filter(|symbol| symbol.size > 0).map(extent).peekable();
    let objects = std::iter::from_fn(|| {
        typed
            .next_if(|next| symbols.peek().is_none_or(|symbol| next <= symbol))
            .or_else(|| symbols.next())
    });

    let (mut memory, mut reached) = (Memory::default(), region.start);
    for (start, untyped, stop) in objects.chain([(region.end(), false, region.end())]) {
        if start > reached && region.all_data {
            // A gap is fill if the next object's alignment can account for it.
            let address = if region.placed { start } else { start - region.start };
            let align = Align::dividing(address).min(region.align.max(Align::dividing(8)));
            let most = if region.storage.ram {
                align.bytes()
            } else {
                align.bytes().min(MOST_FILL_IN_ROM)
            };
            match reached > region.start && start - reached < most {
                true => memory.fill += start - reached,
                false => memory.untyped += start - reached,
            }
        }
        memory.untyped += if untyped { stop.saturating_sub(start.max(reached)) } else { 0 };
        reached = reached.max(stop);
    }
    memory
}

/// A variable's size in bytes. The symbol's size is used if the type's is unknown, or if the type
/// ends in a flexible array, whose initialised elements only the symbol counts.
fn size_of(layouts: &Layouts<'_>, variable: &Variable, by_symbol: u64) -> u64 {
    let program = layouts.program;
    let has_tail = || {
        program.elements(variable.ty).1 == 0
            || program.held(variable.ty).is_some_and(|(id, _)| layouts.ends_open(id))
    };
    let declared = layouts.size_of(variable.ty, variable.unit).map(|size| size.bytes());
    declared.filter(|&declared| declared >= by_symbol || !has_tail()).unwrap_or(by_symbol)
}
