//! Static variables: their addresses and declarations.

use gimli::{DebugAddr, DebugAddrBase, Operation, constants as dw};

use super::Scanner;
use super::entries::Reference;
use super::fingerprint::{MOST_ORIGINS, View};
use super::index::At;
use crate::dwarf::store::Declaration;
use crate::input::{Address, Error};

impl Scanner<'_> {
    /// The address of a variable that lies whole at one place for the whole run.
    pub fn address(&self, at: At) -> Option<Address> {
        let expression = self.entries.attributes(at).get(dw::DW_AT_location)?.exprloc_value()?;
        let mut operations = expression.operations(self.entries.decoder.encoding);
        let indexed = |index| {
            let (table, base) = self.addresses;
            let table = DebugAddr::from(self.entries.strings.tables.reader(table));
            table.get_address(self.entries.decoder.encoding.address_size, DebugAddrBase(base), index).ok()
        };
        let (value, is_address) = match operations.next().ok()?? {
            Operation::Address { address } => (address, true),
            Operation::AddressIndex { index } => (indexed(index)?, true),
            Operation::UnsignedConstant { value } => (value, false),
            Operation::ConstantIndex { index } => (indexed(index)?, false),
            _ => return None,
        };
        let mut address = Address { thread_local: false, value };
        while let Some(operation) = operations.next().ok()? {
            match operation {
                Operation::TLS => address.thread_local = true,
                // clang merges small globals into one block, and reaches each by an offset.
                Operation::PlusConstant { value } => address.value = address.value.wrapping_add(value),
                _ => return None,
            }
        }
        (is_address || address.thread_local).then_some(address)
    }

    /// A variable's name, type and source, gathered from the entries that its definition completes.
    pub fn declaration(&mut self, start: At) -> Result<Declaration, Error> {
        let mut declaration = Declaration { name: self.name(start)?, ..Declaration::default() };
        let mut at = start;
        for _ in 0..MOST_ORIGINS {
            let (digest, attributes) = (self.digest(at)?, self.entries.attributes(at));
            if declaration.ty.is_none() && digest.ty != Reference::Absent {
                if let Reference::Local(ty) = digest.ty {
                    self.key(ty, View::Whole, self.naming(at, &digest)?.1)?;
                }
                declaration.ty = Some(self.referent(digest.ty, View::Whole)?);
            }
            declaration.source = declaration.source.or_else(|| self.source(&attributes));
            match digest.origin {
                Reference::Local(next) => at = next,
                Reference::Foreign(place) => {
                    return Ok(Declaration { origin: Some(self.foreign(place)?), ..declaration });
                }
                _ => break,
            }
        }
        Ok(declaration)
    }
}
