//! Building a record and its members (DWARF 5, section 5.7).

use gimli::{AttributeValue, Endianity, Operation, Reader as _, constants as dw};

use super::Builder;
use super::types::{alignment, byte_size, keyword, text};
use crate::load::dwarf::decode::Failure;
use crate::load::dwarf::decode::{
    At, Entries, Entry, EntryAttributes, EntryKind, Reference, Value, integer, unsigned,
};
use crate::load::dwarf::identity::View;
use crate::model::{
    Access, Body, BodyId, Keyword, Language, Member, Naming, Record, Role, Variant,
};
use crate::units::Bits;

impl<'a> Builder<'a> {
    pub(super) fn record(&mut self, at: At) -> Result<Record, Failure> {
        let digests = self.fingerprints.digests;
        let outline = digests.outline(at)?;
        let named = digests.named(at, &outline)?;
        let mut record = Record { place: self.place(self.entries.entry(at))?, ..Record::default() };
        if named.name != 0 || matches!(outline.origin, Reference::Remote(_)) {
            record.naming = Naming::Tag(self.type_at(at, View::Name)?);
        } else {
            record.scope = self.scope(named.scope)?;
        }
        // Generated C gives each of thousands of variables a type without a tag, and few of those
        // differ. Other languages are left out because there a type's name affects its layout.
        let may_share = record.naming == Naming::Nameless && self.language == Some(Language::C);
        let key = (may_share && self.unique.is_none()).then(|| self.fingerprints.body_key(at));
        let key = key.transpose()?;
        record.body = match key.and_then(|key| self.shared_bodies.get(&key)) {
            Some(&body) => body,
            None => self.body(at)?,
        };
        self.shared_bodies.extend(key.map(|key| (key, record.body)));
        self.add_member_places(at)?;
        record.member_places = self.open_places.drain(..).collect();
        Ok(record)
    }

    fn body(&mut self, at: At) -> Result<BodyId, Failure> {
        let (parts, first) = (self.entries.parts(at), self.open_members.len());
        let mut keyword = keyword(self.entries.tag(at)).unwrap_or_default();
        let mut variants = Vec::new();
        self.open_records.push(at);
        self.add_members(at, &mut keyword, &mut variants, None)?;
        self.open_records.pop();
        let bodies = &mut self.found.built.bodies;
        bodies.push(Body {
            keyword,
            size: byte_size(&parts),
            align: alignment(&parts),
            members: self.open_members.drain(first..).collect(),
            variants: variants.into(),
            ..Body::default()
        });
        Ok(BodyId(bodies.len() as u32 - 1))
    }

    /// Adds the members of a record, or of one of its variants (DWARF 5, section 5.7.10).
    fn add_members(
        &mut self,
        at: At,
        keyword: &mut Keyword,
        variants: &mut Vec<Variant>,
        variant: Option<u32>,
    ) -> Result<(), Failure> {
        let entries = self.entries;
        entries.each_child(at, |child| {
            if takes_room(entries, &child) {
                let member = Member { variant, ..self.member(&child)? };
                self.open_members.push(member);
            } else if child.kind == EntryKind::Variant {
                let (parts, mut variant) = (entries.decoder.parts(&child), variant);
                if parts.plan.tag == dw::DW_TAG_variant_part {
                    *keyword = Keyword::Enum;
                } else {
                    let value = parts.get(dw::DW_AT_discr_value).and_then(integer);
                    let name = text(entries.name(&parts)?);
                    variant = Some(variants.len() as u32);
                    variants.push(Variant { name, discriminant: value.map(|value| value as u128) });
                }
                self.add_members(entries.index_of(&child), keyword, variants, variant)?;
            }
            Ok(())
        })
    }

    /// Adds the place of each member that [`Builder::add_members`] adds.
    fn add_member_places(&mut self, at: At) -> Result<(), Failure> {
        let entries = self.entries;
        entries.each_child(at, |child| {
            if takes_room(entries, &child) {
                let place = self.place(&child)?;
                self.open_places.push(place);
            } else if child.kind == EntryKind::Variant {
                self.add_member_places(entries.index_of(&child))?;
            }
            Ok(())
        })
    }

