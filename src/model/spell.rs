//! Writing types as their language does.
//!
//! In C, a type is not a string that goes before a name. It wraps around the name, inside out:
//! `int (*rows[2])[3]` is an array of pointers to arrays (the C standard, "Declarators" and "Type
//! names"). So a type is written in two passes. `before` writes what goes left of the name,
//! `int (*`, and `after` writes what goes right of it, `[2])[3]`. A type's own name is the two
//! halves with nothing between.
//!
//! Rust and Go read left to right, so their arrays are written whole in the first pass.

use std::fmt::Write;

use super::{
    Argument, Encoding, Extent, Language, Member, Name, Naming, PointerKind, Program, Qualifier,
    Role, Type, TypeId,
};

/// How many types one spelling may visit. A damaged file can hold a cycle, or types whose names
/// double in length at each level; past this count the text is cut short with `…`.
const MOST_STEPS: u32 = 2000;

/// A hook that may write something in place of a type's name, such as its whole definition. It
/// returns whether it did.
pub(crate) type Inline<'a> = &'a mut dyn FnMut(TypeId, &mut String) -> bool;

struct Speller<'p, 'a> {
    program: &'p Program,
    language: Language,
    steps: u32,
    inline: Option<Inline<'a>>,
}

impl Program {
    /// A type's name: `const char *`, `void (*)(int)`.
    pub fn spell(&self, id: TypeId, language: Language) -> String {
        let mut text = String::new();
        Speller { program: self, language, steps: 0, inline: None }.whole(id, &mut text);
        text
    }

    /// The name of a member's type. A vtable pointer is always `void *`, since each compiler gives
    /// it a different type, and that should not show as a change.
    pub(crate) fn spell_member(&self, member: &Member, language: Language) -> String {
        if member.role == Role::VtablePointer {
            "void *".into()
        } else {
            self.spell(member.ty, language)
        }
    }

    /// Appends the text that goes `before` and `after` a name to declare it with this type:
    /// `void (*` and `)(int)`.
    pub(crate) fn declarator(
        &self,
        id: TypeId,
        language: Language,
        inline: Option<Inline<'_>>,
        before: &mut String,
        after: &mut String,
    ) {
        let mut speller = Speller { program: self, language, steps: 0, inline };
        speller.before(id, before);
        speller.after(id, after);
    }

    /// A name with its scopes, such as `net::Packet`. In C, which has none, just the name.
    pub(crate) fn qualified(&self, name: &Name, language: Language) -> String {
        let mut text = String::new();
        Speller { program: self, language, steps: 0, inline: None }.name(name, &mut text);
        text
    }
}

impl Speller<'_, '_> {
    /// Counts one step, and tells whether [`MOST_STEPS`] is used up.
    fn is_spent(&mut self) -> bool {
        self.steps += 1;
        self.steps > MOST_STEPS
    }

    /// Writes both halves of a type. The hook is off meanwhile, since a scope, a parameter or a
    /// template argument is no place for a definition.
    fn whole(&mut self, id: TypeId, out: &mut String) {
        let inline = self.inline.take();
        self.before(id, out);
        self.after(id, out);
        self.inline = inline;
    }

    /// Writes a name with its scopes and template arguments.
    fn name(&mut self, name: &Name, out: &mut String) {
        if let Some(scope) = name.scope.filter(|_| self.language != Language::C) {
            self.whole(scope, out);
            out.push_str("::");
        }
        out.push_str(if name.text.is_empty() { "(anonymous)" } else { &name.text });
        let Some(arguments) = &name.arguments else { return };
        out.push('<');
        for (index, argument) in arguments.iter().enumerate() {
            out.push_str(if index > 0 { ", " } else { "" });
            match *argument {
                Argument::Type(id) => self.whole(id, out),
                Argument::Text(ref text) => out.push_str(text),
                Argument::Value(id, value) => self.constant(id, value, out),
            }
        }
        out.push_str(if out.ends_with('>') { " >" } else { ">" });
    }

