//! The tags that holes reads.

use gimli::{DwTag, constants as dw};

/// A group of tags that are treated alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd)]
pub enum EntryKind {
    #[default]
    Other,
    /// Read only as the child of a function type.
    Parameter,
    /// A member or a base.
    Member,
    Subrange,
    /// A variant, or the part that holds them.
    Variant,
    // Only the kinds up to here are part of the type that they lie in.
    TemplateArgument,
    Namespace,
    Subprogram,
    Variable,
    Import,
    // Every kind from here on is a type.
    Scalar,
    Pointer,
    MemberPointer,
    Function,
    Qualifier,
    Array,
    // Every kind from here on has an identity of its own.
    Typedef,
    Enum,
    Record,
}

impl EntryKind {
    pub fn of(tag: DwTag) -> EntryKind {
        match tag {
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

    pub fn is_type(self) -> bool {
        self >= EntryKind::Scalar
    }

    pub fn has_identity(self) -> bool {
        self >= EntryKind::Typedef
    }
}
