//! How much of an entry a type depends on, and which entries hold its name and scope.
//!
//! The fingerprint and the builder must walk the same way, or one would miss what the other reads.
//! So both take their steps from here.

use gimli::constants as dw;

use super::{Digest, Digests};
use crate::load::dwarf::decode::Failure;
use crate::load::dwarf::decode::{At, Entries, EntryKind, Reference, Remote};

/// How many declarations one definition may complete, each through the next.
pub(crate) const MOST_ORIGINS: usize = 8;

/// How much of a type matters. Stopping at the names behind pointers keeps the walk short, and
/// keeps a struct the same whether or not its unit defines what it points to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum View {
    /// All of it, as for a member's type.
    Whole,
    /// Only what it takes to spell it, as for what a pointer points to.
    Spelling,
    /// Only its name, even if it has none, as for a scope.
    Name,
}

impl View {
    /// The plainest view that gives the same type for this entry: `int` is the same in all three.
    #[inline(always)]
    pub(crate) fn narrowed(self, entries: &Entries<'_>, at: At) -> View {
        match (entries.kind(at), self) {
            (EntryKind::Namespace | EntryKind::Subprogram, _) => View::Name,
            (_, View::Whole) => self,
            (EntryKind::Qualifier | EntryKind::Array, _) => View::Spelling,
            (kind, _) if kind.is_nominal() && (self == View::Name || entries.plan(at).named) => {
                View::Name
            }
            _ => View::Whole,
        }
    }

    /// The view in which an entry of this kind sees `target`, the type that it refers to.
    #[inline(always)]
    pub(crate) fn of_target(
        self,
        entries: &Entries<'_>,
        kind: EntryKind,
        target: Reference,
    ) -> View {
        let is_function = |at| entries.kind(at) == EntryKind::Function;
        match kind {
            // A pointer to a member function is twice as wide, even if a typedef hides that.
            EntryKind::MemberPointer if entries.peel(target).is_some_and(is_function) => {
                View::Whole
            }
            EntryKind::Pointer | EntryKind::MemberPointer | EntryKind::Function => View::Spelling,
            _ => self,
        }
    }
}

/// What an entry gives in a view.
pub(crate) enum Gives {
    /// A type in another unit, for which the entry is a stub (DWARF 5, section 3.1.4).
    Remote(Remote),
    /// Its name, which is all that was asked for.
    Name,
    /// Its name, although more was asked for: this unit only declares the record.
    Declaration,
    /// The type that it describes.
    Content,
}

/// The entries that hold a name. A definition may leave both to its declaration (DWARF 5, section
/// 2.13.2).
pub(crate) struct Named {
    /// The entry with `DW_AT_name`.
    pub holder: At,
    /// The name as a digest has it, or 0.
    pub name: u64,
    /// The enclosing namespace, class or function, or 0 for the unit.
    pub scope: At,
}

impl Digests<'_> {
    #[inline(always)]
    pub(crate) fn gives(&self, at: At, view: View, digest: &Digest) -> Result<Gives, Failure> {
        let (kind, mut origin) = (self.entries.kind(at), digest.origin);
        for _ in 0..MOST_ORIGINS {
            let Reference::Local(next) = origin else { break };
            origin = self.outline(next)?.origin;
        }
        Ok(match (digest.other, origin) {
            (Reference::Remote(remote), _) if kind != EntryKind::MemberPointer => {
                Gives::Remote(remote)
            }
            (_, Reference::Remote(remote)) if view == View::Name => Gives::Remote(remote),
            _ if view == View::Name => Gives::Name,
            _ if digest.declaration && kind == EntryKind::Record => Gives::Declaration,
            _ => Gives::Content,
        })
    }

    #[inline(always)]
    pub(crate) fn named(&self, at: At, digest: &Digest) -> Result<Named, Failure> {
        let (mut holder, mut name, mut scoped, mut origin) = (at, digest.name, at, digest.origin);
        for _ in 0..MOST_ORIGINS {
            let Reference::Local(next) = origin else { break };
            let digest = self.decoded(self.entries.entry(next))?;
            (scoped, origin) = (next, digest.origin);
            if name == 0 {
                (holder, name) = (next, digest.name);
            }
        }
        Ok(Named { holder, name, scope: self.entries.entry(scoped).parent })
    }

    /// Whether `at` is a template instance whose name, which `holder` has, leaves out the
    /// arguments. clang's `-gsimple-template-names` does that.
    #[inline(always)]
    pub(crate) fn lacks_arguments(&self, at: At, holder: At) -> Result<bool, Failure> {
        Ok(self.entries.may_be_clang_cpp && self.has_a_simple_name(at, holder)?)
    }

    fn has_a_simple_name(&self, at: At, holder: At) -> Result<bool, Failure> {
        let entries = self.entries;
        if entries.template_arguments(at).next().is_none() {
            return Ok(false);
        }
        let name = entries.attributes(holder).get(dw::DW_AT_name);
        let name = name.map(|value| entries.strings.get(value)).transpose()?;
        Ok(name.is_some_and(|name| !name.ends_with(b">")))
    }
}
