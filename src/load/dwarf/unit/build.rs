//! Building the types that no earlier unit had.

use gimli::{DwTag, constants as dw};

use super::Scanner;
use super::attributes::{EntryAttributes, integer, unsigned};
use super::entries::Reference;
use super::fingerprint::{View, mix};
use super::index::At;
use super::kind::EntryKind;
use crate::abi::Scalar;
use crate::load::dwarf::store::{Node, Place};
use crate::model::{
    Argument, Encoding, Enum, Extent, Function, Keyword, Language, Name, PointerKind, Qualifier,
    Type, TypeId,
};
use crate::problem::Cause;
use crate::text::clean;
use crate::units::{Align, Bits};

pub fn keyword(tag: DwTag) -> Option<Keyword> {
    match tag {
        dw::DW_TAG_structure_type => Some(Keyword::Struct),
        dw::DW_TAG_class_type => Some(Keyword::Class),
        dw::DW_TAG_union_type => Some(Keyword::Union),
        dw::DW_TAG_enumeration_type => Some(Keyword::Enum),
        _ => None,
    }
}

pub fn text(bytes: &[u8]) -> Box<str> {
    clean(bytes).into()
}

pub fn byte_size(attributes: &EntryAttributes<'_, '_>) -> Option<Bits> {
    attributes.number(dw::DW_AT_byte_size).map(Bits::from_bytes).filter(|&size| size <= Bits::LIMIT)
}

pub fn alignment(attributes: &EntryAttributes<'_, '_>) -> Option<Align> {
    attributes.number(dw::DW_AT_alignment).and_then(Align::new)
}

impl<'a> Scanner<'a> {
    /// The node with this fingerprint, which `build` makes unless this unit or an earlier one has.
    pub fn intern(
        &mut self,
        key: u64,
        at: At,
        build: impl FnOnce(&mut Self) -> Result<Node, Cause>,
    ) -> Result<TypeId, Cause> {
        if let Some(&id) = self.seen.get(&key) {
            return Ok(id);
        }
        let id = match self.store.find(key, self.rank) {
            Some(id) => id,
            None => {
                self.descend()?;
                let node = build(self)?;
                self.depth -= 1;
                let id = self.store.insert(key, self.rank, self.spare_ids);
                self.nodes.push((id, self.entries.entry(at).offset, node));
                id
            }
        };
        self.seen.insert(key, id);
        Ok(id)
    }

    pub fn foreign(&mut self, place: Place) -> Result<TypeId, Cause> {
        self.found.references.push(place);
        self.intern(self.place_key(place), 0, |this| Ok(Node::Foreign(this.rank.object, place)))
    }

    pub fn referent(&mut self, reference: Reference, view: View) -> Result<TypeId, Cause> {
        match reference {
            Reference::Local(at) => self.type_at(at, view),
            Reference::Foreign(place) => self.foreign(place),
            Reference::Absent => Ok(TypeId::VOID),
            Reference::Unread => Ok(TypeId::UNKNOWN),
        }
    }

    pub fn type_of(
        &mut self,
        attributes: &EntryAttributes<'a, '_>,
        view: View,
    ) -> Result<TypeId, Cause> {
        self.referent(self.entries.reference(attributes.get(dw::DW_AT_type)), view)
    }

    pub fn type_at(&mut self, at: At, view: View) -> Result<TypeId, Cause> {
        let (view, key) = (self.narrow(at, view), self.key(at, view, 0)?);
        if view == View::Whole && self.open_records.contains(&at) {
            return Ok(TypeId::UNKNOWN);
        }
        self.intern(key, at, |this| match this.resolve(at, view, &this.outline(at)?)? {
            (_, Some(place)) => {
                this.found.references.push(place);
                Ok(Node::Foreign(this.rank.object, place))
            }
            (View::Name, _) => Ok(Node::Type(Type::Named {
                keyword: keyword(this.entries.tag(at)),
                name: Box::new(this.name(at)?),
            })),
            _ if this.entries.kind(at) == EntryKind::Record => {
                this.record(at).map(|(record, body)| Node::Record(Box::new(record), Box::new(body)))
            }
            _ => this.build(at, view, key).map(Node::Type),
        })
    }

