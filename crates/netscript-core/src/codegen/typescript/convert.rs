//! From a published schema to the type of the JavaScript values that it stands for.

use std::collections::HashSet;

use serde_json::Value;

use super::Direction;
use super::syntax::{Doc, string};
use super::ty::{Property, Ty};
use crate::schema::{Field, JsonType, REF_PREFIX, Schema, Schemas, Variant};
use crate::value::{DIGITS, MAX_SAFE_INTEGER};

/// A list of a fixed length up to this is written as a tuple.
const LONGEST_TUPLE: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Converter<'s> {
    schemas: &'s Schemas<'s>,
    direction: Direction,
    /// The named type being declared, until an object or a list lies between it and here.
    declaring: Option<&'s Schema<'s>>,
    /// Whether this schema adds fields to an object, as a flattened enum does.
    is_flattened: bool,
}

impl<'s> Converter<'s> {
    pub(super) const fn new(schemas: &'s Schemas<'s>, direction: Direction) -> Self {
        Self { schemas, direction, declaring: None, is_flattened: false }
    }

    pub(super) fn declaration(self, schema: &'s Schema<'s>) -> Ty<'s> {
        Self { declaring: Some(schema), ..self }.convert(schema)
    }

    /// The type of a whole input or of a list item, where a caller's `undefined` is `null`.
    pub(super) fn item(self, schema: &'s Schema<'s>) -> Ty<'s> {
        let may_be_missing = self.direction == Direction::Input && self.is_nullable(schema);
        Ty::any_of([self.value(schema)].into_iter().chain(may_be_missing.then_some(Ty::UNDEFINED)))
    }

    /// The type of a stream's final value, which is not sent if it is `null`.
    pub(super) fn final_value(self, schema: &'s Schema<'s>) -> Ty<'s> {
        let missing = self.is_nullable(schema).then_some(Ty::UNDEFINED);
        Ty::any_of([self.value(schema).without_null()].into_iter().chain(missing))
    }

    pub(super) fn value(self, schema: &'s Schema<'s>) -> Ty<'s> {
        Self::new(self.schemas, self.direction).convert(schema)
    }

    fn convert(self, schema: &'s Schema<'s>) -> Ty<'s> {
        if schema.is_never() {
            return Ty::NEVER;
        }
        let inner =
            Self { is_flattened: self.is_flattened || schema.is_only(JsonType::Object), ..self };
        let parts = schema.all_of.iter().map(|part| inner.convert(part));
        let unions = schema.unions().map(|all| Ty::union(all.iter().map(|it| inner.branch(it))));
        Ty::all_of(
            [self.own(schema), inner.reference(schema)].into_iter().chain(parts).chain(unions),
        )
    }

    fn branch(self, schema: &'s Schema<'s>) -> (Doc, Ty<'s>) {
        let ty = match self.convert(schema) {
            // A flattened `None` adds no fields. As `unknown`, it would hide those of `Some`.
            Ty::Keyword("unknown") if self.is_flattened => Ty::Object(Vec::new(), None),
            ty => ty,
        };
        (Doc::of(schema), ty)
    }

    fn reference(self, schema: &'s Schema<'s>) -> Ty<'s> {
        let name = schema.reference.and_then(|path| path.as_str()?.strip_prefix(REF_PREFIX));
        let Some((name, target)) = name.zip(self.schemas.model.target(schema)) else {
            return Ty::UNKNOWN;
        };
        let has_flattened_map = !target.properties.is_empty()
            && target.additional.as_ref().is_some_and(|values| values.json.is_object());
        match self.declaring {
            // TypeScript refuses a type that is one of its own alternatives.
            Some(declared) if declared == target => Ty::NEVER,
            Some(declared) if self.forms(target).any(|form| form == declared) => Ty::UNKNOWN,
            // Its index signature would also apply to a tag beside it.
            _ if self.is_flattened && has_flattened_map => Ty::Loosened(name),
            _ => Ty::Named(name),
        }
    }

    /// What the schema says by itself, references and combinators aside.
    fn own(self, schema: &'s Schema<'s>) -> Ty<'s> {
        if let Some(values) = schema.constants {
            return Ty::any_of(values.iter().map(literal));
        }
        let implied = (!schema.properties.is_empty()).then_some(&[JsonType::Object][..]);
        let Some(types) = schema.types.as_deref().or(implied) else { return Ty::UNKNOWN };
        let is_wide_integer = types.contains(&JsonType::Integer) && schema.pattern == Some(DIGITS);
        Ty::any_of(types.iter().map(|json_type| match json_type {
            JsonType::Null => Ty::NULL,
            JsonType::Boolean => Ty::Keyword("boolean"),
            JsonType::Integer | JsonType::Number => Ty::Keyword("number"),
            JsonType::String if is_wide_integer => Ty::Keyword("bigint"),
            JsonType::String => self.string(schema),
            JsonType::Array => self.array(schema),
            JsonType::Object => self.object(schema),
        }))
    }

    fn string(self, schema: &Schema<'_>) -> Ty<'s> {
        let (text, global) = (Ty::Keyword("string"), |name| Ty::Global(name, Vec::new()));
        match schema.native_type {
            Some("bigint") => Ty::Keyword("bigint"),
            Some("date") => global("Date"),
            Some("file") => global("File"),
            _ if schema.format == Some("uri") => self.or_as_input(text, global("URL")),
            _ => text,
        }
    }

    fn array(self, schema: &'s Schema<'s>) -> Ty<'s> {
        let item = schema.items.as_ref().map_or(Ty::UNKNOWN, |item| self.item(item));
        let (shortest, longest) = Variant(vec![schema]).size(JsonType::Array).into_inner();
        if !schema.leading.is_empty() {
            let is_closed = item == Ty::NEVER || longest <= schema.leading.len();
            let leading = schema.leading.iter().map(|item| self.item(item)).collect();
            return Ty::Tuple(leading, (!is_closed).then(|| item.into()));
        }
        if schema.is_set {
            self.or_as_input(Ty::Array(item.clone().into()), Ty::Global("ReadonlySet", vec![item]))
        } else if longest == shortest && shortest <= LONGEST_TUPLE {
            Ty::Tuple((0..shortest).map(|_| item.clone()).collect(), None)
        } else {
            Ty::Array(item.into())
        }
    }

    fn object(self, schema: &'s Schema<'s>) -> Ty<'s> {
        let fields = Variant(vec![schema]).fields();
        let named: Vec<_> = fields.into_iter().map(|field| self.property(field)).collect();
        let rules: Vec<_> = schema.patterns.values().chain(schema.other_keys()).collect();
        let others = Ty::any_of(rules.iter().map(|rule| self.value(rule)));
        let is_partial =
            self.is_flattened || schema.reference.is_some() || schema.combined().count() > 0;

        // An index signature also covers the named fields, so it has to admit their types.
        let others = match (others == Ty::NEVER, named.is_empty()) {
            (true, true) if is_partial => return Ty::UNKNOWN,
            (true, true) => Some(if rules.is_empty() { Ty::UNKNOWN } else { Ty::NEVER }),
            (true, false) => None,
            (false, _) if is_partial => Some(Ty::UNKNOWN),
            (false, true) => return self.map(schema, others),
            (false, false) => {
                let absent = named.iter().any(|field| !field.required).then_some(Ty::UNDEFINED);
                let fields = named.iter().map(|field| field.ty.clone());
                Some(Ty::any_of([others].into_iter().chain(fields).chain(absent)))
            }
        };
        Ty::Object(named, others.map(Box::new))
    }

    fn property(self, Field { name, schema, required }: Field<'s>) -> Property<'s> {
        let doc = Doc::of(schema).default_value(schema.default.filter(|_| !required));
        Property { doc, name, required, ty: self.value(schema) }
    }

    fn map(self, schema: &Schema<'_>, values: Ty<'s>) -> Ty<'s> {
        // This is how integer keys are published.
        let numbers = (!schema.patterns.is_empty()).then_some(Ty::Keyword("number"));
        let keys = Ty::any_of([Ty::Keyword("string")].into_iter().chain(numbers));
        let object = Ty::Object(Vec::new(), Some(values.clone().into()));
        self.or_as_input(object, Ty::Global("ReadonlyMap", vec![keys, values]))
    }

    fn or_as_input(self, plain: Ty<'s>, native: Ty<'s>) -> Ty<'s> {
        match self.direction {
            Direction::Input => Ty::any_of([plain, native]),
            Direction::Output => plain,
        }
    }

    fn is_nullable(self, schema: &'s Schema<'s>) -> bool {
        self.forms(schema).any(|form| form.types.iter().flatten().any(|it| *it == JsonType::Null))
    }

    /// The schema, and those that it leads to for the same value.
    fn forms(self, schema: &'s Schema<'s>) -> impl Iterator<Item = &'s Schema<'s>> {
        let (mut queue, mut seen) = (vec![schema], HashSet::new());
        std::iter::from_fn(move || {
            let form = queue.pop()?;
            queue.extend(form.combined());
            queue.extend(self.schemas.model.target(form).filter(|used| seen.insert(*used)));
            Some(form)
        })
    }
}

fn literal<'s>(value: &Value) -> Ty<'s> {
    let is_unsafe = |number: i128| number.abs() > MAX_SAFE_INTEGER.into();
    match value {
        Value::Null => Ty::NULL,
        Value::String(text) => Ty::Literal(string(text)),
        Value::Number(number) if number.as_i128().is_some_and(is_unsafe) => {
            Ty::Literal(format!("{number}n"))
        }
        // JSON is also the notation of its own type.
        _ => Ty::Literal(value.to_string()),
    }
}
