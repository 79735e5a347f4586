//! The tags that holes reads (DWARF 5, section 7.5.3), in groups that are treated alike.

use gimli::{DwTag, constants as dw};

/// A group of tags. The order matters: each test below is one comparison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd)]
pub(crate) enum EntryKind {
    #[default]
    Other,
    /// Never in the index. It is read from its enum, and only if a type holds that enum.
    Enumerator,
    /// In the index only as the child of a function type.
    Parameter,
    /// A member or a base.
    Member,
    /// One dimension of an array.
    Subrange,
    /// A variant of a Rust enum, or the entry that holds all its variants.
    Variant,
    TemplateArgument,
    Namespace,
    Subprogram,
    Variable,
    Import,
    Scalar,
    Pointer,
    MemberPointer,
    Function,
    Qualifier,
    Array,
    Typedef,
    Enum,
    Record,
}

impl EntryKind {
    pub(crate) fn of(tag: DwTag) -> EntryKind {
        match tag {
            dw::DW_TAG_enumerator => EntryKind::Enumerator,
            dw::DW_TAG_formal_parameter | dw::DW_TAG_unspecified_parameters => EntryKind::Parameter,
            dw::DW_TAG_member | dw::DW_TAG_inheritance => EntryKind::Member,
            dw::DW_TAG_subrange_type => EntryKind::Subrange,
            dw::DW_TAG_variant_part | dw::DW_TAG_variant => EntryKind::Variant,
            dw::DW_TAG_template_type_parameter
            | dw::DW_TAG_template_value_parameter
            | dw::DW_TAG_GNU_template_parameter_pack
            | dw::DW_TAG_GNU_template_template_param => EntryKind::TemplateArgument,
            dw::DW_TAG_namespace => EntryKind::Namespace,
            dw::DW_TAG_subprogram => EntryKind::Subprogram,
            dw::DW_TAG_variable => EntryKind::Variable,
            dw::DW_TAG_imported_unit => EntryKind::Import,
            dw::DW_TAG_base_type | dw::DW_TAG_unspecified_type => EntryKind::Scalar,
            dw::DW_TAG_pointer_type
            | dw::DW_TAG_reference_type
            | dw::DW_TAG_rvalue_reference_type => EntryKind::Pointer,
            dw::DW_TAG_ptr_to_member_type => EntryKind::MemberPointer,
            dw::DW_TAG_subroutine_type => EntryKind::Function,
            dw::DW_TAG_const_type
            | dw::DW_TAG_volatile_type
            | dw::DW_TAG_restrict_type
            | dw::DW_TAG_atomic_type
            | dw::DW_TAG_packed_type
            | dw::DW_TAG_immutable_type => EntryKind::Qualifier,
            dw::DW_TAG_array_type => EntryKind::Array,
            dw::DW_TAG_typedef | dw::DW_TAG_template_alias => EntryKind::Typedef,
            dw::DW_TAG_enumeration_type => EntryKind::Enum,
            dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type => {
                EntryKind::Record
            }
            _ => EntryKind::Other,
        }
    }

    /// Whether it is part of the type that it lies in, as a member is and a nested class is not.
    #[inline]
    pub(crate) fn is_part_of_parent(self) -> bool {
        self <= EntryKind::Variant
    }

    #[inline]
    pub(crate) fn is_type(self) -> bool {
        self >= EntryKind::Scalar
    }

    /// Whether it is a type that is known by its name and scope, unlike a pointer or an array.
    #[inline]
    pub(crate) fn is_nominal(self) -> bool {
        self >= EntryKind::Typedef
    }

    /// Whether the model keeps where it is declared.
    #[inline]
    pub(crate) fn has_place(self) -> bool {
        self.is_nominal() || matches!(self, EntryKind::Member | EntryKind::Variable)
    }
}
