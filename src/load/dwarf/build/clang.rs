//! What clang leaves out of its DWARF, or writes into it, and how to make up for that.

use foldhash::HashMap;
use gimli::constants as dw;

use super::types::text;
use super::{Builder, Node};
use crate::abi::{Abi, Compiler};
use crate::load::dwarf::decode::Failure;
use crate::load::dwarf::decode::{At, Entries, EntryKind, mix};
use crate::load::dwarf::identity::View;
use crate::model::{Name, Type};

/// A unit's rules, unless the user has `forced` them. On Windows, nothing in clang's header or
/// producer tells MinGW from MSVC, but the size of `long double` does.
pub(crate) fn refined(
    abi: Option<Abi>,
    forced: bool,
    entries: &Entries<'_>,
) -> Result<Option<Abi>, Failure> {
    let undecided = abi.filter(|abi| abi.compiler == Compiler::Clang && !forced);
    if let Some(family) = undecided.and_then(|abi| abi.name.strip_suffix("-mingw")) {
        for at in entries.index.children(0).filter(|&at| entries.kind(at) == EntryKind::Scalar) {
            let parts = entries.parts(at);
            let size = parts.number(dw::DW_AT_byte_size);
            if entries.name(&parts)? == b"long double" && size == Some(8) {
                return Ok(Abi::named(&format!("{family}-msvc")));
            }
        }
    }
    Ok(abi)
}

/// A name without the folders that clang writes into it, so that it is the same wherever the
/// program is built: `(lambda at /home/a/x.cc:3:9)` becomes `(lambda at x.cc:3:9)`.
pub(crate) fn without_folders(name: Box<str>) -> Box<str> {
    const AT: &str = " at ";
    if !name.contains(AT) {
        return name;
    }
    // A path may hold any character, so only the `:line:column)` after it shows where it ends.
    let ends_path = |before: &str| {
        let mut parts = before.rsplitn(3, ':').take(2);
        parts.all(|number| !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let (mut shortened, mut rest) = (String::new(), &*name);
    while let Some((before, after)) = rest.split_once(AT) {
        let mut closings = after.match_indices(')').map(|(end, _)| end);
        let Some(end) = closings.find(|&end| ends_path(&after[..end])) else { break };
        let file = after[..end].rfind(['/', '\\']).map_or(0, |slash| slash + 1);
        shortened.extend([before, AT, &after[file..end]]);
        rest = &after[end..];
    }
    (shortened + rest).into()
}

/// The arguments at the end of a template instance's name, last first.
fn arguments_backwards(name: &str) -> Vec<&str> {
    let (mut arguments, mut depth, mut end) = (Vec::new(), 0, name.len().saturating_sub(1));
    for (at, byte) in name.bytes().enumerate().rev().take_while(|_| name.ends_with('>')) {
        depth += i32::from(b">)]".contains(&byte)) - i32::from(b"<([".contains(&byte));
        if depth == 0 || depth == 1 && byte == b',' {
            arguments.push(name[at + 1..end].trim());
            end = at;
        }
        if depth == 0 {
            break;
        }
    }
    arguments
}

/// The type's own name in an argument such as `const net::sample_t *[4]`, if it has one.
fn innermost_name(argument: &str) -> Option<&str> {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let unscoped = argument.rsplit("::").next().filter(|unscoped| !unscoped.contains('('))?;
    let mut words = unscoped.split(|c| !is_in_name(c));
    words.find(|word| !matches!(*word, "" | "const" | "volatile"))
}

impl Builder<'_> {
    /// Makes the typedefs that clang left out, for some of the records without a tag.
    ///
    /// If `typedef struct {...} sample_t` is used only as in `std::array<sample_t, 8>`, clang
    /// writes no typedef. But the name of the template instance spells it, and the instance's
    /// arguments say which record it is.
    pub(super) fn recover_typedefs(
        &mut self,
        mut nameless: HashMap<At, u64>,
    ) -> Result<(), Failure> {
        let entries = self.entries;
        let declarator = [EntryKind::Qualifier, EntryKind::Pointer, EntryKind::Array];
        let record_of = |at| entries.look_through(entries.type_of(&entries.parts(at)), &declarator);
        let is_instance =
            |&at: &At| matches!(entries.kind(at), EntryKind::Record | EntryKind::Subprogram);
        for instance in entries.all().filter(is_instance) {
            if nameless.is_empty() {
                break;
            }
            let mut arguments = Vec::new();
            for argument in entries.template_arguments(instance) {
                match entries.tag(argument) {
                    dw::DW_TAG_GNU_template_parameter_pack => {
                        arguments.extend(entries.template_arguments(argument).map(record_of));
                    }
                    _ => arguments.push(record_of(argument)),
                }
            }
            if !arguments.iter().flatten().any(|record| nameless.contains_key(record)) {
                continue;
            }
            let name = without_folders(text(entries.name(&entries.parts(instance))?));
            let spelled = arguments_backwards(&name);
            let pairs = arguments.iter().rev().zip(&spelled);
            for (record, spelled) in pairs.filter(|_| arguments.len() == spelled.len()) {
                let Some((record, name)) = record.zip(innermost_name(spelled)) else { continue };
                let Some(key) = nameless.remove(&record) else { continue };
                self.add_typedef(record, key, name)?;
            }
        }
        Ok(())
    }

    /// Adds a typedef beside the record that has this `key`.
    fn add_typedef(&mut self, record: At, key: u64, name: &str) -> Result<(), Failure> {
        let key = mix(key, xxhash_rust::xxh3::xxh3_64(name.as_bytes()));
        let build = |this: &mut Self| {
            let scope = this.scope(this.entries.entry(record).parent)?;
            let name = Box::new(Name { scope, text: name.into(), arguments: None });
            let target = this.type_at(record, View::Whole)?;
            let typedef = Type::Typedef { name, target, align: None, place: None };
            Ok(Node::Typedef(typedef, this.typedef_scope(record)))
        };
        self.intern(key, build).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_leave_a_name_and_files_stay() {
        for (name, expected) in [
            ("box<(lambda at /home/a/x.cc:3:9)>", "box<(lambda at x.cc:3:9)>"),
            (
                "two<(unnamed struct at C:\\Files (x86)\\a at b\\x.h:1:2), (lambda at ../y.cc:3:4)>",
                "two<(unnamed struct at x.h:1:2), (lambda at y.cc:3:4)>",
            ),
            ("look at (this/that)", "look at (this/that)"),
        ] {
            assert_eq!(&*without_folders(name.into()), expected);
        }
    }

    #[test]
    fn arguments_are_split_outside_brackets() {
        let name = "operator<<<map<int, a>, void (int, b), const n::c *[2]>";
        assert_eq!(arguments_backwards(name), ["const n::c *[2]", "void (int, b)", "map<int, a>"]);
        assert!(arguments_backwards("plain").is_empty());
        assert_eq!(innermost_name("const n::c *[2]"), Some("c"));
        assert_eq!(innermost_name("const c *const"), Some("c"));
        assert_eq!(innermost_name("n::(unnamed struct at x.h:1:2)"), None);
    }
}
