//! Choosing the entries of a unit to build: its *roots*, and those that other units refer to.
//!
//! The roots are the records, the typedefs that may name one, and the static variables. All else is
//! built only if a root leads to it, which leaves out the types of locals and of parameters.

use foldhash::HashMap;
use gimli::{UnitType, constants as dw};

use super::pod::{NonPods, PodEvidence};
use super::{Builder, Node, Scan};
use crate::abi::Compiler;
use crate::load::dwarf::decode::Failure;
use crate::load::dwarf::decode::{At, EntryKind, Home, Reference, Remote, Root, mix};
use crate::load::dwarf::identity::View;
use crate::load::graph::TypedefScope;
use crate::load::object::Address;
use crate::model::{Language, TypeId};

/// The roots of a unit, fingerprinted.
#[derive(Default)]
struct Roots {
    /// Each record and typedef, with its key. The records without a tag come last.
    types: Vec<(At, u64)>,
    /// Each variable, with its address and its type.
    variables: Vec<(At, Address, Reference)>,
}

impl<'a> Builder<'a> {
    pub(super) fn visit(
        &mut self,
        scan: &Scan<'a>,
        root: &Root<'_>,
        kind: UnitType<usize>,
        non_pods: &'a mut NonPods,
    ) -> Result<(), Failure> {
        // A unit of the main file had its roots built in the first round. One of the supplement is
        // only read once it is wanted.
        if scan.wanted.is_none() || scan.home == Home::Shared {
            let roots = self.fingerprint_roots(scan, root)?;

            let may_be_cpp = root.language.is_none_or(|language| language == Language::Cpp);
            let evidence = may_be_cpp.then(|| {
                PodEvidence::new(self.entries, self.compiler == Compiler::Clang, non_pods)
            });
            self.build_roots(roots, evidence)?;
        }
        match kind {
            UnitType::Type { type_signature, type_offset }
            | UnitType::SplitType { type_signature, type_offset } => {
                let id = self.referent(self.entries.local(type_offset.0), View::Whole)?;
                self.found.exports.push((Remote::Signature(type_signature.0), id));
                Ok(())
            }
            _ if root.tag == dw::DW_TAG_partial_unit || scan.wanted.is_some() => {
                self.export(scan.wanted.unwrap_or_default())
            }
            _ => Ok(()),
        }
    }

    /// Fingerprints every root before any is built. A record without a tag is fingerprinted with
    /// the owner that reaches it first, and which that is must not depend on what other threads
    /// have built already.
    fn fingerprint_roots(&mut self, scan: &Scan<'_>, root: &Root<'_>) -> Result<Roots, Failure> {
        let entries = self.entries;
        let is_type = |at| matches!(entries.kind(at), EntryKind::Scalar | EntryKind::Record);
        self.found.has_types = entries.all().any(is_type);
        let address_table = scan.skeleton.map_or(root, |skeleton| &skeleton.root);
        let (mut roots, mut nameless) = (Roots::default(), Vec::new());
        roots.types.reserve_exact(self.index.roots().len());
        for at in self.index.roots() {
            match entries.kind(at) {
                EntryKind::Record if !entries.plan(at).named => nameless.push(at),
                EntryKind::Typedef if !self.may_name_record(at)? => {}
                EntryKind::Record | EntryKind::Typedef => {
                    roots.types.push((at, self.key(at, View::Whole, 0)?));
                }
                EntryKind::Variable => {
                    if let Some(address) = self.address(at, address_table) {
                        roots.variables.push((at, address, self.variable_type(at)?));
                    }
                }
                _ => {
                    let import = entries.attributes(at).get(dw::DW_AT_import);
                    self.found.imports.extend(entries.reference(import).remote());
                }
            }
        }
        // A record that nothing has reached by now has no owner in this unit. In a type unit or one
        // of dwz's, its owner is in another unit, so it must not be taken for a repeat.
        let unit =
            root.producer.is_empty().then(|| mix(scan.rank.position, scan.rank.inner.into()));
        for at in nameless {
            let owner = unit.map_or(0, |unit| mix(unit, at.into()));
            roots.types.push((at, self.key(at, View::Whole, owner)?));
        }
        Ok(roots)
    }

