//! The entries of an indexed unit: their attributes, and what they refer to (DWARF 5, section
//! 7.5.5, class `reference`).

use gimli::{AttributeValue, DwTag, constants as dw};

use super::plan::Plan;
use super::{
    At, Decoder, Entry, EntryAttributes, EntryKind, Failure, Jump, Lookup, Strings, Value,
};
use crate::problem::Cause;

/// How many typedefs and qualifiers [`Entries::peel`] looks through.
const MOST_LAYERS: usize = 64;

/// The file that a unit lies in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Home {
    Main,
    /// The supplement, to which dwz moves what several files have in common.
    Shared,
    /// A `.dwo` or `.dwp`.
    Split,
}

/// An entry in another unit of the same object file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Remote {
    /// An offset in `.debug_info`.
    Main(u64),
    /// An offset in the `.debug_info` of the supplement.
    Shared(u64),
    /// The type of the type unit with this signature.
    Signature(u64),
}

/// What an attribute refers to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Reference {
    /// There is no such attribute.
    #[default]
    Absent,
    Local(At),
    Remote(Remote),
    /// An entry of a kind that holes does not read.
    Unread,
}

impl Reference {
    pub(crate) fn remote(self) -> Option<Remote> {
        if let Reference::Remote(remote) = self { Some(remote) } else { None }
    }

    pub(crate) fn local(self) -> Option<At> {
        if let Reference::Local(at) = self { Some(at) } else { None }
    }
}

/// A unit that has been indexed.
pub(crate) struct Entries<'a> {
    pub decoder: Decoder<'a, 'a>,
    pub index: Lookup<'a>,
    pub strings: Strings<'a>,
    pub home: Home,
    /// The unit's offset in its section.
    pub start: u64,
    /// Whether the unit may be C++ from clang, whose names need more work than gcc's.
    pub may_be_clang_cpp: bool,
}

impl<'a> Entries<'a> {
    pub(crate) fn all(&self) -> std::ops::Range<At> {
        0..self.index.entries.len() as At
    }

