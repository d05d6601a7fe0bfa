//! From JSON Schema to shapes: resolves references, intersections and unions.

use std::collections::HashMap;

use serde_json::Value;

use super::{Kind, RuleCache, Shape, ShapeId, Shapes, Union, untyped_shapes};
use crate::ConfigError;
use crate::schema::Schemas;
use crate::schema::inspect::items;

const UNIONS: [&str; 2] = ["oneOf", "anyOf"];

/// Keywords that constrain nothing once references are followed.
const INERT: [&str; 10] = [
    "$ref",
    "allOf",
    "title",
    "description",
    "default",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
    "$comment",
];

/// One of the schemas that all apply to a value.
#[derive(Clone, Copy)]
struct Facet<'s> {
    schema: &'s Value,
    /// How many of [`UNIONS`] have had a branch chosen.
    settled: usize,
}

pub(super) struct Compiler<'s> {
    pub(super) schemas: &'s Schemas<'s>,
    pub(super) rules: RuleCache,
    shapes: Vec<Shape>,
    /// By the addresses of the facets, which is what ends the recursion of a recursive type.
    known: HashMap<Vec<(*const Value, usize)>, ShapeId>,
}

impl Shapes {
    /// Gives the shapes, and the id of each procedure's input.
    pub(crate) fn compile(
        schemas: &Schemas<'_>,
    ) -> Result<(Self, Vec<Option<ShapeId>>), ConfigError> {
        let mut compiler = Compiler {
            schemas,
            rules: HashMap::new(),
            shapes: untyped_shapes(),
            known: HashMap::new(),
        };
        let inputs = schemas.procedures.iter().map(|procedure| {
            let input = procedure.input.as_ref().map(|input| compiler.all_of([input]));
            input.transpose().map_err(|problem| procedure.info.mistake(problem))
        });
        let inputs = inputs.collect::<Result<_, _>>()?;
        let mut shapes = Self(compiler.shapes);
        shapes.simplify_unions();
        Ok((shapes, inputs))
    }
}

impl<'s> Compiler<'s> {
    /// The shape of a value that fits all of `schemas`.
    pub(super) fn all_of(
        &mut self,
        schemas: impl IntoIterator<Item = &'s Value>,
    ) -> Result<ShapeId, String> {
        let mut facets = Vec::new();
        for schema in schemas {
            self.gather(schema, &mut facets, &mut Vec::new())?;
        }
        self.shape_of(facets)
    }

    pub(super) fn add(&mut self, shape: Shape) -> ShapeId {
        self.shapes.push(shape);
        ShapeId(self.shapes.len() - 1)
    }

    fn gather(
        &self,
        schema: &'s Value,
        facets: &mut Vec<Facet<'s>>,
        parents: &mut Vec<*const Value>,
    ) -> Result<(), String> {
        let address = std::ptr::from_ref(schema);
        if parents.contains(&address) || facets.iter().any(|f| std::ptr::eq(f.schema, schema)) {
            return Ok(());
        }
        let constrains = |keywords: &serde_json::Map<String, Value>| {
            keywords.keys().any(|keyword| !INERT.contains(&keyword.as_str()))
        };
        if schema == false || schema.as_object().is_some_and(constrains) {
            facets.push(Facet { schema, settled: 0 });
        }
        parents.push(address);
        if let Some(reference) = schema.get("$ref") {
            let target = schema.as_object().and_then(|schema| self.schemas.target(schema));
            let target = target.ok_or_else(|| format!("the $ref {reference} names no type"))?;
            self.gather(target, facets, parents)?;
        }
        items(&schema["allOf"]).iter().try_for_each(|part| self.gather(part, facets, parents))
    }

    fn shape_of(&mut self, facets: Vec<Facet<'s>>) -> Result<ShapeId, String> {
        let key = facets.iter().map(|f| (std::ptr::from_ref(f.schema), f.settled)).collect();
        if let Some(id) = self.known.get(&key) {
            return Ok(*id);
        }
        let id = self.add(Kind::Never.into());
        self.known.insert(key, id);
        self.shapes[id.0] = match open_union(&facets) {
            Some((at, union)) => self.distribute(facets, at, union)?,
            None => self.plain(&facets.iter().map(|facet| facet.schema).collect::<Vec<_>>())?,
        };
        Ok(id)
    }

    /// Gives each branch of a union the other facets, such as the fields beside a flattened enum.
    fn distribute(
        &mut self,
        mut facets: Vec<Facet<'s>>,
        at: usize,
        union: usize,
    ) -> Result<Shape, String> {
        let schema = facets[at].schema;
        facets[at].settled = union + 1;
        let is_spent = |keyword: &String| INERT.contains(&&**keyword) || keyword == UNIONS[union];
        if schema.as_object().is_some_and(|keywords| keywords.keys().all(is_spent)) {
            facets.remove(at);
        }
        let variants = items(&schema[UNIONS[union]]).iter().map(|branch| {
            let mut facets = facets.clone();
            self.gather(branch, &mut facets, &mut Vec::new())?;
            self.shape_of(facets)
        });
        let variants = variants.collect::<Result<_, _>>()?;
        Ok(Kind::Union(Union { variants, is_exclusive: UNIONS[union] == "oneOf" }).into())
    }
}

/// The first union that has had no branch chosen: its facet, and its place in [`UNIONS`].
fn open_union(facets: &[Facet<'_>]) -> Option<(usize, usize)> {
    facets.iter().enumerate().find_map(|(at, facet)| {
        let mut open = facet.settled..UNIONS.len();
        Some((at, open.find(|union| facet.schema.get(UNIONS[*union]).is_some())?))
    })
}
