//! The one definition of "the same type".
//!
//! Two records are the same *declaration* if they have the same name, stand at the same place in
//! the source, are for the same target, and agree in all that a report can show or a rule can test.
//! That takes in the types that they hold by value, however deep, and the names of those that they
//! point to.
//!
//! There is one exception. C and C++, or gcc and clang, describe one header in different words:
//! `_Bool` and `bool`, `long int` and `long`. One edit changes the header for both, so it must stay
//! one declaration with all its instances. So each record has two [`Keys`]. Within an [`Idiom`]
//! the exact one decides, and between idioms the one for the layout.
//!
//! The functions here take the model apart without `..`. A field that is added to the model does
//! not compile until it has been given its part in identity.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::files::FileOrder;
use crate::abi::{Abi, Scalar, standard_typedef};
use crate::model::{
    Argument, Body, Enum, Function, Keyword, Language, MAX_DEPTH, Member, Name, Naming, Place,
    PointerKind, Program, Qualifier, Record, RecordId, Role, Type, TypeId, Variant,
};

/// Hashes of a type's content. Neither has the name or place of the outermost record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Keys {
    /// What every compiler must agree on: which bits each member has, and what they mean.
    pub layout: u64,
    /// That, and how it is all spelled.
    pub exact: u64,
}

/// A way of describing source: a language, a compiler with its flags, and a version of DWARF. The
/// least is the one to show, if there is a choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Idiom {
    language: Language,
    hides_atomics: bool,
    abi: (u8, u64),
}

impl Idiom {
    pub(crate) fn of(program: &Program, id: RecordId) -> Idiom {
        let unit = &program[program[id].unit];
        let (language, hides_atomics) = (unit.language, !unit.records_atomics);
        Idiom { language, hides_atomics, abi: abi_order(unit.abi) }
    }
}

/// An order of rules that is the same in every run, with gcc's first.
pub(crate) fn abi_order(abi: Option<Abi>) -> (u8, u64) {
    (abi.map_or(u8::MAX, |abi| abi.compiler as u8), hash(abi))
}

/// The place that tells a declaration from its namesakes: that of its first named member.
///
/// The record's own place is less sure. For a struct without a tag, gcc gives the line of the brace
/// in C, and that of the keyword in C++.
pub(crate) fn anchor(program: &Program, id: RecordId) -> Option<Place> {
    let members = program.body(id).members.iter().zip(&program[id].member_places);
    let mut fields =
        members.filter(|(member, _)| member.role == Role::Field && !member.name.is_empty());
    fields.find_map(|(_, &place)| place).or(program[id].place)
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// Works out keys, and remembers them.
pub(crate) struct Identity<'a> {
    program: &'a Program,
    files: &'a FileOrder,
    records: HashMap<RecordId, Keys>,
    spellings: HashMap<TypeId, u64>,
    /// How many calls are open. A damaged file may have a cycle, which this ends.
    depth: usize,
}

impl<'a> Identity<'a> {
    pub(crate) fn new(program: &'a Program, files: &'a FileOrder) -> Self {
        let (records, spellings) = Default::default();
        Identity { program, files, records, spellings, depth: 0 }
    }

