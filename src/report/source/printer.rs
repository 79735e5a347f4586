//! The text of one declaration, with the types that are defined inside it.
//!
//! DWARF does not record that a type was defined inside another's braces, yet a declaration that is
//! to be pasted over the original must keep such definitions. [`Printer::inline`] infers them: a
//! type is written in place if it has no name, or if its definition starts after the start of the
//! record that uses it.
//!
//! Nor does DWARF record `packed` or `#pragma pack`. Those come from the hypothesis by which the
//! analysis explained the layout.

use std::fmt::Write;
use std::sync::OnceLock;

use super::member::Line;
use super::{Declarations, attribute, comment, indent, unscoped};
use crate::abi::{Packing, RecordAttributes};
use crate::analysis::{Audit, HoleKind, Layout, Layouts, Verdict};
use crate::model::{Enum, Keyword, Language, Naming, Place, Program, RecordId, Role, Type, TypeId};
use crate::report::Look;
use crate::report::rows::{CacheLines, Row, amount, rows};
use crate::report::verdicts::verdict;
use crate::units::Bits;

/// How many members of nested records one declaration may show. Expansion can be exponential, so
/// past this count records are only named.
const MOST_NESTED: usize = 100_000;

/// Writes one top-level declaration.
pub(crate) struct Printer<'a, 'p> {
    audit: &'a Audit<'p>,
    pub(super) layouts: &'a Layouts<'p>,
    pub(super) program: &'p Program,
    pub(super) look: &'a Look,
    pub(super) language: Language,
    pub(super) lines: CacheLines,
    /// Where the outermost record is declared, if the text is to replace that declaration.
    replaces: Option<Place>,
    /// The cached text of the outermost record's body, if other records share that body.
    shared: Option<&'a OnceLock<String>>,
    /// The types defined inside the declaration so far, each with the text that refers to it again,
    /// such as `struct tag`. The pointers are only compared.
    defined: Vec<(*const Type, String)>,
    /// The records whose braces are open, the outermost first.
    open: Vec<RecordId>,
    /// The count that [`MOST_NESTED`] limits.
    nested_members: usize,
}

impl<'a, 'p> Printer<'a, 'p> {
    /// A printer for the record `id`. If the listing reorders, the text is made fit to replace the
    /// record's own declaration.
    pub(crate) fn new(listing: &'a Declarations<'a, 'p>, id: RecordId) -> Self {
        let Declarations { audit, reorder: to_paste, look, ref shared } = *listing;
        let (program, layouts, lines) =
            (audit.program, audit.layouts(), CacheLines::new(audit.cache_line(id)));
        let language = program.language(id);
        let replaces = program[id].place.filter(|_| to_paste && language == Language::C);
        Printer {
            audit,
            layouts,
            program,
            look,
            language,
            lines,
            replaces,
            shared: shared.get(&program[id].body),
            defined: Vec::new(),
            open: Vec::new(),
            nested_members: 0,
        }
    }

    /// The packing and alignment that explain a record's layout; the default if nothing does.
    pub(super) fn attributes(&self, id: RecordId) -> RecordAttributes {
        self.layouts[id]
            .assessment
            .hypothesis
            .as_ref()
            .map_or(RecordAttributes::default(), |hypothesis| hypothesis.attributes)
    }