    pub fn name(&mut self, at: At) -> Result<Name, Cause> {
        let (named, _, scope) = self.naming(at, &self.outline(at)?)?;
        let own = self
            .entries
            .attributes(named)
            .get(dw::DW_AT_name)
            .map(|value| self.entries.strings.get(value))
            .transpose()?;
        let fallback: &[u8] = if self.entries.tag(at) == dw::DW_TAG_namespace {
            b"(anonymous namespace)"
        } else {
            b""
        };
        let mut arguments = self.lacks_arguments(at, named)?.then(Vec::new);
        if let Some(arguments) = &mut arguments {
            self.arguments(at, arguments)?;
        }
        Ok(Name {
            scope: (scope != 0).then(|| self.type_at(scope, View::Name)).transpose()?,
            text: text(own.unwrap_or(fallback)),
            arguments: arguments.map(Vec::into_boxed_slice),
        })
    }

    fn arguments(&mut self, at: At, arguments: &mut Vec<Argument>) -> Result<(), Cause> {
        let entries = self.entries;
        for child in entries
            .index
            .children(at)
            .filter(|&child| entries.kind(child) == EntryKind::TemplateArgument)
        {
            let attributes = entries.attributes(child);
            match (
                attributes.get(dw::DW_AT_GNU_template_name),
                attributes.get(dw::DW_AT_const_value).and_then(integer),
            ) {
                _ if entries.tag(child) == dw::DW_TAG_GNU_template_parameter_pack => {
                    self.arguments(child, arguments)?
                }
                (Some(name), _) => arguments.push(Argument::Text(text(entries.strings.get(name)?))),
                (_, Some(value)) => arguments
                    .push(Argument::Value(self.type_of(&attributes, View::Spelling)?, value)),
                _ => arguments.push(Argument::Type(self.type_of(&attributes, View::Spelling)?)),
            }
        }
        Ok(())
    }

    pub fn source(&mut self, attributes: &EntryAttributes<'a, '_>) -> Option<crate::model::Place> {
        let number = |name| attributes.number(name).and_then(|number| u32::try_from(number).ok());
        let line = number(dw::DW_AT_decl_line)?;
        Some(crate::model::Place {
            file: self.files.get(attributes.number(dw::DW_AT_decl_file)?, self.store)?,
            line,
            column: number(dw::DW_AT_decl_column).unwrap_or(0),
        })
    }

    fn build(&mut self, at: At, view: View, key: u64) -> Result<Type, Cause> {
        let (tag, attributes) = (self.entries.tag(at), self.entries.attributes(at));
        let name = self.entries.name(&attributes)?;
        let reference = self.entries.reference(attributes.get(dw::DW_AT_type));
        let target = self.referent(reference, self.view_of_target(at, view, reference))?;
        let qualified = |qualifier| Type::Qualified { qualifier, target };
        let pointer_size = byte_size(&attributes)
            .filter(|_| tag != dw::DW_TAG_ptr_to_member_type)
            .unwrap_or(self.pointer_size);
        let ty = match tag {
            dw::DW_TAG_base_type => return Ok(self.scalar(&attributes, text(name))),
            dw::DW_TAG_unspecified_type if name.ends_with(b"(nullptr)") => {
                return Ok(Type::Scalar {
                    name: text(name),
                    size: pointer_size,
                    encoding: Encoding::Unsigned,
                    class: Scalar::Pointer,
                    big_endian: self.is_big_endian(&attributes),
                });
            }
            dw::DW_TAG_unspecified_type if name == b"void" => return Ok(Type::Void),
            dw::DW_TAG_enumeration_type => return self.enumeration(at, &attributes, target),
            _ if self.entries.kind(at) == EntryKind::Typedef => {
                return Ok(Type::Typedef {
                    name: Box::new(self.name(at)?),
                    target,
                    align: alignment(&attributes),
                    place: None,
                });
            }
            dw::DW_TAG_const_type | dw::DW_TAG_immutable_type => qualified(Qualifier::Const),
            dw::DW_TAG_volatile_type => qualified(Qualifier::Volatile),
            dw::DW_TAG_restrict_type => qualified(Qualifier::Restrict),
            dw::DW_TAG_atomic_type => qualified(Qualifier::Atomic),
            dw::DW_TAG_packed_type => Type::Typedef {
                name: Box::new(Name { text: "__packed".into(), ..Name::default() }),
                target,
                align: Some(Align::BYTE),
                place: None,
            },
            dw::DW_TAG_array_type => self.array(at, &attributes, target, key)?,
            // A Go function value is a pointer.
            dw::DW_TAG_subroutine_type if self.language == Some(Language::Go) => {
                Type::Pointer { kind: PointerKind::Plain, target: TypeId::VOID, size: pointer_size }
            }
            dw::DW_TAG_subroutine_type => self.function(at, &attributes, target)?,
            _ if matches!(self.entries.kind(at), EntryKind::Pointer | EntryKind::MemberPointer) => {
                let kind = match tag {
                    dw::DW_TAG_reference_type => PointerKind::Reference,
                    dw::DW_TAG_rvalue_reference_type => PointerKind::RvalueReference,
                    dw::DW_TAG_ptr_to_member_type => PointerKind::Member(self.referent(
                        self.entries.reference(attributes.get(dw::DW_AT_containing_type)),
                        View::Name,
                    )?),
                    _ => PointerKind::Plain,
                };
                Type::Pointer { kind, target, size: pointer_size }
            }
            _ => return Ok(Type::Unknown),
        };
        // Rust and Go spell out the names of pointers and arrays.
        if name.is_empty() || matches!(self.language, Some(Language::C | Language::Cpp)) {
            return Ok(ty);
        }
        let target = self.intern(mix(key, 0), at, |_| Ok(Node::Type(ty)))?;
        Ok(Type::Typedef {
            name: Box::new(Name { text: text(name), ..Name::default() }),
            target,
            align: None,
            place: None,
        })
    }