    fn nested<T: Default>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = if self.depth > 2 * MAX_DEPTH { T::default() } else { work(self) };
        self.depth -= 1;
        result
    }

    /// The keys of a record's content.
    pub(crate) fn record(&mut self, id: RecordId) -> Keys {
        if let Some(&keys) = self.records.get(&id) {
            return keys;
        }
        let keys = self.nested(|this| this.content(id));
        *self.records.entry(id).or_insert(keys)
    }

    fn content(&mut self, id: RecordId) -> Keys {
        // The name and the place are compared beside the keys, and the unit gives the idiom. The
        // two lists are filled in from the result.
        let Record {
            name: _,
            naming: _,
            scope: _,
            place: _,
            unit: _,
            rival_units: _,
            typedefs: _,
            body,
            member_places,
        } = &self.program[id];
        // `pod` is evidence, which merging gathers from every copy. `depth` follows from the rest.
        let Body { keyword, size, align, members, variants, pod: _, depth: _ } =
            &self.program[*body];
        let [mut layout, mut exact] = [(); 2].map(|()| FixedState::default().build_hasher());
        // gcc repeats a member's alignment on its record, and clang does not.
        let most_aligned = members.iter().map(|member| member.align).fold(*align, Option::max);
        (*keyword == Keyword::Union, size, most_aligned).hash(&mut layout);
        // `class` is not told from `struct`: gcc takes the word from an `extern template` if the
        // unit has one.
        align.hash(&mut exact);
        for Variant { name, discriminant } in variants {
            (name, discriminant).hash(&mut layout);
        }
        for (member, &place) in members.iter().zip(member_places) {
            let Member { name, ty, role, access, offset, width, align, variant, unsized_tail } =
                member;
            let (field_name, ty) = ((*role == Role::Field).then_some(name), self.held(*ty));
            (field_name, role, offset, width, variant, unsized_tail, ty.layout).hash(&mut layout);
            (name, access, align, self.files.line(place), ty.exact).hash(&mut exact);
        }
        layout.finish().hash(&mut exact);
        Keys { layout: layout.finish(), exact: exact.finish() }
    }

    /// The keys of a type that is held by value.
    pub(crate) fn held(&mut self, id: TypeId) -> Keys {
        let program = self.program;
        let [mut layout, mut exact] = [(); 2].map(|()| FixedState::default().build_hasher());
        // As a set, since compilers put them in any order, and on an array or on its elements.
        let (mut is_const, mut is_volatile) = (false, false);
        let (mut is_named, mut is_standard) = (false, false);
        for layer in program.layers(id) {
            if let Type::Typedef { name, align, .. } = layer {
                // A report shows the outermost name. Under it, how `intptr_t` is built depends on
                // which system header came first, and how `string::pointer` is built on `-std`.
                let has_meaning = standard_typedef(&name.text).is_some();
                let is_plumbing = is_standard || is_named && name.scope.is_some() && !has_meaning;
                (is_named, is_standard) = (true, is_standard || has_meaning);
                if is_plumbing && align.is_none() {
                    continue;
                }
            }
            std::mem::discriminant(layer).hash(&mut exact);
            match layer {
                Type::Void | Type::Unknown | Type::Function(_) => {}
                Type::Qualified { qualifier, target: _ } => {
                    is_const |= *qualifier == Qualifier::Const;
                    is_volatile |= *qualifier == Qualifier::Volatile;
                    qualifier.hash(&mut exact);
                }
                // A typedef's place only helps to name a record.
                Type::Typedef { name, align, target: _, place: _ } => {
                    (self.name(name), align).hash(&mut exact);
                }
                Type::Array { extent, vector, element: _ } => {
                    (0u8, extent.count(), vector).hash(&mut layout);
                    extent.hash(&mut exact);
                }
                Type::Scalar { name, size, encoding, class, big_endian } => {
                    // The other classes are typedefs in C and built in in C++, as `wchar_t` is.
                    (1u8, size, encoding, *class == Scalar::Long, big_endian).hash(&mut layout);
                    (name, class).hash(&mut exact);
                }
                Type::Pointer { kind, target, size } => {
                    let is_wide = matches!(kind, PointerKind::Member(_))
                        && matches!(program.peel(*target), Type::Function(_));
                    (2u8, size, is_wide).hash(&mut layout);
                    self.spell(layer).hash(&mut exact);
                }
                Type::Enum(enumeration) => {
                    let Enum { name, size, underlying, scoped, values, place } = &**enumeration;
                    (3u8, size, values).hash(&mut layout);
                    let underlying = underlying.map(|ty| self.nested(|this| this.held(ty).exact));
                    (self.name(name), underlying, scoped, self.files.line(*place)).hash(&mut exact);
                }
                Type::Record(inner) => {
                    let (keys, place) = (self.record(*inner), anchor(program, *inner));
                    (4u8, keys.layout, self.files.line(place)).hash(&mut layout);
                    (keys.exact, self.spell(layer)).hash(&mut exact);
                }
                Type::Named { keyword: _, name: _ } => (5u8, self.spell(layer)).hash(&mut layout),
            }
        }
        (is_const, is_volatile).hash(&mut layout);
        layout.finish().hash(&mut exact);
        Keys { layout: layout.finish(), exact: exact.finish() }
    }

    /// A hash of how a type is written, which is all that matters of one that is pointed to. It is
    /// the same whether a unit defines that type or only names it.
    pub(crate) fn spelling(&mut self, id: TypeId) -> u64 {
        if let Some(&key) = self.spellings.get(&id) {
            return key;
        }
        let key = self.nested(|this| this.spell(&this.program[id]));
        *self.spellings.entry(id).or_insert(key)
    }

    fn spell(&mut self, ty: &Type) -> u64 {
        let program = self.program;
        let kind = std::mem::discriminant(ty);
        // A declaration may say `class` where the definition says `struct`.
        let tagged = |keyword: Option<Keyword>, name: u64| {
            hash((
                keyword.map(|word| if word == Keyword::Class { Keyword::Struct } else { word }),
                name,
            ))
        };
        match ty {
            Type::Void | Type::Unknown => hash(kind),
            Type::Scalar { name, .. } => hash((kind, name)),
            Type::Named { keyword, name } => tagged(*keyword, self.name(name)),
            Type::Typedef { name, .. } => tagged(None, self.name(name)),
            Type::Enum(enumeration) => tagged(Some(Keyword::Enum), self.name(&enumeration.name)),
            Type::Record(id) => match program[*id].naming {
                Naming::Tag(tag) => self.spelling(tag),
                _ => hash((kind, self.files.line(anchor(program, *id)))),
            },
            Type::Qualified { qualifier, target } => {
                hash((kind, qualifier, self.spelling(*target)))
            }
            Type::Array { element, extent, vector } => {
                hash((kind, extent, vector, self.spelling(*element)))
            }
            Type::Pointer { kind: pointer, target, size: _ } => {
                let class =
                    if let PointerKind::Member(class) = pointer { Some(*class) } else { None };
                let class = class.map(|class| self.spelling(class));
                hash((kind, std::mem::discriminant(pointer), class, self.spelling(*target)))
            }
            Type::Function(function) => {
                let Function { result, parameters, variadic, prototyped } = &**function;
                let start = hash((kind, variadic, prototyped, self.spelling(*result)));
                parameters.iter().fold(start, |key, &ty| hash((key, self.spelling(ty))))
            }
        }
    }

    fn name(&mut self, Name { scope, text, arguments }: &Name) -> u64 {
        let start = hash((scope.map(|scope| self.spelling(scope)), text));
        arguments.iter().flatten().fold(start, |key, argument| match argument {
            Argument::Type(ty) => hash((key, self.spelling(*ty))),
            Argument::Value(ty, value) => hash((key, self.spelling(*ty), value)),
            Argument::Text(text) => hash((key, text)),
        })
    }
}

