//! Building a type from an entry (DWARF 5, chapter 5).

use gimli::{DwTag, constants as dw};

use super::{Builder, Node};
use crate::load::dwarf::decode::Failure;
use crate::load::dwarf::decode::{
    At, Entry, EntryAttributes, EntryKind, Reference, Remote, integer, mix, unsigned,
};
use crate::load::dwarf::identity::{Gives, View};
use crate::load::graph::TypedefScope;
use crate::model::{
    Extent, Function, Keyword, Language, Name, PointerKind, Qualifier, Type, TypeId,
};
use crate::text::clean;
use crate::units::{Align, Bits};

pub(crate) fn keyword(tag: DwTag) -> Option<Keyword> {
    match tag {
        dw::DW_TAG_structure_type => Some(Keyword::Struct),
        dw::DW_TAG_class_type => Some(Keyword::Class),
        dw::DW_TAG_union_type => Some(Keyword::Union),
        dw::DW_TAG_enumeration_type => Some(Keyword::Enum),
        _ => None,
    }
}

pub(crate) fn text(bytes: &[u8]) -> Box<str> {
    clean(bytes).into()
}

pub(crate) fn byte_size(parts: &EntryAttributes<'_, '_>) -> Option<Bits> {
    parts.number(dw::DW_AT_byte_size).map(Bits::from_bytes).filter(|&size| size <= Bits::LIMIT)
}

pub(crate) fn alignment(parts: &EntryAttributes<'_, '_>) -> Option<Align> {
    parts.number(dw::DW_AT_alignment).and_then(Align::new)
}

/// A typedef that no source declares, for a name or an alignment that has no other place to go.
fn made_up_typedef(name: Box<str>, target: TypeId, align: Option<Align>) -> Type {
    let name = Box::new(Name { text: name, ..Name::default() });
    Type::Typedef { name, target, align, place: None }
}

impl<'a> Builder<'a> {
    /// The key under which an entry's node is stored, which is usually its fingerprint.
    #[inline]
    pub(super) fn key(&mut self, at: At, view: View, owner: u64) -> Result<u64, Failure> {
        let fingerprint = self.fingerprints.key(at, view, owner)?;
        let own = |unit| mix(mix(unit, at.into()), view.narrowed(self.entries, at) as u64);
        Ok(self.unique.map_or(fingerprint, own))
    }

    /// The placeholder for an entry of another unit.
    pub(super) fn remote(&mut self, remote: Remote) -> Result<TypeId, Failure> {
        let key = self.fingerprints.remote_key(remote);
        self.intern(key, |_| Ok(Node::Remote(remote)))
    }

    pub(super) fn referent(&mut self, to: Reference, view: View) -> Result<TypeId, Failure> {
        match to {
            Reference::Local(at) => self.type_at(at, view),
            Reference::Remote(remote) => self.remote(remote),
            Reference::Absent => Ok(TypeId::VOID),
            Reference::Unread => Ok(TypeId::UNKNOWN),
        }
    }

    /// The type that an entry's `DW_AT_type` names.
    pub(super) fn type_of(
        &mut self,
        parts: &EntryAttributes<'a, '_>,
        view: View,
    ) -> Result<TypeId, Failure> {
        self.referent(self.entries.type_of(parts), view)
    }

    pub(super) fn type_at(&mut self, at: At, view: View) -> Result<TypeId, Failure> {
        let (view, key) = (view.narrowed(self.entries, at), self.key(at, view, 0)?);
        if view == View::Whole && self.open_records.contains(&at) {
            return Ok(TypeId::UNKNOWN);
        }
        self.intern(key, |this| this.node(at, view, key))
    }

    fn node(&mut self, at: At, view: View, key: u64) -> Result<Node, Failure> {
        let (entries, digests) = (self.entries, self.fingerprints.digests);
        let (outline, keyword) = (digests.outline(at)?, keyword(entries.tag(at)));
        let mut named = || self.name(at).map(|name| Type::Named { keyword, name: Box::new(name) });
        Ok(match (digests.gives(at, view, &outline)?, entries.kind(at)) {
            (Gives::Remote(remote), _) => Node::Remote(remote),
            (Gives::Name, _) => Node::Type(named()?),
            (Gives::Declaration, _) => Node::Declared(named()?),
            (_, EntryKind::Record) => Node::Record(Box::new(self.record(at)?)),
            (_, EntryKind::Enum) if outline.declaration => Node::Declared(self.enumeration(at)?),
            (_, EntryKind::Enum) => Node::Type(self.enumeration(at)?),
            (_, EntryKind::Scalar) => Node::Type(self.scalar(at)?),
            (_, EntryKind::Typedef) => {
                let parts = entries.parts(at);
                let typedef = Type::Typedef {
                    name: Box::new(self.name(at)?),
                    target: self.type_of(&parts, View::Whole)?,
                    align: alignment(&parts),
                    place: self.place(entries.entry(at))?,
                };
                Node::Typedef(typedef, self.typedef_scope(at))
            }
            _ => Node::Type(self.derived(at, view, key)?),
        })
    }

    /// The kind of scope that an entry lies in.
    pub(super) fn typedef_scope(&self, at: At) -> TypedefScope {
        match self.entries.kind(self.entries.entry(at).parent) {
            EntryKind::Other | EntryKind::Namespace => TypedefScope::Global,
            EntryKind::Record => TypedefScope::Class,
            _ => TypedefScope::Function,
        }
    }

