//! A hypothesis about a record: the attributes that its source may have had, which DWARF does not
//! record. This module also turns a hypothesis and the recorded members into the engine's input.

use std::sync::Arc;

use crate::abi::{Abi, Class, Compiler, Field, FieldKind, Pod, RecordAttributes, Shape};
use crate::analysis::layout::shapes::Shaper;
use crate::model::{Keyword, Language, Member, PointerKind, RecordId, Role, Type};
use crate::units::{Align, Bits};

/// What is assumed about one member, beyond what is recorded.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Choice {
    /// The member is `packed`.
    pub packed: bool,
    /// The recorded alignment is an attribute of the member itself, and not only of its type.
    pub own_alignment: bool,
    /// The member is `[[no_unique_address]]`.
    pub overlapping: bool,
    /// The member is `_Atomic`.
    pub atomic: bool,
    /// The member's class is no POD, although it looks like one, so its tail padding may be reused.
    pub lends_tail: bool,
    /// The member's type is a record with this alignment, under another hypothesis that fits that
    /// type.
    pub nested_align: Option<Align>,
    /// The member's type is a class with these figures, under another hypothesis that fits that
    /// type. They hold only while the class has this size, which it may not on another target.
    pub nested_class: Option<(Bits, Arc<Class>)>,
}

/// What is assumed about a record's source, from which the rules give a layout.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Hypothesis {
    /// The attributes of the record.
    pub attributes: RecordAttributes,
    /// The index and choice of each member about which something is assumed, sorted by index.
    pub(crate) choices: Vec<(usize, Choice)>,
}

/// A hypothesis that gives the recorded layout, with the engine's result.
#[derive(Clone, Debug)]
pub(crate) struct Fit {
    pub hypothesis: Hypothesis,
    pub shape: Shape,
    pub offsets: Vec<Bits>,
}

impl Hypothesis {
    /// What is assumed about the member with this index, if anything.
    pub(crate) fn choice(&self, member: usize) -> Option<&Choice> {
        self.choices
            .binary_search_by_key(&member, |&(index, _)| index)
            .ok()
            .map(|found| &self.choices[found].1)
    }
}

impl Shaper<'_, '_> {
    /// The hypothesis that assumes nothing.
    pub(crate) fn plain_hypothesis(&self, id: RecordId) -> Hypothesis {
        let program = self.layouts.program;
        let body = program.body(id);
        let is_reference = |member: &Member| {
            matches!(
                program.peel(member.ty),
                Type::Pointer { kind: PointerKind::Reference | PointerKind::RvalueReference, .. }
            )
        };
        let class = (self.language == Language::Cpp).then(|| {
            (id.0, if body.members.iter().any(is_reference) { Pod::No } else { body.pod })
        });
        Hypothesis {
            attributes: RecordAttributes {
                union: body.keyword == Keyword::Union,
                aligned: body.align,
                class,
                ..RecordAttributes::default()
            },
            choices: Vec::new(),
        }
    }

    /// A member as the placement loop takes it.
    pub(crate) fn field(&self, member: &Member, choice: Option<&Choice>) -> Option<Field> {
        let mut field = Field::new(self.shape(member.ty)?);
        self.complete(&mut field, member, choice).map(|()| field)
    }

    /// Adds a member's kind and attributes to a plain field of its type. `None` for a bitfield that
    /// is wider than its type on the target of a prediction.
    fn complete(&self, field: &mut Field, member: &Member, choice: Option<&Choice>) -> Option<()> {
        if member.unsized_tail {
            field.shape.size = Bits::ZERO;
        }
        // rustc describes a function item, which has no size, as a pointer that is not aligned.
        let is_unaligned = self.language == Language::Rust
            && member.align == Some(Align::BYTE)
            && self.origin.unwrap_or(self.abi).word > 1;
        if is_unaligned
            && matches!(self.layouts.program.elements(member.ty).0, Type::Pointer { .. })
        {
            field.shape = Shape::default();
        }
        field.kind = match (member.role, member.width) {
            (_, Some(width)) if self.origin.is_some() && width > field.shape.size => return None,
            (_, Some(width)) => FieldKind::Bitfield { width, named: !member.name.is_empty() },
            (Role::Base, _) => FieldKind::Base,
            (Role::VirtualBase, _) => FieldKind::VirtualBase,
            (Role::VtablePointer, _) => FieldKind::VtablePointer,
            _ => FieldKind::Plain,
        };
        match member.align {
            // rustc records every member's alignment, declared or not.
            Some(align) if self.language == Language::Rust && self.origin.is_none() => {
                field.shape.align = align
            }
            _ if self.language == Language::Rust => {}
            // The member only repeats an alignment that its type declares.
            Some(align)
                if field.shape.required.is_some()
                    && (field.shape.align == align || field.shape.required == Some(align)) => {}
            // gcc records the alignment that results, and clang the one that was asked for. So with
            // gcc, a value below the type's means that the member is packed too.
            Some(align) => {
                let compiler = self.origin.unwrap_or(self.abi).compiler;
                (field.aligned, field.packed) = (
                    Some(align),
                    compiler == Compiler::Gcc && align < field.shape.align && self.origin.is_none(),
                );
            }
            None => {}
        }
        if let Some(choice) = choice {
            *field = choice.applied(field, member, self.abi);
        }
        Some(())
    }

    /// A record's members under a hypothesis, or `None` if one of them has no known shape.
    pub(crate) fn fields(&self, id: RecordId, hypothesis: &Hypothesis) -> Option<Vec<Field>> {
        let members = &self.layouts.program.body(id).members;
        let mut fields = Vec::with_capacity(members.len());
        for (index, member) in members.iter().enumerate() {
            // Each field is completed in place: copying one that was just written stalls the
            // processor.
            fields.push(Field::new(self.shape(member.ty)?));
            self.complete(&mut fields[index], member, hypothesis.choice(index))?;
        }
        Some(fields)
    }
}

impl Choice {
    /// A copy of `field` with this choice's assumptions.
    pub(crate) fn applied(&self, field: &Field, member: &Member, abi: &Abi) -> Field {
        let mut field = field.clone();
        field.packed |= self.packed;
        field.lends_tail = self.lends_tail;
        if self.own_alignment {
            field.aligned = member.align;
        }
        if self.overlapping {
            field.kind = FieldKind::Overlapping;
        }
        if let Some((_, class)) =
            self.nested_class.as_ref().filter(|(size, _)| *size == field.shape.size)
        {
            field.shape.class = Some(class.clone());
        }
        field.shape.align = self.nested_align.unwrap_or(field.shape.align);
        if self.atomic {
            (field.shape.size, field.shape.align) = abi.atomic(field.shape.size, field.shape.align);
        }
        field
    }
}