    #[inline]
    pub(crate) fn entry(&self, at: At) -> &'a Entry {
        &self.index.entries[at as usize]
    }

    #[inline]
    pub(crate) fn plan(&self, at: At) -> &'a Plan {
        self.decoder.plan(self.entry(at))
    }

    #[inline]
    pub(crate) fn tag(&self, at: At) -> DwTag {
        self.plan(at).tag
    }

    #[inline]
    pub(crate) fn kind(&self, at: At) -> EntryKind {
        self.entry(at).kind
    }

    /// The attributes that a type may be built from. Reading any other fails an assertion.
    #[inline]
    pub(crate) fn parts(&self, at: At) -> EntryAttributes<'a, '_> {
        self.decoder.parts(self.entry(at))
    }

    /// All attributes, for what is not part of a type and so is read again in every unit.
    #[inline]
    pub(crate) fn attributes(&self, at: At) -> EntryAttributes<'a, '_> {
        EntryAttributes { only_parts: false, ..self.parts(at) }
    }

    /// An entry's name, which is empty if it has none.
    pub(crate) fn name(&self, attributes: &EntryAttributes<'a, '_>) -> Result<&'a [u8], Cause> {
        attributes.get(dw::DW_AT_name).map_or(Ok(&[]), |value| self.strings.get(value))
    }

    pub(crate) fn template_arguments(&self, at: At) -> impl Iterator<Item = At> + use<'a> {
        let index = self.index;
        let is_argument =
            move |&child: &At| index.entries[child as usize].kind == EntryKind::TemplateArgument;
        index.children(at).filter(is_argument)
    }

    /// The offset of the first of an entry's children that the index leaves out, if there are any.
    /// Those are the constants of an enum (DWARF 5, section 5.9), and in C perhaps the members,
    /// parameters or bounds of a type.
    #[inline(always)]
    pub(crate) fn left_out(&self, at: At) -> gimli::Result<Option<usize>> {
        let entry = self.entry(at);
        let may_be = entry.end == at + 1 && self.index.least_jump == Jump::InC;
        if may_be || entry.kind == EntryKind::Enum { self.decoder.inside(entry) } else { Ok(None) }
    }

    /// The left-out child of `parent` at an offset, and the offset of the next. After the last it
    /// is `None`.
    #[inline]
    pub(crate) fn left_out_at(
        &self,
        parent: At,
        offset: usize,
    ) -> Result<Option<(Entry, usize)>, Failure> {
        let Some((child, end)) = self.decoder.entry_at(offset)? else { return Ok(None) };
        let is_leaf = !self.decoder.plan(&child).stride.has_children;
        match (self.kind(parent), child.kind) {
            (EntryKind::Record, EntryKind::Member)
            | (EntryKind::Function, EntryKind::Parameter)
            | (EntryKind::Array, EntryKind::Subrange)
            | (EntryKind::Enum, EntryKind::Enumerator)
                if is_leaf =>
            {
                Ok(Some((Entry { parent, ..child }, end)))
            }
            // Rust lists an enum's methods after its constants.
            (EntryKind::Enum, _) => Ok(None),
            _ => Err(Cause::Damaged("a type holds more than its parts".into()).into()),
        }
    }

    /// Visits the children of an entry, whether or not the index has them.
    #[inline]
    pub(crate) fn each_child(
        &self,
        at: At,
        mut visit: impl FnMut(Entry) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let Some(mut offset) = self.left_out(at)? else {
            return self.index.children(at).try_for_each(|child| visit(*self.entry(child)));
        };
        while let Some((child, next)) = self.left_out_at(at, offset)? {
            visit(child)?;
            offset = next;
        }
        Ok(())
    }

    /// The index of a child that is not a member, and so cannot have been left out.
    pub(crate) fn index_of(&self, child: &Entry) -> At {
        self.index.find(child.offset as usize).unwrap_or_default()
    }

    /// The entry at an offset from the unit's start.
    #[inline]
    pub(crate) fn local(&self, offset: usize) -> Reference {
        self.index.find(offset).map_or(Reference::Unread, Reference::Local)
    }

    /// How other units refer to an offset in this unit's section.
    pub(crate) fn remote(&self, offset: u64) -> Remote {
        if self.home == Home::Shared { Remote::Shared(offset) } else { Remote::Main(offset) }
    }

    /// What the value of an attribute refers to.
    pub(crate) fn reference(&self, value: Option<Value<'a>>) -> Reference {
        let Some(value) = value else { return Reference::Absent };
        Reference::Remote(match value {
            AttributeValue::UnitRef(offset) => return self.local(offset.0),
            AttributeValue::DebugInfoRef(offset) => {
                let within = (offset.0 as u64).checked_sub(self.start);
                match within.filter(|&within| within < self.decoder.bytes.len() as u64) {
                    Some(within) => return self.local(within as usize),
                    None => self.remote(offset.0 as u64),
                }
            }
            AttributeValue::DebugInfoRefSup(offset) => Remote::Shared(offset.0 as u64),
            AttributeValue::DebugTypesRef(signature) => Remote::Signature(signature.0),
            _ => return Reference::Unread,
        })
    }

    /// What an entry's `DW_AT_type` refers to.
    pub(crate) fn type_of(&self, attributes: &EntryAttributes<'a, '_>) -> Reference {
        self.reference(attributes.get(dw::DW_AT_type))
    }

    /// The entry under any typedefs and qualifiers, if this unit has it.
    pub(crate) fn peel(&self, ty: Reference) -> Option<At> {
        self.look_through(ty, &[EntryKind::Typedef, EntryKind::Qualifier])
    }

    /// Follows `DW_AT_type` up to the first entry that is of none of these kinds.
    #[inline(never)]
    pub(crate) fn look_through(&self, ty: Reference, kinds: &[EntryKind]) -> Option<At> {
        let layers = std::iter::successors(ty.local(), |&at| self.type_of(&self.parts(at)).local());
        layers.take(MOST_LAYERS).find(|&at| !kinds.contains(&self.kind(at)))
    }

    /// The size in bytes of an entry's type, if that is a scalar or an enum of this unit.
    pub(crate) fn scalar_size(&self, attributes: &EntryAttributes<'a, '_>) -> Option<u64> {
        self.parts(self.peel(self.type_of(attributes))?).number(dw::DW_AT_byte_size)
    }
}