    /// Writes the whole declaration, with any `#pragma pack` around it.
    pub(crate) fn outermost(
        &mut self,
        id: RecordId,
        name: &str,
        layout: &Layout<'_>,
        out: &mut String,
    ) {
        let (program, attributes) = (self.program, self.attributes(id));
        let record = &program[id];
        match self.language {
            Language::Go => {
                _ = writeln!(out, "type {name} struct {{");
                self.body(id, layout, Some(Bits::ZERO), 1, out);
                return out.push_str("}\n");
            }
            Language::Rust => {
                let aligned =
                    attributes.aligned.map_or(String::new(), |align| format!(", align({align})"));
                // If a smaller order exists, the type must be `repr(C)`: otherwise rustc would have
                // chosen that order itself.
                if self.layouts.best(id, 0).is_some() {
                    _ = writeln!(out, "#[repr(C{aligned})]");
                }
                _ = writeln!(out, "{} {name} {{", program.body(id).keyword.as_str());
                self.body(id, layout, Some(Bits::ZERO), 1, out);
                return out.push_str("}\n");
            }
            _ => {}
        }
        if let Packing::Pack(limit) = attributes.packing {
            _ = writeln!(out, "#pragma pack(push, {limit})");
        }
        match self.declarator_of(id) {
            Some((typedef, ty, declared)) => {
                out.push_str(if typedef.is_some() { "typedef " } else { "" });
                let (language, mut after) = (self.language, String::new());
                let mut define = |ty: TypeId, out: &mut String| {
                    matches!(program[ty], Type::Record(_))
                        .then(|| self.define(id, "", layout, Some(Bits::ZERO), 0, out))
                        .is_some()
                };
                program.declarator(ty, language, Some(&mut define), out, &mut after);
                out.extend([
                    if out.ends_with('*') || declared.is_empty() { "" } else { " " },
                    declared,
                    &after,
                ]);
                if let Some(&Type::Typedef { align: Some(align), .. }) =
                    typedef.map(|typedef| &program[typedef])
                {
                    attribute(
                        false,
                        false,
                        Some(align).filter(|&align| Some(align) != layout.align),
                        out,
                    );
                }
            }
            None if matches!(record.naming, Naming::Tag(_)) => {
                self.define(id, name, layout, Some(Bits::ZERO), 0, out)
            }
            None => {
                comment(&[name], 0, out);
                let shared = self.shared;
                let mut define =
                    |out: &mut String| self.define(id, "", layout, Some(Bits::ZERO), 0, out);
                match shared {
                    Some(text) => out.push_str(text.get_or_init(|| {
                        let mut text = String::new();
                        define(&mut text);
                        text
                    })),
                    None => define(out),
                }
            }
        }
        out.push_str(if matches!(attributes.packing, Packing::Pack(_)) {
            ";\n#pragma pack(pop)\n"
        } else {
            ";\n"
        });
    }

    /// What the declaration of a record without a tag declares, such as `name` in
    /// `struct {...} *name`. Returns the typedef if `name` is one, the type of `name`, and `name`
    /// itself. A member or a variable is looked for only when the text is to be pasted.
    fn declarator_of(&self, id: RecordId) -> Option<(Option<TypeId>, TypeId, &'p str)> {
        let (program, record) = (self.program, &self.program[id]);
        let of_typedef = |typedef: TypeId| match &program[typedef] {
            Type::Typedef { name, target, .. } => Some((Some(typedef), *target, &*name.text)),
            _ => None,
        };
        let is_it = |&(ty, _): &(TypeId, &str)| {
            let specifier = &program[program.specifier(ty).0];
            matches!(*specifier, Type::Record(other) if other == id)
        };
        let mut members = program
            .bodies
            .iter()
            .flat_map(|outer| outer.members.iter())
            .map(|member| (member.ty, &*member.name));
        let variables = program.regions.iter().flat_map(|region| &region.variables);
        let variables =
            variables.map(|variable| (variable.ty, unscoped(&variable.name, Language::Cpp)));
        let (ty, name) = match record.naming {
            Naming::Tag(_) => return None,
            Naming::Typedef(typedef) => return of_typedef(typedef),
            Naming::Nameless if !record.typedefs.is_empty() => {
                return of_typedef(record.typedefs[0]);
            }
            _ if self.replaces.is_none() || self.audit.best(id).is_none() => return None,
            Naming::Member => members.find(is_it)?,
            Naming::Nameless => variables.filter(is_it).min_by_key(|&(_, name)| name)?,
        };
        Some((None, ty, name))
    }

