//! Writing types as their language does.

use std::fmt::Write;

use super::{
    Argument, Encoding, Extent, Language, Member, Name, Naming, PointerKind, Program, Qualifier,
    Role, Type, TypeId,
};

/// How many types one spelling may visit, so that a cyclic or exploding graph ends.
const MOST_STEPS: u32 = 2000;

/// Gives a record or enum another spelling than its name, such as its whole definition.
pub type Inline<'a> = &'a mut dyn FnMut(TypeId, &mut String) -> bool;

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

    /// The same for a member's type. Compilers spell that of the vtable pointer each in their own way.
    pub fn spell_member(&self, member: &Member, language: Language) -> String {
        if member.role == Role::VtablePointer {
            "void *".into()
        } else {
            self.spell(member.ty, language)
        }
    }

    /// What goes before and after a name to declare it with this type.
    pub fn declarator(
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

    /// A name with its scopes, where the language has them.
    pub fn qualified(&self, name: &Name, language: Language) -> String {
        let mut text = String::new();
        Speller { program: self, language, steps: 0, inline: None }.name(name, &mut text);
        text
    }
}

impl Speller<'_, '_> {
    fn is_spent(&mut self) -> bool {
        self.steps += 1;
        self.steps > MOST_STEPS
    }

    fn whole(&mut self, id: TypeId, out: &mut String) {
        let inline = self.inline.take();
        self.before(id, out);
        self.after(id, out);
        self.inline = inline;
    }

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

    /// Whether a pointer to it needs parentheses.
    fn binds_tighter(&self, id: TypeId) -> bool {
        let mut layers =
            self.program.layers(id).skip_while(|ty| matches!(ty, Type::Qualified { .. }));
        matches!(layers.next(), Some(Type::Array { vector: None, .. } | Type::Function(_)))
    }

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

    fn qualified(&mut self, qualifier: Qualifier, target: TypeId, out: &mut String) {
        let word = match qualifier {
            Qualifier::Const => "const",
            Qualifier::Volatile => "volatile",
            Qualifier::Restrict => "__restrict",
            Qualifier::Atomic => "_Atomic",
        };
        // gcc qualifies both an array and its elements.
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
