//! Building an entry's name with its scopes, and its place (DWARF 5, sections 2.14 and 2.15).

use gimli::constants as dw;

use super::types::text;
use super::{Builder, clang};
use crate::load::dwarf::decode::Failure;
use crate::load::dwarf::decode::{At, Entry, integer};
use crate::load::dwarf::identity::View;
use crate::model::{Argument, Name, Place, TypeId};

impl Builder<'_> {
    pub(super) fn name(&mut self, at: At) -> Result<Name, Failure> {
        let (entries, digests) = (self.entries, self.fingerprints.digests);
        let named = digests.named(at, &digests.outline(at)?)?;
        let text = match entries.name(&entries.parts(named.holder))? {
            [] if entries.tag(at) == dw::DW_TAG_namespace => "(anonymous namespace)".into(),
            name if entries.may_be_clang_cpp => clang::without_folders(text(name)),
            name => text(name),
        };
        let mut arguments = digests.lacks_arguments(at, named.holder)?.then(Vec::new);
        if let Some(arguments) = &mut arguments {
            self.add_arguments(at, arguments)?;
        }
        let arguments = arguments.map(Vec::into_boxed_slice);
        Ok(Name { scope: self.scope(named.scope)?, text, arguments })
    }

    /// The name of a namespace, class or function. The unit itself is no scope.
    pub(super) fn scope(&mut self, at: At) -> Result<Option<TypeId>, Failure> {
        (at != 0).then(|| self.type_at(at, View::Name)).transpose()
    }

    /// Adds a template's arguments, with those of a pack in its place (DWARF 5, section 2.23).
    fn add_arguments(&mut self, at: At, arguments: &mut Vec<Argument>) -> Result<(), Failure> {
        let entries = self.entries;
        for child in entries.template_arguments(at) {
            if entries.tag(child) == dw::DW_TAG_GNU_template_parameter_pack {
                self.add_arguments(child, arguments)?;
                continue;
            }
            let parts = entries.parts(child);
            let value = parts.get(dw::DW_AT_const_value).and_then(integer);
            arguments.push(match (parts.get(dw::DW_AT_GNU_template_name), value) {
                (Some(name), _) => Argument::Text(text(entries.strings.get(name)?)),
                (_, Some(value)) => Argument::Value(self.type_of(&parts, View::Spelling)?, value),
                _ => Argument::Type(self.type_of(&parts, View::Spelling)?),
            });
        }
        Ok(())
    }

    /// Where an entry is declared, if it gives both a file and a line.
    pub(super) fn place(&mut self, entry: &Entry) -> Result<Option<Place>, Failure> {
        let (file, position) = self.fingerprints.digests.place(entry)?;
        let (line, column) = (position as u32, (position >> 32) as u32);
        let has_line = line > 0 || self.entries.decoder.parts(entry).has(dw::DW_AT_decl_line);
        Ok(self.fingerprints.files.get(file).filter(|_| has_line).map(|file| Place {
            file,
            line,
            column,
        }))
    }
}
