//! Finding evidence that a C++ class is no POD, and so lends its tail padding to derived classes
//! (Itanium C++ ABI, section 1.1, "POD for the purpose of layout").
//!
//! DWARF does not say so directly, and the evidence differs from unit to unit: gcc lists a template
//! constructor only where it is used, and clang a constructor's body only where it is compiled. If
//! it were part of a class's fingerprint, one class would become several. So each unit reports what
//! it sees, and a class is no POD if any unit says so.

use foldhash::HashSet;
use gimli::constants as dw;

use super::record::{access, takes_room};
use crate::load::dwarf::decode::Failure;
use crate::load::dwarf::decode::{At, Entries, EntryKind};
use crate::model::{Access, TypeId};

/// The classes that a thread has reported, by id, so that their repeats need no second look.
#[derive(Default)]
pub(crate) struct NonPods(Vec<bool>);

/// Looks for the evidence in one unit.
pub(crate) struct PodEvidence<'a> {
    entries: &'a Entries<'a>,
    reported: &'a mut NonPods,
    by_clang: bool,
    /// The declarations of the functions that have a body in this unit.
    defined: Option<HashSet<At>>,
}

impl<'a> PodEvidence<'a> {
    pub(crate) fn new(entries: &'a Entries<'a>, by_clang: bool, reported: &'a mut NonPods) -> Self {
        PodEvidence { entries, reported, by_clang, defined: None }
    }

    /// Whether the entry `at` shows that the class `id` is no POD, and that is not yet reported.
    #[inline]
    pub(crate) fn is_news(&mut self, at: At, id: TypeId) -> Result<bool, Failure> {
        let index = id.0 as usize;
        if self.reported.0.get(index) == Some(&true) || !self.is_no_pod(at)? {
            return Ok(false);
        }
        self.reported.0.resize(self.reported.0.len().max(index + 1), false);
        self.reported.0[index] = true;
        Ok(true)
    }

    fn is_no_pod(&mut self, class: At) -> Result<bool, Failure> {
        let entries = self.entries;
        let convention = entries.attributes(class).number(dw::DW_AT_calling_convention);
        if convention == Some(dw::DW_CC_pass_by_reference.0.into()) {
            return Ok(true);
        }
        for child in entries.index.children(class) {
            let is_evidence = match entries.kind(child) {
                EntryKind::Member if entries.tag(child) == dw::DW_TAG_inheritance => true,
                EntryKind::Member => {
                    access(entries, entries.entry(child)) != Access::Public
                        && takes_room(entries, entries.entry(child))
                }
                EntryKind::Subprogram => self.is_user_provided_special(class, child)?,
                _ => false,
            };
            if is_evidence {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a member function is surely a constructor or destructor that the user wrote.
    fn is_user_provided_special(&mut self, class: At, function: At) -> Result<bool, Failure> {
        let (entries, attributes) = (self.entries, self.entries.attributes(function));
        // Neither has a result. That is checked first, since reading a name is likely to miss the
        // cache.
        if attributes.has(dw::DW_AT_type) {
            return Ok(false);
        }
        let generated = attributes.has(dw::DW_AT_artificial)
            || attributes.has(dw::DW_AT_deleted)
            || attributes.number(dw::DW_AT_defaulted) == Some(dw::DW_DEFAULTED_in_class.0.into());
        if generated {
            return Ok(false);
        }
        let stem = |at| {
            let name = entries.name(&entries.attributes(at))?;
            Ok::<_, Failure>(&name[..memchr::memchr(b'<', name).unwrap_or(name.len())])
        };
        let name = stem(function)?;
        let is_special = name.starts_with(b"~") || !name.is_empty() && name == stem(class)?;
        // clang does not mark `= default`, but gives a trivial function no body.
        Ok(is_special && (!self.by_clang || self.has_body(function)))
    }

    fn has_body(&mut self, declaration: At) -> bool {
        let entries = self.entries;
        let defined = self.defined.get_or_insert_with(|| {
            let functions = entries.all().filter(|&at| entries.kind(at) == EntryKind::Subprogram);
            let specification = |at| entries.attributes(at).get(dw::DW_AT_specification);
            functions.filter_map(|at| entries.reference(specification(at)).local()).collect()
        });
        defined.contains(&declaration)
    }
}