    fn scalar(&self, attributes: &EntryAttributes<'a, '_>, name: Box<str>) -> Type {
        let Some(size) = byte_size(attributes) else { return Type::Unknown };
        let encoding = match gimli::DwAte(attributes.number(dw::DW_AT_encoding).unwrap_or(0) as u8)
        {
            dw::DW_ATE_signed | dw::DW_ATE_signed_char | dw::DW_ATE_signed_fixed => {
                Encoding::Signed
            }
            dw::DW_ATE_boolean => Encoding::Bool,
            dw::DW_ATE_float | dw::DW_ATE_decimal_float => Encoding::Float,
            // GNU C's complex integers.
            dw::DW_ATE_complex_float | dw::DW_ATE_lo_user => Encoding::Complex,
            _ => Encoding::Unsigned,
        };
        let has = |word: &str| name.split(' ').filter(|part| *part == word).count();
        let class = match &*name {
            "usize" | "isize" | "uintptr" => Scalar::Pointer,
            "int" | "uint" if self.language == Some(Language::Go) => Scalar::Pointer,
            "wchar_t" => Scalar::WideChar,
            // clang gives every complex type this one name.
            "complex" if size.bytes() > 16 => Scalar::LongDouble,
            "complex" if size.bytes() == 16 => Scalar::Double,
            _ if name.contains("_BitInt") => Scalar::BitInt,
            _ if name.contains("128") && encoding != Encoding::Complex
                || name.contains("_Decimal") =>
            {
                Scalar::Extended
            }
            _ if has("double") > 0 => {
                if has("long") > 0 {
                    Scalar::LongDouble
                } else {
                    Scalar::Double
                }
            }
            _ if has("long") == 1 => Scalar::Long,
            _ if has("short") == 1 => Scalar::Short,
            _ if has("long") == 0 && (has("int") == 1 || &*name == "unsigned") => Scalar::Int,
            _ => Scalar::Fixed,
        };
        Type::Scalar { name, size, encoding, class, big_endian: self.is_big_endian(attributes) }
    }

    fn is_big_endian(&self, attributes: &EntryAttributes<'a, '_>) -> bool {
        match attributes.number(dw::DW_AT_endianity) {
            Some(1) => true,
            Some(2) => false,
            _ => {
                gimli::Endianity::is_big_endian(gimli::Reader::endian(&self.entries.decoder.bytes))
            }
        }
    }

