//! From the model to shapes: one for each type of each variant, and a union where there are several.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::kinds::types_of;
use super::{Kind, RuleCache, Shape, ShapeId, Shapes, Union, untyped_shapes};
use crate::ConfigError;
use crate::schema::model::Fault;
use crate::schema::{JsonType, Schema, Schemas, Variant};

pub(super) struct Compiler<'s> {
    pub(super) schemas: &'s Schemas<'s>,
    pub(super) rules: RuleCache,
    shapes: Vec<Shape>,
    /// A shape is entered in one of these before it is built, which ends a recursive type.
    unions: HashMap<Vec<&'s Schema<'s>>, ShapeId>,
    forms: HashMap<(Variant<'s>, Option<JsonType>), ShapeId>,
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
            unions: HashMap::new(),
            forms: HashMap::new(),
        };
        let inputs = schemas.procedures.iter().map(|procedure| {
            let input = procedure.input.as_ref().map(|input| compiler.all_of(vec![input]));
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
    pub(super) fn all_of(&mut self, mut schemas: Vec<&'s Schema<'s>>) -> Result<ShapeId, String> {
        let model = &self.schemas.model;
        // So a large enum is expanded once, and not for each field that names it.
        for schema in schemas.iter_mut().filter(|it| !it.constrains && it.combined().count() == 0) {
            *schema = model.target(schema).unwrap_or(schema);
        }
        if let Some(id) = self.unions.get(&schemas) {
            return Ok(*id);
        }
        let expansion = model.expand(&schemas);
        if let Some(Fault::Dangling(reference)) = expansion.fault {
            return Err(format!("the $ref {reference} names no type"));
        }
        let (mut forms, mut is_exclusive) = (IndexSet::new(), !expansion.may_overlap);
        for variant in &expansion.variants {
            let types = types_of(variant);
            is_exclusive &= types.iter().filter(|it| **it != Some(JsonType::Null)).count() <= 1;
            forms.extend(types.into_iter().map(|json_type| (variant.clone(), json_type)));
        }
        if forms.len() == 1 && !expansion.has_union {
            return self.form(forms[0].clone());
        }
        let id = self.reserve();
        self.unions.insert(schemas, id);
        let variants = forms.into_iter().map(|form| self.form(form)).collect::<Result<_, _>>()?;
        self.shapes[id.0] = Kind::Union(Union { variants, is_exclusive }).into();
        Ok(id)
    }

    fn form(&mut self, form: (Variant<'s>, Option<JsonType>)) -> Result<ShapeId, String> {
        if let Some(id) = self.forms.get(&form) {
            return Ok(*id);
        }
        let id = self.reserve();
        self.forms.insert(form.clone(), id);
        let kind = self.kind(&form.0, form.1)?;
        self.shapes[id.0] = Shape { rules: self.rules_beyond(&kind, &form.0)?, kind };
        Ok(id)
    }

    fn reserve(&mut self) -> ShapeId {
        self.shapes.push(Kind::Never.into());
        ShapeId(self.shapes.len() - 1)
    }
}
