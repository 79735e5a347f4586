//! A reading of a record: the attributes that its declaration must have had, which DWARF does not record.

use std::sync::Arc;

use crate::abi::{Abi, Class, Compiler, Field, FieldKind, Pod, RecordAttributes, Shape};
use crate::analysis::layout::shapes::Shaper;
use crate::model::{Keyword, Language, Member, PointerKind, RecordId, Role, Type};
use crate::units::{Align, Bits};

/// What is assumed about one member, beyond what is recorded.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Choice {
    /// It is `packed`.
    pub packed: bool,
    /// Its recorded alignment is its own attribute, although its type has one too.
    pub own_alignment: bool,
    /// It is `[[no_unique_address]]`.
    pub overlapping: bool,
    /// It is `_Atomic`.
    pub atomic: bool,
    /// Its class is no POD.
    pub lends_tail: bool,
    /// Its record has this alignment, from another reading of that record.
    pub nested_align: Option<Align>,
    /// Its class has these figures, from another reading of that class, so long as it keeps this size.
    pub nested_class: Option<(Bits, Arc<Class>)>,
}

/// A declaration that the rules turn into a layout.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hypothesis {
    /// The attributes of the record.
    pub attributes: RecordAttributes,
    /// The members about which something is assumed, in order.
    pub(crate) choices: Vec<(usize, Choice)>,
}

/// A reading that gives the recorded layout.
#[derive(Clone, Debug)]
pub(crate) struct Fit {
    pub hypothesis: Hypothesis,
    pub shape: Shape,
    pub offsets: Vec<Bits>,
}

impl Hypothesis {
    pub(crate) fn choice(&self, member: usize) -> Option<&Choice> {
        self.choices
            .binary_search_by_key(&member, |&(index, _)| index)
            .ok()
            .map(|found| &self.choices[found].1)
    }
}

impl Shaper<'_, '_> {
    /// The reading that assumes nothing.
    pub fn plain_hypothesis(&self, id: RecordId) -> Hypothesis {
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
    pub fn field(&self, member: &Member, choice: Option<&Choice>) -> Option<Field> {
        let mut field = Field::new(self.shape(member.ty)?);
        self.complete(&mut field, member, choice).map(|()| field)
    }

    /// Turns a plain field of a member's type into that member, unless the target has no room for it.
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
            Some(align)
                if field.shape.required.is_some()
                    && (field.shape.align == align || field.shape.required == Some(align)) => {}
            // gcc records the alignment that results, and clang the one that was asked for.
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

    /// A record's members under a reading.
    pub fn fields(&self, id: RecordId, hypothesis: &Hypothesis) -> Option<Vec<Field>> {
        let members = &self.layouts.program.body(id).members;
        let mut fields = Vec::with_capacity(members.len());
        for (index, member) in members.iter().enumerate() {
            // In place, since copying a field that was just written stalls the processor.
            fields.push(Field::new(self.shape(member.ty)?));
            self.complete(&mut fields[index], member, hypothesis.choice(index))?;
        }
        Some(fields)
    }
}

impl Choice {
    pub fn applied(&self, field: &Field, member: &Member, abi: &Abi) -> Field {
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
