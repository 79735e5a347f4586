//! Building a record and its members.

use gimli::{AttributeValue, Endianity, Operation, Reader as _, constants as dw};

use super::Scanner;
use super::attributes::{EntryAttributes, Value, integer, unsigned};
use super::build::{alignment, byte_size, keyword, text};
use super::entries::Reference;
use super::fingerprint::{View, mix};
use super::index::At;
use super::kind::EntryKind;
use crate::abi::{Compiler, Pod};
use crate::model::{Access, Body, Keyword, Language, Member, Naming, Record, Role, Variant};
use crate::problem::Cause;
use crate::units::Bits;

impl<'a> Scanner<'a> {
    pub fn record(&mut self, at: At) -> Result<(Record, Body), Cause> {
        let attributes = self.entries.attributes(at);
        let digest = self.outline(at)?;
        let (_, name, scope) = self.naming(at, &digest)?;
        let is_tagged = name != 0 || matches!(digest.origin, Reference::Foreign(_));
        let by_reference = attributes.number(dw::DW_AT_calling_convention)
            == Some(dw::DW_CC_pass_by_reference.0.into());
        let record = Record {
            naming: if is_tagged {
                Naming::Tag(self.type_at(at, View::Name)?)
            } else {
                Naming::Nameless
            },
            scope: (!is_tagged && scope != 0)
                .then(|| self.type_at(scope, View::Name))
                .transpose()?,
            place: self.source(&attributes),
            unit: self.found.id,
            ..Record::default()
        };
        let declaration = record;
        let mut record = Body {
            keyword: keyword(self.entries.tag(at)).unwrap_or_default(),
            size: byte_size(&attributes),
            align: alignment(&attributes),
            pod: if by_reference { Pod::No } else { Pod::Likely },
            ..Body::default()
        };
        // Generated tables give each of thousands of variables a nameless type, and few of those differ.
        let likeness =
            (!is_tagged && self.language == Some(Language::C)).then(|| self.likeness(at)).flatten();
        if let Some(members) = likeness.and_then(|likeness| self.member_lists.get(&likeness)) {
            return Ok((declaration, Body { members: members.clone(), ..record }));
        }
        let first = self.open_members.len();
        self.open_records.push(at);
        self.members(at, &mut record, None)?;
        self.open_records.pop();
        record.members = self.open_members.drain(first..).collect();
        self.member_lists.extend(likeness.map(|likeness| (likeness, record.members.clone())));
        let undecided =
            record.pod == Pod::Likely && record.members.iter().all(|m| m.role == Role::Field);
        if undecided
            && self.language.is_none_or(|language| language == Language::Cpp)
            && self.has_special_function(at, &attributes)?
        {
            record.pod = Pod::No;
        }
        Ok((declaration, record))
    }

    /// A key that records of this unit share if their members have the same names and places, and the very same types.
    fn likeness(&self, at: At) -> Option<u64> {
        self.entries.index.children(at).try_fold(self.entries.tag(at).0.into(), |key, child| {
            let digest = self
                .usual_digest(child)
                .filter(|_| self.entries.kind(child) == EntryKind::Member)?;
            Some(digest.joined(key, mix(digest.ty.local()?.into(), digest.declaration.into())))
        })
    }