    fn member(&mut self, entry: &Entry) -> Result<Member, Failure> {
        let (entries, parts) = (self.entries, self.entries.decoder.parts(entry));
        let (name, parent) = (entries.name(&parts)?, entries.tag(entry.parent));
        let role = match parts.plan.tag {
            dw::DW_TAG_inheritance if parts.number(dw::DW_AT_virtuality) > Some(0) => {
                Role::VirtualBase
            }
            dw::DW_TAG_inheritance => Role::Base,
            _ if name.starts_with(b"_vptr") && parts.has(dw::DW_AT_artificial) => {
                Role::VtablePointer
            }
            _ if parent == dw::DW_TAG_variant_part => Role::Tag,
            _ => Role::Field,
        };
        let width = parts.number(dw::DW_AT_bit_size).map(|width| Bits::new(width).min(Bits::LIMIT));
        // gcc counts a union's bitfield from a storage unit that may start before the union, and
        // does not say where that is.
        let is_union_bitfield = parent == dw::DW_TAG_union_type
            && parts.has(dw::DW_AT_bit_offset)
            && !parts.has(dw::DW_AT_data_member_location);
        Ok(Member {
            name: text(name),
            ty: self.type_of(&parts, View::Whole)?,
            role,
            access: access(entries, entry),
            offset: match role {
                Role::VirtualBase => None,
                _ if is_union_bitfield => Some(Bits::ZERO),
                _ => self.offset(&parts, width),
            },
            width,
            align: alignment(&parts),
            variant: None,
            unsized_tail: false,
        })
    }

    /// A member's first bit in memory order, from either encoding of a bitfield (DWARF 5, section
    /// 5.7.6; DWARF 3, section 5.6.6).
    fn offset(&self, parts: &EntryAttributes<'a, '_>, width: Option<Bits>) -> Option<Bits> {
        let bits = |offset: i128| {
            u64::try_from(offset).ok().map(Bits::new).filter(|&offset| offset <= Bits::LIMIT)
        };
        if let Some(offset) = parts.get(dw::DW_AT_data_bit_offset) {
            return bits(unsigned(offset)?.into());
        }
        let location = parts.get(dw::DW_AT_data_member_location);
        let start = 8 * i128::from(location.map_or(Some(0), |value| self.location(value))?);
        let (Some(width), Some(from_top)) = (width, parts.get(dw::DW_AT_bit_offset)) else {
            return bits(start);
        };
        // The old encoding counts from the most significant bit of the storage unit. It is negative
        // for a packed field that runs out of its unit.
        let from_top = match from_top {
            AttributeValue::Data8(number) | AttributeValue::Udata(number) => (number as i64).into(),
            other => integer(other)?.clamp(i64::MIN.into(), i64::MAX.into()),
        };
        if self.entries.decoder.bytes.endian().is_big_endian() {
            return bits(start + from_top);
        }
        let unit = parts.number(dw::DW_AT_byte_size).or_else(|| self.entries.scalar_size(parts))?;
        bits(start + 8 * i128::from(unit) - from_top - i128::from(width.get()))
    }

    /// A location that is a constant, or an expression that adds constants to the object's address.
    fn location(&self, value: Value<'a>) -> Option<u64> {
        let Some(expression) = value.exprloc_value() else { return unsigned(value) };
        let mut operations = expression.operations(self.entries.decoder.encoding);
        let (mut offset, mut pushed) = (0u64, None);
        while let Some(operation) = operations.next().ok()? {
            match operation {
                Operation::PlusConstant { value } if pushed.is_none() => {
                    offset = offset.checked_add(value)?;
                }
                Operation::UnsignedConstant { value } if pushed.is_none() => pushed = Some(value),
                Operation::Plus => offset = offset.checked_add(pushed.take()?)?,
                _ => return None,
            }
        }
        pushed.is_none().then_some(offset)
    }
}

/// Whether an entry is a base or a data member. Before DWARF 5, a static member has the same tag.
pub(crate) fn takes_room(entries: &Entries<'_>, entry: &Entry) -> bool {
    entry.kind == EntryKind::Member && !entries.decoder.parts(entry).has(dw::DW_AT_declaration)
}

/// The access of a member or a base. DWARF 2 has other defaults than the later versions, which
/// follow C++.
pub(crate) fn access(entries: &Entries<'_>, entry: &Entry) -> Access {
    let parts = entries.decoder.parts(entry);
    let is_private_by_default = || match entries.decoder.encoding.version {
        ..=2 => parts.plan.tag == dw::DW_TAG_inheritance,
        _ => entries.tag(entry.parent) == dw::DW_TAG_class_type,
    };
    match parts.number(dw::DW_AT_accessibility).map(|code| gimli::DwAccess(code as u8)) {
        Some(dw::DW_ACCESS_protected) => Access::Protected,
        Some(dw::DW_ACCESS_private) => Access::Private,
        None if is_private_by_default() => Access::Private,
        _ => Access::Public,
    }
}