    fn enumeration(
        &mut self,
        at: At,
        attributes: &EntryAttributes<'a, '_>,
        target: TypeId,
    ) -> Result<Type, Cause> {
        let mut values = Vec::new();
        let (entries, mut offset) = (self.entries, self.entries.entry(at).offset as usize);
        let mut next = || entries.decoder.entry(&mut offset);
        let has_values = next()?.is_some_and(|enumeration| enumeration.plan.has_children);
        let is_value = |value: &EntryAttributes<'_, '_>| value.plan.tag == dw::DW_TAG_enumerator;
        while let Some(value) = has_values.then(&mut next).transpose()?.flatten().filter(is_value) {
            values.push((
                text(entries.name(&value)?),
                value.get(dw::DW_AT_const_value).and_then(integer).unwrap_or(0),
            ));
        }
        Ok(Type::Enum(Box::new(Enum {
            name: self.name(at)?,
            size: byte_size(attributes),
            underlying: (target != TypeId::VOID).then_some(target),
            scoped: attributes.has(dw::DW_AT_enum_class),
            values,
            place: self.source(attributes),
        })))
    }

    fn function(
        &mut self,
        at: At,
        attributes: &EntryAttributes<'a, '_>,
        result: TypeId,
    ) -> Result<Type, Cause> {
        let prototyped = attributes.has(dw::DW_AT_prototyped);
        let mut function = Function { result, parameters: Vec::new(), variadic: false, prototyped };
        let entries = self.entries;
        for child in entries.index.children(at) {
            let attributes = entries.attributes(child);
            match entries.tag(child) {
                dw::DW_TAG_unspecified_parameters => function.variadic = true,
                dw::DW_TAG_formal_parameter if !attributes.has(dw::DW_AT_artificial) => {
                    function.parameters.push(self.type_of(&attributes, View::Spelling)?);
                }
                _ => {}
            }
        }
        Ok(Type::Function(Box::new(function)))
    }

    fn array(
        &mut self,
        at: At,
        attributes: &EntryAttributes<'a, '_>,
        mut element: TypeId,
        key: u64,
    ) -> Result<Type, Cause> {
        let entries = self.entries;
        let ranges = entries
            .index
            .children(at)
            .filter(|&child| entries.tag(child) == dw::DW_TAG_subrange_type);
        let extents: Vec<_> = ranges.map(|range| self.extent(range)).collect();
        for (dimension, &extent) in extents.iter().enumerate().skip(1).rev() {
            element = self.intern(mix(key, dimension as u64), at, |_| {
                Ok(Node::Type(Type::Array { element, extent, vector: None }))
            })?;
        }
        let extent = extents.first().copied().unwrap_or(Extent::Flexible);
        let mut vector = None;
        if attributes.has(dw::DW_AT_GNU_vector) {
            let lane = entries.scalar_size(attributes).unwrap_or(0);
            vector = byte_size(attributes)
                .or(Some(Bits::from_bytes(lane).times(extent.count().unwrap_or(0))));
        }
        Ok(Type::Array { element, extent, vector })
    }

    fn extent(&self, range: At) -> Extent {
        let attributes = self.entries.attributes(range);
        let lower = attributes.get(dw::DW_AT_lower_bound).and_then(integer).unwrap_or(0);
        let count = match (attributes.get(dw::DW_AT_count), attributes.get(dw::DW_AT_upper_bound)) {
            (None, None) => return Extent::Flexible,
            (Some(count), _) if count.sdata_value() == Some(-1) && unsigned(count).is_none() => {
                return Extent::Flexible;
            }
            (Some(count), _) => unsigned(count).map(i128::from),
            (None, Some(upper)) if upper.exprloc_value().is_some() => None,
            (None, Some(upper)) => {
                // g++ writes the bound of `[0]` as all ones in the width of the index type.
                let width = self.entries.scalar_size(&attributes);
                let all_ones =
                    (1i128 << (8 * width.unwrap_or(self.pointer_size.bytes()).min(8))) - 1;
                integer(upper).map(|upper| {
                    if upper == all_ones {
                        0
                    } else {
                        upper.saturating_sub(lower).saturating_add(1).max(0)
                    }
                })
            }
        };
        count.and_then(|count| u64::try_from(count).ok()).map_or(Extent::Variable, Extent::Fixed)
    }
}
