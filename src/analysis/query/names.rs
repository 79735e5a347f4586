//! Finding records by name and by pattern.
//!
//! Users type `Node` for `app::Node`, a typedef for a tag, and template arguments with their own
//! spacing. So a name is tried as a full name, then as an unqualified one, then as a glob. The
//! first meaning that matches any record wins, so that a full name never brings in its namesakes.

use rayon::prelude::*;
use wildmatch::WildMatch;

use crate::model::{Naming, Program, RecordId, Type, TypeId};
use crate::text::{clean, listed, shortened};

/// Globs over names. Only `*` and `?` are special, since names have brackets and braces of their
/// own.
#[derive(Clone, Debug, Default)]
pub struct Patterns(Vec<WildMatch>);

impl Patterns {
    /// Compiles the globs.
    pub fn new<T: AsRef<str>>(patterns: impl IntoIterator<Item = T>) -> Patterns {
        Patterns(patterns.into_iter().map(|pattern| WildMatch::new(pattern.as_ref())).collect())
    }

    /// Whether there are no globs.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any glob matches `text`.
    pub(crate) fn is_match(&self, text: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(text))
    }

    /// Whether any glob matches a record's name or one of its typedefs.
    pub(crate) fn matches(&self, program: &Program, id: RecordId) -> bool {
        !self.is_empty()
            && (self.is_match(&program[id].name)
                || program.aliases(id).iter().any(|alias| self.is_match(alias)))
    }
}

/// A name that matches no record.
#[derive(Debug, thiserror::Error)]
#[error("no type is named {name}. {advice}")]
pub struct NoSuchType {
    name: String,
    advice: String,
}

/// The records that a user means by a name: a tag or typedef, with or without its scopes, or a
/// glob.
pub fn find(program: &Program, name: &str) -> Result<Vec<RecordId>, NoSuchType> {
    let name = ["struct ", "union ", "class "]
        .iter()
        .find_map(|keyword| name.strip_prefix(keyword))
        .unwrap_or(name)
        .trim();
    // Names are compared without spaces, and from the end, where a missing scope does not matter.
    fn letters(text: &str) -> impl Iterator<Item = u8> {
        text.bytes().rev().filter(|&byte| byte != b' ')
    }
    let is_exact = |full: &str| letters(full).eq(letters(name));
    let is_unqualified = |full: &str| {
        let mut rest = letters(full);
        letters(name).all(|letter| rest.next() == Some(letter))
            && matches!(rest.next(), Some(b':' | b'/' | b'.'))
    };
    // Spelling out aliases is slow, so it is done only for typedefs with the right last letter.
    let last_letter = name.bytes().last();
    let may_be_alias = |&typedef: &TypeId| match &program[typedef] {
        Type::Typedef { name, .. } => name.text.bytes().last() == last_letter,
        _ => false,
    };
    let is_called = |id: RecordId, test: &dyn Fn(&str) -> bool| {
        test(&program[id].name)
            || program[id].typedefs.iter().any(may_be_alias)
                && program.aliases(id).iter().any(|alias| test(alias))
    };
    let glob = Patterns::new(name.contains(['*', '?']).then_some(name));
    let meanings: [&(dyn Fn(RecordId) -> bool + Sync); 3] = [
        &|id| is_called(id, &is_exact),
        &|id| program[id].naming != Naming::Member && is_called(id, &is_unqualified),
        &|id| glob.matches(program, id),
    ];
    let mut found = meanings
        .iter()
        .map(|means| program.par_record_ids().filter(|&id| means(id)).collect::<Vec<_>>());
    let missing =
        || NoSuchType { name: clean(name.as_bytes()).into_owned(), advice: advice(program, name) };
    let mut found = found.find(|found| !found.is_empty()).ok_or_else(missing)?;
    found.sort_by_key(|&id| &program[id].name);
    Ok(found)
}

/// What to tell a user whose name matched nothing: up to three similar names, if there are any.
fn advice(program: &Program, name: &str) -> String {
    let wanted = name.to_lowercase();
    let likeness = |candidate: &str| {
        let stem = candidate.split('<').next().unwrap_or(candidate);
        let own =
            if wanted.contains("::") { stem } else { stem.rsplit("::").next().unwrap_or(stem) };
        if own.len() > 2 * wanted.len() + 8 {
            0.0
        } else {
            strsim::jaro_winkler(&own.to_lowercase(), &wanted)
        }
    };
    let names = program.par_record_ids().flat_map_iter(|id| program.names(id));
    let mut near: Vec<_> =
        names.map(|name| (likeness(&name), name)).filter(|(score, _)| *score > 0.85).collect();
    near.sort_by(|a, b| {
        b.0.total_cmp(&a.0).then_with(|| (a.1.len(), &a.1).cmp(&(b.1.len(), &b.1)))
    });
    near.dedup();
    if near.is_empty() {
        return "--sizes lists them all. A type that no code uses is recorded only with \
                -fno-eliminate-unused-debug-types"
            .into();
    }
    let nearest = near.iter().take(3).map(|(_, name)| shortened(name, 120));
    format!("Did you mean {}?", listed(nearest, 3))
}
