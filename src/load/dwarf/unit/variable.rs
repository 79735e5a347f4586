//! Static variables: their addresses and declarations.

use gimli::{DebugAddr, DebugAddrBase, Operation, constants as dw};

use super::Scanner;
use super::entries::Reference;
use super::fingerprint::{MOST_ORIGINS, View};
use super::index::At;
use crate::load::dwarf::store::Declaration;
use crate::load::object::Address;
use crate::problem::Cause;

impl Scanner<'_> {
    /// The address of a variable that lies whole at one place for the whole run.
    pub fn address(&self, at: At) -> Option<Address> {
        let expression = self.entries.attributes(at).get(dw::DW_AT_location)?.exprloc_value()?;
        let mut operations = expression.operations(self.entries.decoder.encoding);
        let indexed = |index| {
            let (table, base) = self.addresses;
            let table = DebugAddr::from(self.entries.strings.tables.reader(table));
            table
                .get_address(self.entries.decoder.encoding.address_size, DebugAddrBase(base), index)
                .ok()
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
                Operation::PlusConstant { value } => {
                    address.value = address.value.wrapping_add(value)
                }
                _ => return None,
            }
        }
        (is_address || address.thread_local).then_some(address)
    }

    /// The type of a variable, fingerprinted as its own if it has no name.
    pub fn variable_type(&mut self, mut at: At) -> Result<Reference, Cause> {
        for _ in 0..MOST_ORIGINS {
            let digest = self.digest(at)?;
            match (digest.ty, digest.origin) {
                (Reference::Absent, Reference::Local(next)) => at = next,
                (Reference::Local(ty), _) => {
                    let owner = self.name_key(at, &digest)?;
                    return self.key(ty, View::Whole, owner).map(|_| digest.ty);
                }
                (other, _) => return Ok(other),
            }
        }
        Ok(Reference::Absent)
    }

    /// A variable's name and source, gathered from the entries that its definition completes.
    pub fn declaration(&mut self, mut at: At, ty: Reference) -> Result<Declaration, Cause> {
        let mut declaration = Declaration { name: self.name(at)?, ..Declaration::default() };
        declaration.ty =
            (ty != Reference::Absent).then(|| self.referent(ty, View::Whole)).transpose()?;
        for _ in 0..MOST_ORIGINS {
            let attributes = self.entries.attributes(at);
            declaration.source = declaration.source.or_else(|| self.source(&attributes));
            let origin = attributes
                .get(dw::DW_AT_specification)
                .or_else(|| attributes.get(dw::DW_AT_abstract_origin));
            match self.entries.reference(origin) {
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