    fn build_roots(
        &mut self,
        roots: Roots,
        mut pod: Option<PodEvidence<'_>>,
    ) -> Result<(), Failure> {
        let entries = self.entries;
        // In a loop of their own, the lookups wait for memory side by side.
        let known: Vec<_> = roots.types.iter().map(|&(_, key)| self.seen.get(key)).collect();
        let new = known.iter().filter(|known| known.is_none()).count();
        self.found.built.nodes.reserve(3 * new);
        self.seen.reserve(self.store, new);
        let is_record = |at| entries.kind(at) == EntryKind::Record;
        self.found
            .records
            .reserve_exact(roots.types.iter().filter(|root| is_record(root.0)).count());
        for (&(at, _), known) in roots.types.iter().zip(known) {
            let id = known.map_or_else(|| self.type_at(at, View::Whole), Ok)?;
            if is_record(at) {
                self.found.records.push(id);
                if pod.as_mut().map_or(Ok(false), |pod| pod.is_news(at, id))? {
                    self.found.non_pods.push(id);
                }
            }
        }

        if entries.may_be_clang_cpp {
            self.recover_typedefs(self.without_owner(&roots.types))?;
        }
        let variable = |(at, address, ty)| Ok((address, self.variable(at, ty)?));
        self.found.variables =
            roots.variables.into_iter().map(variable).collect::<Result<_, Failure>>()?;
        Ok(())
    }

    /// The structs and unions that have no tag, and no typedef or member beside them that declares
    /// them. clang makes a lambda a class, so those are left out.
    fn without_owner(&self, roots: &[(At, u64)]) -> HashMap<At, u64> {
        let entries = self.entries;
        let parent = |at| entries.entry(at).parent;
        let declares = |at, record| entries.type_of(&entries.parts(at)) == Reference::Local(record);
        let is_member = |record| {
            let is_its_member = |at| entries.kind(at) == EntryKind::Member && declares(at, record);
            entries.kind(parent(record)) == EntryKind::Record
                && entries.index.children(parent(record)).any(is_its_member)
        };
        let is_candidate = |&(at, _): &(At, u64)| {
            matches!(entries.tag(at), dw::DW_TAG_structure_type | dw::DW_TAG_union_type)
                && !entries.plan(at).named
                && !is_member(at)
        };
        let mut found: HashMap<At, u64> = roots.iter().copied().filter(is_candidate).collect();
        for &(at, _) in roots.iter().filter(|&&(at, _)| entries.kind(at) == EntryKind::Typedef) {
            let target = entries.type_of(&entries.parts(at)).local();
            if let Some(record) = target.filter(|&record| parent(record) == parent(at)) {
                found.remove(&record);
            }
        }
        found
    }

    /// Whether a typedef may be a name of a record. Those inside classes and functions are many,
    /// and matter only if they name a record without a tag.
    fn may_name_record(&self, at: At) -> Result<bool, Failure> {
        let (entries, is_global) = (self.entries, self.typedef_scope(at) == TypedefScope::Global);
        let digests = &self.fingerprints.digests;
        Ok(match digests.target(&digests.of(at)?) {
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
    fn export(&mut self, wanted: &[u64]) -> Result<(), Failure> {
        let entries = self.entries;
        for at in entries.all() {
            let offset = entries.start + u64::from(entries.entry(at).offset);
            let (remote, is_wanted) =
                (entries.remote(offset), || wanted.binary_search(&offset).is_ok());
            let id = match entries.tag(at) {
                _ if at == 0 => TypeId::UNKNOWN,
                _ if entries.kind(at).is_type() => self.type_at(at, View::Whole)?,
                dw::DW_TAG_variable | dw::DW_TAG_member if is_wanted() => {
                    let key = mix(self.fingerprints.export_key(remote), 0);
                    let ty = self.variable_type(at)?;
                    self.intern(key, |this| Ok(Node::Variable(Box::new(this.variable(at, ty)?))))?
                }
                dw::DW_TAG_namespace | dw::DW_TAG_subprogram if is_wanted() => {
                    self.type_at(at, View::Name)?
                }
                _ => continue,
            };
            self.found.exports.push((remote, id));
        }
        Ok(())
    }
}