    /// A template's constant argument, as clang writes it.
    fn constant(&mut self, id: TypeId, value: i128, out: &mut String) {
        _ = match self.program.peel(id) {
            Type::Scalar { encoding: Encoding::Bool, .. } => write!(out, "{}", value != 0),
            Type::Scalar { name, encoding, .. }
                if !name.contains("char") && !name.contains("short") =>
            {
                let unsigned = if *encoding == Encoding::Unsigned { "U" } else { "" };
                write!(out, "{value}{unsigned}{}", "L".repeat(name.matches("long").count()))
            }
            Type::Scalar { name, .. } if &**name == "char" && (32..127).contains(&value) => {
                write!(out, "'{}'", value as u8 as char)
            }
            _ => {
                out.push('(');
                self.whole(id, out);
                write!(out, "){value}")
            }
        };
    }

    /// Whether the type is an array or a function. `[]` and `()` bind tighter than `*`, so a
    /// pointer to one needs parentheses.
    fn binds_tighter(&self, id: TypeId) -> bool {
        let mut layers =
            self.program.layers(id).skip_while(|ty| matches!(ty, Type::Qualified { .. }));
        matches!(layers.next(), Some(Type::Array { vector: None, .. } | Type::Function(_)))
    }

    /// Writes the part of a declaration that goes left of the name.
    fn before(&mut self, id: TypeId, out: &mut String) {
        if self.is_spent() {
            return out.push('…');
        }
        if self.inline.as_mut().is_some_and(|inline| inline(id, out)) {
            return;
        }
        let (program, in_c) = (self.program, self.language == Language::C);
        match &program[id] {
            Type::Void => out.push_str("void"),
            Type::Unknown => out.push('?'),
            Type::Scalar { name, .. } => out.push_str(name),
            Type::Typedef { name, .. } => self.name(name, out),
            Type::Named { keyword, name } => {
                if let Some(keyword) = keyword.filter(|_| in_c) {
                    out.push_str(keyword.as_str());
                    out.push(' ');
                }
                self.name(name, out);
            }
            Type::Enum(enumeration) => {
                out.push_str(if in_c { "enum " } else { "" });
                self.name(&enumeration.name, out);
            }
            Type::Record(record) => match program[*record].naming {
                Naming::Tag(name) | Naming::Typedef(name) => self.whole(name, out),
                _ => _ = write!(out, "{} {{...}}", program.body(*record).keyword.as_str()),
            },
            Type::Qualified { qualifier, target } => self.qualified(*qualifier, *target, out),
            Type::Array { element, extent, .. } if self.language == Language::Rust => {
                out.push('[');
                self.whole(*element, out);
                _ = if let Extent::Fixed(count) = extent {
                    write!(out, "; {count}]")
                } else {
                    write!(out, "]")
                };
            }
            Type::Array { element, extent, .. } if self.language == Language::Go => {
                _ = write!(out, "[{}]", extent.count().unwrap_or(0));
                self.whole(*element, out);
            }
            Type::Array { element, vector, .. } => {
                self.before(*element, out);
                if let Some(size) = vector {
                    _ = write!(out, " __attribute__((vector_size({})))", size.bytes());
                }
            }
            Type::Function(function) => self.before(function.result, out),
            Type::Pointer { kind, target, .. } => {
                self.before(*target, out);
                out.push_str(if out.ends_with(['*', '(']) { "" } else { " " });
                out.push_str(if self.binds_tighter(*target) { "(" } else { "" });
                if let PointerKind::Member(class) = kind {
                    self.whole(*class, out);
                    out.push_str("::");
                }
                out.push_str(match kind {
                    PointerKind::Reference => "&",
                    PointerKind::RvalueReference => "&&",
                    _ => "*",
                });
            }
        }
    }

    /// Writes the left part of a qualified type. The qualifier follows a pointer, as in
    /// `char *const`, and precedes anything else.
    fn qualified(&mut self, qualifier: Qualifier, target: TypeId, out: &mut String) {
        let word = match qualifier {
            Qualifier::Const => "const",
            Qualifier::Volatile => "volatile",
            Qualifier::Restrict => "__restrict",
            Qualifier::Atomic => "_Atomic",
        };
        // gcc marks both an array and its elements as `const`, which must be written only once.
        let mut written = false;
        for layer in self.program.layers(target) {
            match layer {
                Type::Qualified { qualifier: inner, .. } => written |= *inner == qualifier,
                Type::Array { .. } => {}
                _ if written => return self.before(target, out),
                Type::Pointer { .. } => {
                    self.before(target, out);
                    out.push_str(if out.ends_with('*') { "" } else { " " });
                    return out.push_str(word);
                }
                _ => break,
            }
        }
        out.push_str(word);
        out.push(' ');
        self.before(target, out);
    }

