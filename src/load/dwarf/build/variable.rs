//! Static variables: their addresses and declarations (DWARF 5, sections 2.6 and 4.1).

use gimli::{DebugAddr, DebugAddrBase, Operation, constants as dw};

use super::{Builder, VariableDraft};
use crate::load::dwarf::decode::Failure;
use crate::load::dwarf::decode::{At, Reference, Root};
use crate::load::dwarf::identity::{MOST_ORIGINS, View};
use crate::load::object::Address;

impl Builder<'_> {
    /// The address of a variable that lies whole at one place for the whole run. `table` is the
    /// unit that has `.debug_addr`, which for a split unit is its skeleton.
    pub(super) fn address(&self, at: At, table: &Root<'_>) -> Option<Address> {
        let encoding = self.entries.decoder.encoding;
        let expression = self.entries.attributes(at).get(dw::DW_AT_location)?.exprloc_value()?;
        let mut operations = expression.operations(encoding);
        let indexed = |index| {
            let (tables, base) = (&table.strings.tables, DebugAddrBase(table.addresses_base));
            let addresses = DebugAddr::from(tables.reader(tables.addresses));
            addresses.get_address(encoding.address_size, base, index).ok()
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
                    address.value = address.value.wrapping_add(value);
                }
                _ => return None,
            }
        }
        (is_address || address.thread_local).then_some(address)
    }

    /// The type of a variable. This also fingerprints the type, with the variable as its owner.
    pub(super) fn variable_type(&mut self, mut at: At) -> Result<Reference, Failure> {
        for _ in 0..MOST_ORIGINS {
            let digest = self.fingerprints.digests.of(at)?;
            match (self.fingerprints.digests.target(&digest), digest.origin) {
                (Reference::Absent, Reference::Local(next)) => at = next,
                (Reference::Local(ty), _) => {
                    let owner = self.fingerprints.name_key(at, &digest)?;
                    return self.key(ty, View::Whole, owner).map(|_| Reference::Local(ty));
                }
                (other, _) => return Ok(other),
            }
        }
        Ok(Reference::Absent)
    }

    /// A variable's name and place, gathered from the declarations that its entry completes.
    pub(super) fn variable(&mut self, mut at: At, ty: Reference) -> Result<VariableDraft, Failure> {
        let mut draft = VariableDraft { name: self.name(at)?, ..VariableDraft::default() };
        draft.ty = (ty != Reference::Absent).then(|| self.referent(ty, View::Whole)).transpose()?;
        for _ in 0..MOST_ORIGINS {
            let parts = self.entries.parts(at);
            draft.place = draft.place.or(self.place(self.entries.entry(at))?);
            let origin =
                parts.get(dw::DW_AT_specification).or_else(|| parts.get(dw::DW_AT_abstract_origin));
            match self.entries.reference(origin) {
                Reference::Local(next) => at = next,
                Reference::Remote(remote) => {
                    return Ok(VariableDraft { origin: Some(self.remote(remote)?), ..draft });
                }
                _ => break,
            }
        }
        Ok(draft)
    }
}
