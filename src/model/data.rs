//! Static variables and the memory they lie in.
//!
//! The debug information gives the variables, and the object file gives the sections and symbols.
//! Both are kept, since only the second covers data that was built without debug information.

use super::{Place, TypeId, UnitId};
use crate::units::Align;

/// The memories that a piece of static data takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Storage {
    /// It is writable.
    pub ram: bool,
    /// It is stored in the image.
    pub rom: bool,
}

impl Storage {
    /// Its name in reports and snapshots.
    pub fn as_str(self) -> &'static str {
        match (self.ram, self.rom) {
            (true, true) => "RAM+ROM",
            (true, false) => "RAM",
            (false, _) => "ROM",
        }
    }
}

/// A static variable that the linker kept.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name, qualified by its namespace, class or function.
    pub name: Box<str>,
    /// Its type.
    pub ty: TypeId,
    /// Its address within its [`Region`]'s address space.
    pub address: u64,
    /// The unit that defines it.
    pub unit: UnitId,
    /// Where it is declared.
    pub place: Option<Place>,
}

/// A data symbol.
#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    /// Its address.
    pub address: u64,
    /// Its size in bytes, or 0 where the format records none.
    pub size: u64,
    /// Whether another object file defines it too, so that a linker would drop this copy.
    pub repeated: bool,
}

/// A section that may hold static data.
#[derive(Clone, Debug, Default)]
pub struct Region {
    /// Its address.
    pub start: u64,
    /// Its size in bytes.
    pub size: u64,
    /// Its alignment.
    pub align: Align,
    /// The memories that it takes.
    pub storage: Storage,
    /// Whether all of it is data. In a section of code, only the symbols and variables are.
    pub all_data: bool,
    /// Whether its addresses are final: it is linked and not thread-local.
    pub placed: bool,
    /// Its data symbols, by address.
    pub symbols: Vec<Symbol>,
    /// Its variables, by address. Aliases and merged constants share one.
    pub variables: Vec<Variable>,
}

impl Region {
    /// The first address after it.
    pub fn end(&self) -> u64 {
        self.start + self.size
    }
}
