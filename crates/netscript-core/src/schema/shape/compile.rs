//! From the model to shapes: one for each type of each variant, and a union where there are several.

use std::collections::HashMap;
use std::sync::OnceLock;

use indexmap::IndexSet;

use super::issues::{MESSAGE, Messages};
use super::kinds::types_of;
use super::{Kind, Rule, Shape, ShapeId, Shapes, Union};
use crate::ConfigError;
use crate::schema::{Described, JsonType, Schema, Schemas, Variant};

pub(super) struct Compiler<'s> {
    pub(super) schemas: &'s Schemas<'s>,
    /// By their JSON text: many fields share a pattern.
    pub(super) rules: HashMap<String, Rule>,
    /// Whether a rule that cannot be compiled is left out, as it may be of what is sent.
    pub(super) is_lenient: bool,
    shapes: Vec<Shape>,
    /// A shape is entered in one of these before it is built, which ends a recursive type.
    unions: HashMap<Vec<&'s Schema<'s>>, ShapeId>,
    forms: HashMap<(Variant<'s>, Option<JsonType>), ShapeId>,
}

/// The shapes of what one procedure sends.
pub(crate) struct Sent {
    /// The output, or the data of each event of a stream.
    pub(crate) output: Option<ShapeId>,
    pub(crate) done: Option<ShapeId>,
    pub(crate) error_data: Vec<Option<ShapeId>>,
}

impl Shapes {
    /// Gives the shapes, and the id of each procedure's input.
    pub(crate) fn compile(
        schemas: &Schemas<'_>,
    ) -> Result<(Self, Vec<Option<ShapeId>>), ConfigError> {
        let mut compiler = Compiler::new(schemas, false)?;
        let inputs = schemas.procedures.iter().map(|it| compiler.root(it, &it.input));
        let inputs = inputs.collect::<Result<_, _>>()?;
        Ok((compiler.finish(), inputs))
    }

    /// Gives the shapes, and the ids of what each procedure sends.
    pub(crate) fn compile_sent(schemas: &Schemas<'_>) -> Result<(Self, Vec<Sent>), ConfigError> {
        let mut compiler = Compiler::new(schemas, true)?;
        let sent = schemas.procedures.iter().map(|procedure| {
            // A contract that a release build takes must not fail in a debug build.
            let mut root = |schema| compiler.root(procedure, schema).ok().flatten();
            Sent {
                output: root(&procedure.output),
                done: root(&procedure.done),
                error_data: procedure.error_data.iter().map(root).collect(),
            }
        });
        let sent = sent.collect();
        Ok((compiler.finish(), sent))
    }
}

impl<'s> Compiler<'s> {
    fn new(schemas: &'s Schemas<'s>, is_lenient: bool) -> Result<Self, ConfigError> {
        let mut compiler = Compiler {
            schemas,
            rules: HashMap::new(),
            is_lenient,
            shapes: Vec::new(),
            unions: HashMap::new(),
            forms: HashMap::new(),
        };
        // These get the ids that `ShapeId` has constants for.
        for json_type in
            [None, Some(JsonType::String), Some(JsonType::Array), Some(JsonType::Object)]
        {
            compiler.form((Variant(Vec::new()), json_type)).map_err(ConfigError::new)?;
        }
        Ok(compiler)
    }

    fn root(
        &mut self,
        procedure: &Described<'_>,
        schema: &'s Option<Schema<'s>>,
    ) -> Result<Option<ShapeId>, ConfigError> {
        let shape = schema.as_ref().map(|schema| self.all_of(vec![schema]));
        shape.transpose().map_err(|problem| procedure.info.mistake(problem))
    }

    fn finish(self) -> Shapes {
        let mut shapes = Shapes { all: self.shapes, holders_of_128_bits: OnceLock::new() };
        shapes.simplify_unions();
        shapes
    }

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
        expansion.fault.map_or(Ok(()), Err)?;
        let (mut forms, mut is_exclusive, mut is_nullable) =
            (IndexSet::new(), !expansion.may_overlap, false);
        for variant in &expansion.variants {
            let mut types = types_of(variant);
            if types.len() == 1 && !expansion.has_union {
                return self.form((variant.clone(), types[0]));
            }
            is_nullable |= types.contains(&Some(JsonType::Null));
            types.retain(|json_type| *json_type != Some(JsonType::Null));
            is_exclusive &= types.len() <= 1;
            forms.extend(types.into_iter().map(|json_type| (variant.clone(), json_type)));
        }
        let id = self.add(Kind::Never);
        self.shapes[id.0].messages = messages(&schemas)?;
        self.unions.insert(schemas, id);
        let variants: Vec<_> =
            forms.into_iter().map(|it| self.form(it)).collect::<Result<_, _>>()?;
        self.shapes[id.0].kind = match (is_nullable, &variants[..]) {
            (false, _) => Kind::Union(Union { variants, is_exclusive }),
            (true, []) => Kind::Null,
            (true, [only]) => Kind::Nullable(*only),
            (true, _) => Kind::Nullable(self.add(Kind::Union(Union { variants, is_exclusive }))),
        };
        Ok(id)
    }

    fn form(&mut self, form: (Variant<'s>, Option<JsonType>)) -> Result<ShapeId, String> {
        if let Some(id) = self.forms.get(&form) {
            return Ok(*id);
        }
        let id = self.add(Kind::Never);
        self.forms.insert(form.clone(), id);
        let kind = self.kind(&form.0, form.1)?;
        let (rules, messages) = (self.rules_beyond(&kind, &form.0)?, messages(&form.0.0)?);
        self.shapes[id.0] = Shape { kind, rules, messages };
        Ok(id)
    }

    fn add(&mut self, kind: Kind) -> ShapeId {
        self.shapes.push(Shape { kind, rules: Vec::new(), messages: None });
        ShapeId(self.shapes.len() - 1)
    }
}

/// A field's schema comes before that of its type, and so do its words.
fn messages(schemas: &[&Schema<'_>]) -> Result<Option<Messages>, String> {
    schemas.iter().find_map(|schema| schema.json.get(MESSAGE)).map(Messages::read).transpose()
}