    /// A pointer, an array, a function or a qualified type.
    fn derived(&mut self, at: At, view: View, key: u64) -> Result<Type, Failure> {
        let (entries, parts) = (self.entries, self.entries.parts(at));
        let reference = entries.type_of(&parts);
        let target =
            self.referent(reference, view.of_target(entries, entries.kind(at), reference))?;
        let qualified = |qualifier| Type::Qualified { qualifier, target };
        let size = byte_size(&parts).unwrap_or(self.pointer_size);
        let pointer = |kind| Type::Pointer { kind, target, size };
        let ty = match entries.tag(at) {
            dw::DW_TAG_const_type | dw::DW_TAG_immutable_type => qualified(Qualifier::Const),
            dw::DW_TAG_volatile_type => qualified(Qualifier::Volatile),
            dw::DW_TAG_restrict_type => qualified(Qualifier::Restrict),
            dw::DW_TAG_atomic_type => qualified(Qualifier::Atomic),
            dw::DW_TAG_packed_type => made_up_typedef("__packed".into(), target, Some(Align::BYTE)),
            dw::DW_TAG_array_type => self.array(at, target, key)?,
            // A Go function value is a pointer.
            dw::DW_TAG_subroutine_type if self.language == Some(Language::Go) => {
                Type::Pointer { kind: PointerKind::Plain, target: TypeId::VOID, size }
            }
            dw::DW_TAG_subroutine_type => self.function(at, target)?,
            dw::DW_TAG_pointer_type => pointer(PointerKind::Plain),
            dw::DW_TAG_reference_type => pointer(PointerKind::Reference),
            dw::DW_TAG_rvalue_reference_type => pointer(PointerKind::RvalueReference),
            dw::DW_TAG_ptr_to_member_type => {
                let class = entries.reference(parts.get(dw::DW_AT_containing_type));
                let kind = PointerKind::Member(self.referent(class, View::Name)?);
                Type::Pointer { kind, target, size: self.pointer_size }
            }
            _ => return Ok(Type::Unknown),
        };
        // Rust and Go give their own spelling of a pointer or an array as its name.
        let name = entries.name(&parts)?;
        if name.is_empty() || matches!(self.language, Some(Language::C | Language::Cpp)) {
            return Ok(ty);
        }
        let target = self.intern(mix(key, 0), |_| Ok(Node::Type(ty)))?;
        Ok(made_up_typedef(text(name), target, None))
    }

    fn function(&mut self, at: At, result: TypeId) -> Result<Type, Failure> {
        let entries = self.entries;
        let prototyped = entries.parts(at).has(dw::DW_AT_prototyped);
        let mut function = Function { result, parameters: Vec::new(), variadic: false, prototyped };
        entries.each_child(at, |child| {
            let parts = entries.decoder.parts(&child);
            match parts.plan.tag {
                dw::DW_TAG_unspecified_parameters => function.variadic = true,
                dw::DW_TAG_formal_parameter if !parts.has(dw::DW_AT_artificial) => {
                    function.parameters.push(self.type_of(&parts, View::Spelling)?);
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(Type::Function(Box::new(function)))
    }

    /// One entry has all the dimensions of an array, and the model has a type for each.
    fn array(&mut self, at: At, mut element: TypeId, key: u64) -> Result<Type, Failure> {
        let (entries, parts) = (self.entries, self.entries.parts(at));
        let mut extents = Vec::new();
        entries.each_child(at, |child| {
            extents.extend((child.kind == EntryKind::Subrange).then(|| self.extent(&child)));
            Ok(())
        })?;
        for (dimension, &extent) in extents.iter().enumerate().skip(1).rev() {
            let row = Node::Type(Type::Array { element, extent, vector: None });
            element = self.intern(mix(key, dimension as u64), |_| Ok(row))?;
        }
        let extent = extents.first().copied().unwrap_or(Extent::Flexible);
        let lanes = || {
            let lane = Bits::from_bytes(entries.scalar_size(&parts).unwrap_or(0));
            lane.times(extent.count().unwrap_or(0))
        };
        // A vector of three has a size of its own, which is that of four.
        let vector = parts.has(dw::DW_AT_GNU_vector).then(|| byte_size(&parts).unwrap_or(lanes()));
        Ok(Type::Array { element, extent, vector })
    }

    /// The length that a subrange gives (DWARF 5, section 5.13).
    fn extent(&self, range: &Entry) -> Extent {
        let parts = self.entries.decoder.parts(range);
        let lower = parts.get(dw::DW_AT_lower_bound).and_then(integer).unwrap_or(0);
        let count = match (parts.get(dw::DW_AT_count), parts.get(dw::DW_AT_upper_bound)) {
            (None, None) => return Extent::Flexible,
            (Some(count), _) if count.sdata_value() == Some(-1) && unsigned(count).is_none() => {
                return Extent::Flexible;
            }
            (Some(count), _) => unsigned(count).map(i128::from),
            (None, Some(upper)) if upper.exprloc_value().is_some() => None,
            (None, Some(upper)) => {
                // g++ writes the bound of `[0]` as all ones in the width of the index type.
                let width = self.entries.scalar_size(&parts).unwrap_or(self.pointer_size.bytes());
                let all_ones = (1i128 << (8 * width.min(8))) - 1;
                let count = |upper: i128| upper.saturating_sub(lower).saturating_add(1).max(0);
                integer(upper).map(|upper| if upper == all_ones { 0 } else { count(upper) })
            }
        };
        count.and_then(|count| u64::try_from(count).ok()).map_or(Extent::Variable, Extent::Fixed)
    }
}
