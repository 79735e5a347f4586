//! What rustc says indirectly: an enum's variants are structs of their own, and an unsized tail looks like one element.

use foldhash::HashMap;

use super::Linker;
use crate::model::{Keyword, Language, MAX_DEPTH, Member, Naming, Record, RecordId, Type, TypeId};

impl Linker {
    /// Moves each variant's fields into its enum and marks unsized tails. Returns which records were only variants.
    pub(super) fn complete_rust(&mut self) -> Vec<bool> {
        let mut absorbed = vec![false; self.program.records.len()];
        let is_rust = |linker: &Linker, id: RecordId| linker.program.language(id) == Language::Rust;
        let rust: Vec<RecordId> =
            self.program.record_ids().filter(|&id| is_rust(self, id)).collect();
        let mut by_tag: HashMap<_, Vec<_>> = HashMap::default();
        for &id in &rust {
            if let Naming::Tag(tag) = self.program[id].naming {
                by_tag.entry(tag).or_default().push(id);
            }
            if self.program.body(id).keyword == Keyword::Enum {
                self.absorb_variants(id, &mut absorbed);
            }
        }
        for &id in &rust {
            let Some(pointee) = self.unsized_pointee(&self.program[id]) else { continue };
            match self.program[pointee] {
                Type::Record(record) => self.mark_tail(record),
                _ => by_tag
                    .get(&pointee)
                    .into_iter()
                    .flatten()
                    .for_each(|&record| self.mark_tail(record)),
            }
        }
        absorbed
    }

    fn absorb_variants(&mut self, id: RecordId, absorbed: &mut [bool]) {
        let mut members = Vec::new();
        for member in std::mem::take(&mut self.program.bodies[id.index()].members).iter() {
            let (variant, fields) = match (member.variant, &self.program[member.ty]) {
                (Some(variant), &Type::Record(fields))
                    if self.program.body(fields).keyword != Keyword::Enum =>
                {
                    (variant, fields)
                }
                _ => {
                    members.push(member.clone());
                    continue;
                }
            };
            absorbed[fields.index()] = true;
            let placed = |field: &Member| Member {
                variant: Some(variant),
                offset: field.offset.zip(member.offset).map(|(a, b)| a + b),
                ..field.clone()
            };
            members.extend(self.program.body(fields).members.iter().map(placed));
            self.program.bodies[id.index()].variants[variant as usize].name = member.name.clone();
        }
        self.program.bodies[id.index()].members = members.into();
    }

    /// What a wide pointer points to, unless it is a slice, whose elements are sized.
    fn unsized_pointee(&self, record: &Record) -> Option<TypeId> {
        let [data, length] = &self.program[record.body].members[..] else { return None };
        let Type::Pointer { target, .. } = *self.program.peel(data.ty) else { return None };
        let pointee = self.program.spell(target, Language::Rust);
        let is_wide = (&*data.name, &*length.name) == ("data_ptr", "length");
        (is_wide
            && record.name.contains(&pointee)
            && !record.name.contains(&format!("[{pointee}]")))
        .then_some(target)
    }

    fn mark_tail(&mut self, mut id: RecordId) {
        for _ in 0..MAX_DEPTH {
            let name = self.program[id].name.clone();
            let Some(last) = self.program.body(id).members.last() else { return };
            // The tail is a record with a tail of its own, unless the name shows a slice of that record.
            match *self.program.peel(last.ty) {
                Type::Record(inner)
                    if !name.contains(&format!("[{}]", self.program[inner].name))
                        && self.has_tail(inner) =>
                {
                    id = inner
                }
                _ => {
                    let members = &mut self.program.bodies[id.index()].members;
                    members[members.len() - 1].unsized_tail = true;
                    return;
                }
            }
        }
    }

    /// Whether a record's last member is marked, or runs past its end, or has a slice in its name.
    fn has_tail(&self, id: RecordId) -> bool {
        let (record, body) = (&self.program[id], self.program.body(id));
        let runs_out = |last: &Member| last.unsized_tail || last.offset >= body.size;
        body.members.last().is_some_and(runs_out)
            || record.name.contains("<[")
            || record.name.contains("<str")
    }
}