    fn members(&mut self, at: At, record: &mut Body, variant: Option<u32>) -> Result<(), Cause> {
        let entries = self.entries;
        for child in entries.index.children(at) {
            match entries.tag(child) {
                dw::DW_TAG_member | dw::DW_TAG_inheritance => {
                    let attributes = entries.attributes(child);
                    if attributes.has(dw::DW_AT_declaration) {
                        continue;
                    }
                    let usual = if record.keyword == Keyword::Class
                        && entries.decoder.encoding.version > 2
                    {
                        dw::DW_ACCESS_private
                    } else {
                        dw::DW_ACCESS_public
                    };
                    if attributes.number(dw::DW_AT_accessibility).unwrap_or(usual.0.into())
                        != u64::from(dw::DW_ACCESS_public.0)
                    {
                        record.pod = Pod::No;
                    }
                    let member = Member { variant, ..self.member(child, &attributes)? };
                    self.open_members.push(member);
                }
                dw::DW_TAG_variant_part => {
                    record.keyword = Keyword::Enum;
                    self.members(child, record, variant)?;
                }
                dw::DW_TAG_variant => {
                    let attributes = entries.attributes(child);
                    let discriminant = attributes
                        .get(dw::DW_AT_discr_value)
                        .and_then(integer)
                        .map(|value| value as u128);
                    record.variants = [
                        &*record.variants,
                        &[Variant { name: text(entries.name(&attributes)?), discriminant }],
                    ]
                    .concat()
                    .into();
                    self.members(child, record, Some(record.variants.len() as u32 - 1))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn member(&mut self, at: At, attributes: &EntryAttributes<'a, '_>) -> Result<Member, Cause> {
        let name = self.entries.name(attributes)?;
        let role = match self.entries.tag(at) {
            dw::DW_TAG_inheritance
                if attributes
                    .number(dw::DW_AT_virtuality)
                    .is_some_and(|virtuality| virtuality > 0) =>
            {
                Role::VirtualBase
            }
            dw::DW_TAG_inheritance => Role::Base,
            _ if name.starts_with(b"_vptr") && attributes.has(dw::DW_AT_artificial) => {
                Role::VtablePointer
            }
            _ if self.entries.tag(self.entries.entry(at).parent) == dw::DW_TAG_variant_part => {
                Role::Tag
            }
            _ => Role::Field,
        };
        let width =
            attributes.number(dw::DW_AT_bit_size).map(|width| Bits::new(width).min(Bits::LIMIT));
        let in_union = self.entries.tag(self.entries.entry(at).parent) == dw::DW_TAG_union_type;
        let offset = match role {
            Role::VirtualBase => None,
            // gcc counts this from a unit that may start before the union, and does not say where.
            _ if in_union
                && attributes.has(dw::DW_AT_bit_offset)
                && !attributes.has(dw::DW_AT_data_member_location) =>
            {
                Some(Bits::ZERO)
            }
            _ => self.offset(attributes, width),
        };
        Ok(Member {
            name: text(name),
            ty: self.type_of(attributes, View::Whole)?,
            role,
            access: match attributes.number(dw::DW_AT_accessibility) {
                Some(2) => Access::Protected,
                Some(3) => Access::Private,
                _ => Access::Public,
            },
            offset,
            width,
            align: alignment(attributes),
            variant: None,
            unsized_tail: false,
        })
    }

    /// A member's first bit in memory order, from either encoding.
    fn offset(&self, attributes: &EntryAttributes<'a, '_>, width: Option<Bits>) -> Option<Bits> {
        let bits = |offset: i128| {
            u64::try_from(offset).ok().map(Bits::new).filter(|&offset| offset <= Bits::LIMIT)
        };
        if let Some(offset) = attributes.get(dw::DW_AT_data_bit_offset) {
            return bits(unsigned(offset)?.into());
        }
        let location = attributes.get(dw::DW_AT_data_member_location);
        let start =
            8 * i128::from(location.map_or(Some(0), |value| self.constant_location(value))?);
        let (Some(width), Some(from_top)) = (width, attributes.get(dw::DW_AT_bit_offset)) else {
            return bits(start);
        };
        // This counts from the top of the storage unit, and is negative for a field that runs out of it.
        let from_top = match from_top {
            AttributeValue::Data8(number) | AttributeValue::Udata(number) => (number as i64).into(),
            other => integer(other)?.clamp(i64::MIN.into(), i64::MAX.into()),
        };
        if self.entries.decoder.bytes.endian().is_big_endian() {
            return bits(start + from_top);
        }
        let unit = attributes
            .number(dw::DW_AT_byte_size)
            .or_else(|| self.entries.scalar_size(attributes))?;
        bits(start + 8 * i128::from(unit) - from_top - i128::from(width.get()))
    }

    /// A location that is a constant, or an expression that adds constants to the object's address.
    fn constant_location(&self, value: Value<'a>) -> Option<u64> {
        let Some(expression) = value.exprloc_value() else { return unsigned(value) };
        let mut operations = expression.operations(self.entries.decoder.encoding);
        let (mut offset, mut pushed) = (0u64, None);
        while let Some(operation) = operations.next().ok()? {
            match operation {
                Operation::PlusConstant { value } if pushed.is_none() => {
                    offset = offset.checked_add(value)?
                }
                Operation::UnsignedConstant { value } if pushed.is_none() => pushed = Some(value),
                Operation::Plus => offset = offset.checked_add(pushed.take()?)?,
                _ => return None,
            }
        }
        pushed.is_none().then_some(offset)
    }

    /// Whether a class surely has a user-provided constructor or destructor.
    fn has_special_function(
        &mut self,
        at: At,
        class: &EntryAttributes<'a, '_>,
    ) -> Result<bool, Cause> {
        let entries = self.entries;
        let stem = |name: &'a [u8]| name.split(|&byte| byte == b'<').next().unwrap_or(name);
        let class = stem(entries.name(class)?);
        for child in
            entries.index.children(at).filter(|&child| entries.tag(child) == dw::DW_TAG_subprogram)
        {
            let Some(name) = entries.attributes(child).get(dw::DW_AT_name) else { continue };
            let name = stem(entries.strings.get(name)?);
            if name != class && !name.starts_with(b"~") {
                continue;
            }
            let attributes = entries.attributes(child);
            let generated =
                [dw::DW_AT_artificial, dw::DW_AT_deleted].iter().any(|&flag| attributes.has(flag))
                    || attributes.number(dw::DW_AT_defaulted)
                        == Some(dw::DW_DEFAULTED_in_class.0.into());
            // clang does not mark `= default`, but gives a trivial function no body.
            if !generated && (self.compiler != Compiler::Clang || self.is_defined(child)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_defined(&mut self, declaration: At) -> bool {
        let entries = self.entries;
        let defined = self.defined_functions.get_or_insert_with(|| {
            let functions = entries.all().filter(|&at| entries.kind(at) == EntryKind::Subprogram);
            functions.filter_map(|at| entries.follow(at, dw::DW_AT_specification).local()).collect()
        });
        defined.contains(&declaration)
    }
}