/// A record with a namesake at the same place.
pub(crate) struct Candidate {
    pub id: RecordId,
    pub keys: Keys,
    pub idiom: Idiom,
}

/// Splits records of one name, place and target into the declarations that they are. Each is a run
/// of `candidates`, which this sorts, and starts with the copy to show.
pub(crate) fn declarations(candidates: &mut [Candidate]) -> Vec<&[Candidate]> {
    candidates.sort_by_key(|copy| (copy.keys.layout, copy.idiom, copy.keys.exact));
    let mut declarations = Vec::new();
    for alike in candidates.chunk_by_mut(|a, b| a.keys.layout == b.keys.layout) {
        let disagree =
            |pair: &[Candidate]| pair[0].idiom == pair[1].idiom && pair[0].keys != pair[1].keys;
        if alike.windows(2).any(disagree) {
            alike.sort_by_key(|copy| (copy.keys.exact, copy.idiom));
            declarations.extend(alike.chunk_by(|a, b| a.keys == b.keys));
        } else {
            declarations.push(&*alike);
        }
    }
    declarations
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each copy is a layout key, an exact key and a language. Gives the indices in each group.
    fn grouped(copies: &[(u64, u64, Language)]) -> Vec<Vec<u32>> {
        let candidate = |(&(layout, exact, language), id)| Candidate {
            id: RecordId(id),
            keys: Keys { layout, exact },
            idiom: Idiom { language, hides_atomics: false, abi: (0, 0) },
        };
        let mut candidates: Vec<_> = copies.iter().zip(0..).map(candidate).collect();
        let ids = |group: &[Candidate]| group.iter().map(|copy| copy.id.0).collect();
        declarations(&mut candidates).into_iter().map(ids).collect()
    }

    #[test]
    fn spelling_matters_within_an_idiom_but_not_between_two() {
        use Language::{C, Cpp};
        assert_eq!(grouped(&[(1, 10, Cpp), (1, 11, C), (1, 10, Cpp)]), [[1, 0, 2]]);
        assert_eq!(grouped(&[(1, 10, C), (1, 11, C)]), [[0], [1]]);
        assert_eq!(grouped(&[(1, 10, C), (2, 20, Cpp)]), [[0], [1]]);
        // With two spellings in C, nothing says which of them the third is.
        assert_eq!(grouped(&[(1, 10, C), (1, 11, C), (1, 12, Cpp)]), [[0], [1], [2]]);
    }
}
