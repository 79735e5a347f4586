//! Putting the nodes that the units built into one graph, with the references between units followed.

use rayon::prelude::*;

use super::{Linker, MOST_HOPS};
use crate::load::dwarf::object::Scanned;
use crate::load::dwarf::store::{Node, Store, lock};
use crate::model::{BodyId, Naming, RecordId, Type, TypeId};

impl Linker {
    /// Of the copies of a node, takes that of the lowest unit.
    pub(super) fn gather(store: Store, objects: &mut [Scanned]) -> Linker {
        let mut files: Vec<_> = lock(&store.files).drain().collect();
        files.sort_by_key(|&(_, id)| id);
        let (count, built) = store.into_built();
        let mut linker = Linker::default();
        linker.program.files = files.into_iter().map(|(file, _)| file.into()).collect();
        let mut types = vec![Type::Unknown; count];
        types[TypeId::VOID.0 as usize] = Type::Void;
        let mut targets: Vec<Option<TypeId>> = vec![None; count];
        for (id, _, node) in built.into_iter().flat_map(|built| built.nodes) {
            let index = id.0 as usize;
            if targets[index].is_some() {
                continue;
            }
            targets[index] = Some(id);
            match node {
                Node::Type(ty) => {
                    linker.typedefs.extend(matches!(ty, Type::Typedef { .. }).then_some(id));
                    types[index] = ty;
                }
                Node::Record(mut record, body) => {
                    record.body = BodyId(linker.nodes.len() as u32);
                    linker.program.bodies.push(*body);
                    types[index] = Type::Record(RecordId(linker.nodes.len() as u32));
                    linker.nodes.push(id);
                    linker.program.records.push(record);
                }
                Node::Variable(declaration) => _ = linker.declarations.insert(id, *declaration),
                Node::Foreign(object, place) => {
                    targets[index] = Some(
                        *objects[object as usize].exports.get(&place).unwrap_or(&TypeId::UNKNOWN),
                    );
                }
            }
        }
        linker.program.types = types;
        if objects.iter().flat_map(|object| &object.units).any(|unit| !unit.references.is_empty()) {
            linker.redirect(&targets, objects);
        }
        linker
    }

    /// Replaces each reference to a placeholder with what it stands for.
    fn redirect(&mut self, targets: &[Option<TypeId>], objects: &mut [Scanned]) {
        let target = |id: &TypeId| targets[id.0 as usize].filter(|target| target != id);
        let redirect = |id: &mut TypeId| {
            let mut hops = std::iter::successors(Some(*id), target).take(MOST_HOPS);
            *id = hops.find(|id| target(id).is_none()).unwrap_or(TypeId::UNKNOWN);
        };
        self.program.types.par_iter_mut().for_each(|ty| ty.each_reference(&mut &redirect));
        self.program.records.par_iter_mut().zip(&mut self.program.bodies).for_each(
            |(record, body)| {
                body.members.iter_mut().for_each(|member| redirect(&mut member.ty));
                record.scope.iter_mut().for_each(redirect);
                if let Naming::Tag(tag) = &mut record.naming {
                    redirect(tag);
                }
            },
        );
        let sighted = objects
            .iter_mut()
            .flat_map(|object| &mut object.units)
            .flat_map(|unit| &mut unit.variables);
        for declaration in
            self.declarations.values_mut().chain(sighted.map(|(_, declaration)| declaration))
        {
            declaration.name.each_reference(&mut &redirect);
            declaration.ty.iter_mut().chain(&mut declaration.origin).for_each(redirect);
        }
    }
}
