//! Which entries of a unit are taken in: those that matter for their own sake, and those that other units refer to.

use gimli::{UnitType, constants as dw};

use super::entries::Reference;
use super::fingerprint::{View, mix};
use super::index::At;
use super::kind::EntryKind;
use super::{Home, Scan, Scanner};
use crate::load::dwarf::store::{Node, Place};
use crate::model::TypeId;
use crate::problem::Cause;

impl<'a> Scanner<'a> {
    pub fn visit(
        &mut self,
        scan: &Scan<'a>,
        kind: UnitType<usize>,
        is_partial: bool,
    ) -> Result<(), Cause> {
        if scan.wanted.is_none() || scan.home == Home::Shared {
            self.roots()?;
        }
        match kind {
            UnitType::Type { type_signature, type_offset }
            | UnitType::SplitType { type_signature, type_offset } => {
                let id = self.referent(self.entries.local(type_offset.0), View::Whole)?;
                self.found.exports.push((Place::Signature(type_signature.0), id));
                Ok(())
            }
            _ if is_partial || scan.wanted.is_some() => {
                self.export(scan.wanted.unwrap_or_default())
            }
            _ => Ok(()),
        }
    }

    /// Takes in every record, every typedef that may name one, and every static variable.
    ///
    /// All are fingerprinted before any is built. A type without a name goes by what reaches it first, which must not
    /// depend on what other threads have built already.
    fn roots(&mut self) -> Result<(), Cause> {
        let entries = self.entries;
        self.found.has_types = entries
            .all()
            .any(|at| matches!(entries.kind(at), EntryKind::Scalar | EntryKind::Record));
        let most = entries.index.roots().len();
        let (mut types, mut nameless, mut variables) =
            (Vec::with_capacity(most), Vec::with_capacity(most), Vec::with_capacity(most));
        for at in entries.index.roots() {
            match entries.kind(at) {
                EntryKind::Record if !entries.plan(at).named => nameless.push(at),
                EntryKind::Typedef if !self.may_name_record(at)? => {}
                EntryKind::Record | EntryKind::Typedef => {
                    types.push((at, self.key(at, View::Whole, 0)?))
                }
                EntryKind::Variable => {
                    if let Some(address) = self.address(at) {
                        variables.push((at, address, self.variable_type(at)?));
                    }
                }
                _ => self.found.imports.extend(entries.follow(at, dw::DW_AT_import).foreign()),
            }
        }
        // By now each has its owner, if this unit has it. In a type unit or dwz's, the owner may be anywhere.
        let unit =
            (!self.found.knows_producer).then(|| mix(self.rank.position, self.rank.inner.into()));
        for at in nameless {
            types.push((
                at,
                self.key(at, View::Whole, unit.map_or(0, |unit| mix(unit, at.into())))?,
            ));
        }
        // In a loop of their own, the lookups wait for memory side by side.
        let known: Vec<Option<TypeId>> =
            types.iter().map(|(_, key)| self.seen.get(key).copied()).collect();
        let new = known.iter().filter(|known| known.is_none()).count();
        self.nodes.reserve(3 * new);
        self.seen.reserve(new);
        self.store.reserve(new);
        self.found.records.reserve_exact(
            types.iter().filter(|&&(at, _)| entries.kind(at) == EntryKind::Record).count(),
        );
        for ((at, _), known) in types.into_iter().zip(known) {
            let id = known.map_or_else(|| self.type_at(at, View::Whole), Ok)?;
            if entries.kind(at) == EntryKind::Record {
                self.found.records.push(id);
            }
        }
        self.found.variables.reserve_exact(variables.len());
        for (at, address, ty) in variables {
            let declaration = self.declaration(at, ty)?;
            self.found.variables.push((address, declaration));
        }
        Ok(())
    }

    /// The typedefs inside classes and functions are many, and matter only where they name a record without a tag.
    fn may_name_record(&self, at: At) -> Result<bool, Cause> {
        let entries = &self.entries;
        let parent = entries.entry(at).parent;
        let is_global = parent == 0 || entries.kind(parent) == EntryKind::Namespace;
        Ok(match self.digest(at)?.ty {
            Reference::Local(target) if is_global => !matches!(
                entries.kind(target),
                EntryKind::Scalar | EntryKind::Enum | EntryKind::Function
            ),
            Reference::Local(target) => {
                entries.kind(target) == EntryKind::Record && !entries.plan(target).named
            }
            other => is_global && other != Reference::Absent,
        })
    }

    /// Makes every type, and the other entries at `wanted`, known to the units that refer to them.
    fn export(&mut self, wanted: &[u64]) -> Result<(), Cause> {
        let entries = self.entries;
        for at in entries.all() {
            let offset = entries.start + u64::from(entries.entry(at).offset);
            let id = match entries.tag(at) {
                _ if at == 0 => TypeId::UNKNOWN,
                _ if entries.kind(at).is_type() => self.type_at(at, View::Whole)?,
                dw::DW_TAG_variable | dw::DW_TAG_member
                    if wanted.binary_search(&offset).is_ok() =>
                {
                    let key = mix(self.place_key(entries.place(offset)), 0);
                    let ty = self.variable_type(at)?;
                    self.intern(key, at, |this| {
                        Ok(Node::Variable(Box::new(this.declaration(at, ty)?)))
                    })?
                }
                dw::DW_TAG_namespace | dw::DW_TAG_subprogram
                    if wanted.binary_search(&offset).is_ok() =>
                {
                    self.type_at(at, View::Name)?
                }
                _ => continue,
            };
            self.found.exports.push((entries.place(offset), id));
        }
        Ok(())
    }
}