    /// Writes the record's other typedefs. The original declaration may have made them, as in
    /// `typedef struct {...} a, *b`, and pasting over it must not lose them. If it did not, no harm
    /// is done, since C11 allows a typedef to be repeated.
    pub(crate) fn typedefs(&self, id: RecordId, out: &mut String) {
        let (program, record) = (self.program, &self.program[id]);
        let mut written = vec![record.name.to_string()];
        for &typedef in &record.typedefs {
            let Type::Typedef { name, target, align, .. } = &program[typedef] else { continue };
            let is_direct =
                !program.layers(*target).any(|layer| matches!(layer, Type::Typedef { .. }));
            if is_direct
                && (!written.contains(&name.text.to_string())
                    || written.len() == 1 && matches!(record.naming, Naming::Tag(_)))
                && record.naming != Naming::Nameless
            {
                let (mut before, mut after) = (String::new(), String::new());
                program.declarator(*target, Language::C, None, &mut before, &mut after);
                out.extend(["typedef ", &before, " ", &name.text, &after]);
                attribute(
                    false,
                    false,
                    align.filter(|&align| Some(align) != self.layouts[id].align),
                    out,
                );
                out.push_str(";\n");
                written.push(name.text.to_string());
            }
        }
    }

    /// Writes `struct tag { ... }` with its bases and attributes. `base` is the record's offset in
    /// the outermost record.
    fn define(
        &mut self,
        id: RecordId,
        tag: &str,
        layout: &Layout<'_>,
        base: Option<Bits>,
        depth: usize,
        out: &mut String,
    ) {
        let body = self.program.body(id);
        out.extend([body.keyword.as_str(), " ", tag, if tag.is_empty() { "" } else { " " }]);
        for (index, member) in
            body.members.iter().filter(|member| member.role.is_base()).enumerate()
        {
            let virtuality = if member.role == Role::VirtualBase { "virtual " } else { "" };
            out.truncate(out.len() - usize::from(index > 0));
            out.extend([
                if index == 0 { ": " } else { ", " },
                virtuality,
                &self.program.spell(member.ty, self.language),
                " ",
            ]);
        }
        out.push_str("{\n");
        self.body(id, layout, base, depth + 1, out);
        indent(depth, out);
        out.push('}');
        let attributes = self.attributes(id);
        attribute(
            attributes.packing == Packing::Packed,
            attributes.ms_struct,
            attributes.aligned,
            out,
        );
    }

    /// Writes the members and holes between the braces, and in the outermost record the summary.
    fn body(
        &mut self,
        id: RecordId,
        layout: &Layout<'_>,
        base: Option<Bits>,
        depth: usize,
        out: &mut String,
    ) {
        let body = self.program.body(id);
        let has_attributes = body.members.iter().any(|member| member.align.is_some())
            || layout.assessment.verdict == Verdict::Inferred;
        let fields = (has_attributes && self.language != Language::Rust)
            .then(|| self.layouts.declaration(id))
            .flatten()
            .map(|(_, fields)| fields);
        self.open.push(id);
        for row in rows(self.layouts, id, layout) {
            match row {
                Row::Member(_, slot) => {
                    let field = fields
                        .as_ref()
                        .zip(body.index_of(slot.member))
                        .map(|(fields, index)| &fields[index]);
                    let offset = slot.offset_from(base);
                    self.member(&Line { owner: id, slot, field, offset, depth }, out);
                }
                Row::Hole(hole, why) => {
                    let kind =
                        if hole.kind == HoleKind::Tail { " of tail padding: " } else { " hole: " };
                    comment(&["XXX ", &amount(hole.size), kind, &why], depth, out);
                }
            }
        }
        self.open.pop();
        if depth == 1 {
            out.push('\n');
            self.summary(layout, out);
        }
    }

