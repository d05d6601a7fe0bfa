//! The named types of a module.
//!
//! They have the names of the OpenAPI document. A type that travels both ways gets a twin with the
//! suffix `Input` if callers may write it in more forms than they read, such as a `Set` for a list.

use std::collections::{BTreeMap, HashMap};

use super::Direction;
use super::convert::Converter;
use super::procedures::Signature;
use super::syntax::{Doc, type_name};
use super::topics::Topics;
use super::ty::{Printer, Ty};
use crate::schema::{Schemas, free_name, with_users};

/// Types by their published names.
type Types<'s> = BTreeMap<&'s str, Ty<'s>>;

#[derive(Default)]
pub(super) struct Declarations<'s> {
    by_name: BTreeMap<String, Declaration<'s>>,
    /// From a published name to the name here.
    names: HashMap<&'s str, String>,
    input_twins: HashMap<&'s str, String>,
}

struct Declaration<'s> {
    doc: Doc,
    ty: Ty<'s>,
    direction: Direction,
}

impl<'s> Declarations<'s> {
    pub(super) fn used_by(
        schemas: &'s Schemas<'s>,
        signatures: &[Signature<'s>],
        topics: &Topics<'s>,
    ) -> Self {
        let inputs = signatures.iter().filter_map(|signature| signature.input.as_ref());
        let inputs = reachable(schemas, Direction::Input, inputs);
        let outputs = signatures.iter().flat_map(Signature::sent).chain(topics.payloads());
        let outputs = reachable(schemas, Direction::Output, outputs);
        let differing = with_users(
            inputs
                .iter()
                .filter_map(|(&name, ty)| Some((name, outputs.get(name)? != ty, ty.names()))),
        );

        let declaration = |name: &str, ty, direction| {
            let doc = schemas.named(name).map(Doc::of).unwrap_or_default();
            Declaration { doc, ty, direction }
        };
        let (twins, inputs): (Types<'_>, Types<'_>) =
            inputs.into_iter().partition(|(name, _)| differing.contains(name));
        let mut all = Self::default();
        for (types, direction) in [(inputs, Direction::Input), (outputs, Direction::Output)] {
            for (name, ty) in types {
                all.names.insert(name, type_name(name));
                all.by_name.insert(type_name(name), declaration(name, ty, direction));
            }
        }
        for (name, ty) in twins {
            let twin = all.unused_name(&format!("{name}Input"));
            all.input_twins.insert(name, twin.clone());
            all.by_name.insert(twin, declaration(name, ty, Direction::Input));
        }
        all
    }

    pub(super) fn name<'a>(&'a self, published: &'a str, direction: Direction) -> &'a str {
        let twin = self.input_twins.get(published).filter(|_| direction == Direction::Input);
        twin.or(self.names.get(published)).map_or(published, String::as_str)
    }

    pub(super) fn declares(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub(super) fn unused_name(&self, wanted: &str) -> String {
        free_name(wanted, |name| !self.declares(name))
    }

    pub(super) const fn printer(&self, direction: Direction) -> Printer<'_> {
        Printer { declarations: self, direction }
    }

    /// Aliases, because oRPC's `JsonifiedClient` turns an interface into `unknown`.
    pub(super) fn print(&self) -> impl Iterator<Item = String> {
        self.by_name.iter().map(|(name, Declaration { doc, ty, direction })| {
            doc.above(&self.printer(*direction).after(&format!("export type {name} ="), ty)) + ";"
        })
    }
}

/// The named types that `roots` use, at any depth.
fn reachable<'s: 'r, 'r>(
    schemas: &'s Schemas<'s>,
    direction: Direction,
    roots: impl Iterator<Item = &'r Ty<'s>>,
) -> Types<'s> {
    let mut queue: Vec<_> = roots.flat_map(Ty::names).collect();
    let mut types = Types::new();
    while let Some(name) = queue.pop() {
        if let Some(schema) = schemas.named(name).filter(|_| !types.contains_key(name)) {
            let ty = Converter::new(schemas, direction).declaration(schema);
            queue.extend(ty.names());
            types.insert(name, ty);
        }
    }
    types
}
