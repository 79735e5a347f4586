//! Records as source code, for `--format c`: annotated as pahole does, and fit to paste.
//!
//! Each record is written in its own language: C, C++, Rust or Go. With `-R`, the text is meant to
//! replace the original declaration, so it must keep what a plain list of members would lose:
//! packing and alignment attributes, typedefs, and the types defined inside it. It ends in an
//! assertion of the new size, so that the compiler confirms the saving.
//!
//! `printer` writes a declaration, `member` one line of it, and `asserts` the output of
//! `--asserts`.

mod asserts;
mod member;
mod printer;

use std::fmt::Write;
use std::sync::OnceLock;

use foldhash::HashMap;

pub(crate) use self::asserts::write_asserts;
use self::printer::Printer;
use super::Look;
use super::advice::{caution, moves, no_better_order};
use crate::analysis::Audit;
use crate::model::{BodyId, Language, Naming, Program, RecordId};
use crate::text::listed;
use crate::units::Align;

/// The deepest indentation. Without a limit, deep nesting would make the output grow quadratically.
const MOST_TABS: usize = 16;

/// Writes `parts` as a one-line `/* */` comment. A `*/` within them is broken up, so that a name or
/// a path cannot end the comment.
fn comment(parts: &[&str], depth: usize, out: &mut String) {
    indent(depth, out);
    out.push_str("/* ");
    let start = out.len();
    out.extend(parts.iter().copied());
    if out[start..].contains("*/") {
        let text = out.split_off(start);
        out.push_str(&text.replace("*/", "* /"));
    }
    out.push_str(" */\n");
}

fn indent(depth: usize, out: &mut String) {
    (0..depth.min(MOST_TABS)).for_each(|_| out.push('\t'));
}

/// Writes `__attribute__((packed, ms_struct, aligned(N)))` with only the attributes that apply, or
/// nothing if none does.
fn attribute(packed: bool, ms_struct: bool, aligned: Option<Align>, out: &mut String) {
    if packed || ms_struct || aligned.is_some() {
        let aligned = aligned.map(|align| format!("aligned({align})"));
        let words =
            [packed.then_some("packed"), ms_struct.then_some("ms_struct"), aligned.as_deref()];
        out.extend([
            " __attribute__((",
            &words.into_iter().flatten().collect::<Vec<_>>().join(", "),
            "))",
        ]);
    }
}

/// Writes the declarations of one listing.
pub(crate) struct Declarations<'a, 'p> {
    audit: &'a Audit<'p>,
    reorder: bool,
    look: &'a Look,
    /// The text of each body that several records share, so that it is rendered only once. Only
    /// records without a tag or typedef use it, since their text has no name in it.
    shared: HashMap<BodyId, OnceLock<String>>,
}

impl<'a, 'p> Declarations<'a, 'p> {
    /// With `reorder`, each record is in its best order and has an assertion of its size.
    pub(crate) fn new(audit: &'a Audit<'p>, reorder: bool, look: &'a Look) -> Self {
        let program = audit.program;
        let mut is_used = vec![false; program.bodies.len()];
        let bodies = program.records.iter().map(|record| record.body).filter(|_| !reorder);
        let repeated = bodies.filter(|body| std::mem::replace(&mut is_used[body.index()], true));
        let shared = repeated.map(|body| (body, OnceLock::new())).collect();
        Declarations { audit, reorder, look, shared }
    }

    /// Writes one record.
    pub(crate) fn write(&self, id: RecordId, out: &mut String) {
        let Declarations { audit, reorder, .. } = *self;
        let (program, layouts, record) = (audit.program, audit.layouts(), &audit.program[id]);
        let language = program[record.unit].language;
        let best = reorder.then(|| audit.best(id)).flatten();
        let reordered = best.and_then(|best| layouts.reordered(id, best));
        let layout = reordered.as_ref().unwrap_or(&layouts[id]);
        if let Some(place) = record.place {
            comment(
                &[program[place.file].relative_path(), ":", itoa::Buffer::new().format(place.line)],
                0,
                out,
            );
        }
        if let Some(best) = best {
            let sizes = format!(
                "{} -> {} bytes: ",
                layouts[id].size.unwrap_or_default().bytes(),
                best.size.bytes()
            );
            comment(&[&sizes, &listed(moves(audit, id), 12), "."], 0, out);
            comment(&[caution(language)], 0, out);
            if language == Language::Cpp {
                comment(
                    &["Only the data members are shown: keep their access and initialisers."],
                    0,
                    out,
                );
            }
        } else if reorder {
            comment(&[&no_better_order(audit, id)], 0, out);
        }
        let mut printer = Printer::new(self, id);
        let name = if reorder { unscoped(&record.name, language) } else { &record.name };
        printer.outermost(id, name, layout, out);
        if reorder && language == Language::C {
            printer.typedefs(id, out);
        }
        if let Some((best, subject)) = best.zip(spelling(program, id, name)) {
            // The pasted type may come out smaller still: if it is packed in a way that left no
            // trace, or if a type inside it is reordered too. Then assert only an upper bound.
            let is_exact = layout.size == Some(best.size)
                && program.within(id).skip(1).all(|inner| audit.best(inner).is_none());
            let relation = if is_exact { "==" } else { "<=" };
            assert_size(&subject, relation, best.size.bytes(), language, out);
        }
    }
}

/// A compile-time check that the size of the type `subject` is `==` or `<=` to `size` bytes.
fn assert_size(subject: &str, relation: &str, size: u64, language: Language, out: &mut String) {
    _ = match language {
        Language::Rust => {
            writeln!(out, "const _: () = assert!(size_of::<{subject}>() {relation} {size});")
        }
        // Go has no static assertion, but refuses an array of negative length.
        Language::Go => writeln!(out, "var _ [{size} - unsafe.Sizeof({subject}{{}})]byte"),
        _ => {
            let keyword = assert_keyword(language);
            writeln!(out, "{keyword}(sizeof({subject}) {relation} {size}, \"unexpected size\");")
        }
    };
}

fn assert_keyword(language: Language) -> &'static str {
    if language == Language::Cpp { "static_assert" } else { "_Static_assert" }
}

/// A name without its scopes, as its declaration writes it: `net::Box<a::B>` becomes `Box<a::B>`.
fn unscoped(name: &str, language: Language) -> &str {
    let stem = name.split(['<', '[']).next().unwrap_or(name);
    let separators: &[char] = if language == Language::Go { &['.'] } else { &[':'] };
    &name[stem.rfind(separators).map_or(0, |at| at + 1)..]
}

/// How source code refers to a record: `struct name` for a C tag, and otherwise the name. `None` if
/// the record has neither a tag nor a typedef.
fn spelling(program: &Program, id: RecordId, name: &str) -> Option<String> {
    match (program[id].naming, program.language(id)) {
        (Naming::Tag(_), Language::C) => {
            Some(format!("{} {name}", program.body(id).keyword.as_str()))
        }
        (Naming::Tag(_) | Naming::Typedef(_), _) => Some(name.to_owned()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_cannot_be_closed_from_inside() {
        let mut out = String::new();
        comment(&["src/*", "/a.h"], 1, &mut out);
        assert_eq!(out, "\t/* src/* /a.h */\n");
    }

    #[test]
    fn scopes_are_dropped_from_the_name_but_not_from_its_arguments() {
        assert_eq!(unscoped("a::b::Box<c::D>", Language::Cpp), "Box<c::D>");
        assert_eq!(unscoped("main.List[os.File]", Language::Go), "List[os.File]");
        assert_eq!(unscoped("packet.header", Language::C), "packet.header");
    }
}