    /// Writes the closing comment: `/* size: 32, members: 5, padding: 16, natural */`.
    fn summary(&self, layout: &Layout<'_>, out: &mut String) {
        let size = layout.size.map(Bits::bytes);
        let figures = [
            ("size: ", size),
            ("cachelines: ", size.zip(self.lines.size()).map(|(size, line)| size.div_ceil(line))),
            ("members: ", Some(layout.slots.len() as u64)),
            ("padding: ", Some(layout.padding.bytes)),
        ];
        let mut text = String::with_capacity(80);
        text.push_str(if size.is_none() { "size: unknown, " } else { "" });
        for (name, figure) in figures.into_iter().filter_map(|(name, figure)| Some((name, figure?)))
        {
            text.extend([name, itoa::Buffer::new().format(figure), ", "]);
        }
        comment(&[&text, &verdict(layout)], 1, out);
    }

    /// Writes a type's definition in place of its name, and returns whether it wrote anything. It
    /// does so if the type is defined inside the declaration, or if `-E` asks for it. `offset` is
    /// the member's offset if the member holds a record by value, and otherwise `None`.
    pub(super) fn inline(
        &mut self,
        ty: TypeId,
        owner: RecordId,
        offset: Option<Bits>,
        depth: usize,
        out: &mut String,
    ) -> bool {
        let program = self.program;
        let expand = self.look.expand && offset.is_some();
        let node = if expand { program.peel(ty) } else { &program[ty] };
        let (keyword, tag, place) = match node {
            Type::Record(id) if self.open.contains(id) || self.nested_members > MOST_NESTED => {
                return false;
            }
            Type::Record(id) if matches!(program[*id].naming, Naming::Typedef(_)) && !expand => {
                return false;
            }
            Type::Record(id) => (
                program.body(*id).keyword,
                if matches!(program[*id].naming, Naming::Tag(_)) {
                    &*program[*id].name
                } else {
                    ""
                },
                program[*id].place,
            ),
            Type::Enum(enumeration) if !expand => {
                (Keyword::Enum, &*enumeration.name.text, enumeration.place)
            }
            _ => return false,
        };
        if let Some((_, spelling)) =
            self.defined.iter().find(|(known, _)| std::ptr::eq(*known, node))
        {
            out.push_str(spelling);
            return true;
        }
        // C needs a type to be complete before a member holds it. So if its definition starts after
        // the outer record's does, it must be inside that record.
        let is_inside = place.zip(self.replaces).is_some_and(|(inner, outer)| inner.follows(outer));
        if !tag.is_empty() && !is_inside && !expand {
            return false;
        }
        // In `struct {...} a, b;` two members share one nameless type. Writing it out for each
        // would make two types, so it gets a made-up tag for the second member to use.
        let users = program
            .body(owner)
            .members
            .iter()
            .filter(|member| std::ptr::eq(program.elements(member.ty).0, node));
        let made_up = (self.replaces.is_some() && tag.is_empty() && users.count() > 1).then(|| {
            format!(
                "{}_{}",
                program[self.open[0]].name.replace(|c: char| !c.is_alphanumeric(), "_"),
                self.defined.len() + 1
            )
        });
        let tag = made_up.as_deref().unwrap_or(tag);
        if self.replaces.is_some() && !tag.is_empty() {
            self.defined.push((node, format!("{} {tag}", keyword.as_str())));
        }
        match node {
            Type::Enum(enumeration) => self.enumeration(enumeration, tag, owner, out),
            &Type::Record(id) => {
                self.nested_members += program.body(id).members.len() + 1;
                self.define(id, tag, &self.layouts[id], offset.or(Some(Bits::ZERO)), depth, out);
            }
            _ => {}
        }
        true
    }

    /// Writes `enum tag { A = 0 }`, marked `packed` if it is smaller than the ABI's enums.
    fn enumeration(&self, enumeration: &Enum, tag: &str, owner: RecordId, out: &mut String) {
        let values: Vec<String> =
            enumeration.values.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        _ = write!(
            out,
            "enum {tag}{}{{ {} }}",
            if tag.is_empty() { "" } else { " " },
            values.join(", ")
        );
        let usual = self.program[self.program[owner].unit].abi.map(|abi| abi.size_of_enum(1));
        attribute(enumeration.size.is_some() && enumeration.size < usual, false, None, out);
    }
}