    /// Writes the part of a declaration that goes right of the name.
    fn after(&mut self, id: TypeId, out: &mut String) {
        if self.is_spent() {
            return;
        }
        match &self.program[id] {
            Type::Qualified { target, .. } => self.after(*target, out),
            Type::Pointer { target, .. } => {
                out.push_str(if self.binds_tighter(*target) { ")" } else { "" });
                self.after(*target, out);
            }
            Type::Array { element, extent, vector: None }
                if !matches!(self.language, Language::Rust | Language::Go) =>
            {
                out.push('[');
                match extent {
                    Extent::Fixed(count) => out.push_str(itoa::Buffer::new().format(*count)),
                    Extent::Flexible => {}
                    Extent::Variable => out.push('*'),
                }
                out.push(']');
                self.after(*element, out);
            }
            Type::Function(function) => {
                out.push('(');
                for (index, &parameter) in function.parameters.iter().enumerate() {
                    out.push_str(if index > 0 { ", " } else { "" });
                    self.whole(parameter, out);
                    if self.steps > MOST_STEPS {
                        break;
                    }
                }
                out.push_str(match (function.parameters.is_empty(), function.variadic) {
                    (true, false) if function.prototyped && self.language == Language::C => "void)",
                    (true, true) if self.language != Language::C => "...)",
                    (false, true) => ", ...)",
                    _ => ")",
                });
                self.after(function.result, out);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Function;
    use crate::units::Bits;

    /// Builds a type from the inside out: each step wraps the type before it, starting from `T`.
    fn spelt(language: Language, steps: &[fn(TypeId) -> Type]) -> String {
        let name = Box::new(Name { text: "T".into(), ..Name::default() });
        let mut types = vec![Type::Named { keyword: None, name }];
        types.extend((0..).zip(steps).map(|(inner, wrap)| wrap(TypeId(inner))));
        Program { types, ..Program::default() }.spell(TypeId(steps.len() as u32), language)
    }

    fn pointer(target: TypeId) -> Type {
        Type::Pointer { kind: PointerKind::Plain, target, size: Bits::new(64) }
    }

    fn array(element: TypeId) -> Type {
        Type::Array { element, extent: Extent::Fixed(3), vector: None }
    }

    fn constant(target: TypeId) -> Type {
        Type::Qualified { qualifier: Qualifier::Const, target }
    }

    fn function(result: TypeId) -> Type {
        let function =
            Function { result, parameters: Vec::new(), variadic: false, prototyped: true };
        Type::Function(Box::new(function))
    }

    /// The shapes are among the examples under "Type names" in the C standard.
    #[test]
    fn pointers_to_arrays_and_functions_get_parentheses() {
        assert_eq!(spelt(Language::C, &[pointer, array]), "T *[3]");
        assert_eq!(spelt(Language::C, &[array, pointer]), "T (*)[3]");
        assert_eq!(spelt(Language::C, &[function, pointer]), "T (*)(void)");
        assert_eq!(
            spelt(Language::C, &[function, pointer, constant, array]),
            "T (*const[3])(void)"
        );
    }

    #[test]
    fn a_qualifier_follows_its_pointer_and_is_written_once() {
        assert_eq!(spelt(Language::C, &[constant, pointer]), "const T *");
        assert_eq!(spelt(Language::C, &[pointer, constant]), "T *const");
        assert_eq!(spelt(Language::C, &[constant, array, constant]), "const T[3]");
    }

    #[test]
    fn other_languages_keep_their_own_syntax() {
        assert_eq!(spelt(Language::Cpp, &[function, pointer]), "T (*)()");
        assert_eq!(spelt(Language::Rust, &[array]), "[T; 3]");
        assert_eq!(spelt(Language::Go, &[array]), "[3]T");
    }
}
