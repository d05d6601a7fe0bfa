//! From a published schema to the type of the JavaScript values that it stands for.

use std::collections::HashSet;

use serde_json::Value;

use super::Direction;
use super::syntax::{Doc, string};
use super::ty::{Property, Ty};
use crate::schema::{Field, REF_PREFIX, Schemas, items, native_type, types};
use crate::value::{DIGITS, MAX_SAFE_INTEGER};

const COMBINATORS: [&str; 3] = ["allOf", "oneOf", "anyOf"];

/// A list of a fixed length up to this is written as a tuple.
const LONGEST_TUPLE: u64 = 8;

#[derive(Clone, Copy)]
pub(super) struct Converter<'s> {
    schemas: &'s Schemas<'s>,
    direction: Direction,
    /// The named type being declared, until an object or a list lies between it and here.
    declaring: Option<&'s Value>,
    /// Whether this schema adds fields to an object, as a flattened enum does.
    is_flattened: bool,
}

impl<'s> Converter<'s> {
    pub(super) const fn new(schemas: &'s Schemas<'s>, direction: Direction) -> Self {
        Self { schemas, direction, declaring: None, is_flattened: false }
    }

    pub(super) fn declaration(self, schema: &'s Value) -> Ty<'s> {
        Self { declaring: Some(schema), ..self }.convert(schema)
    }

    /// The type of a whole input or of a list item, where a caller's `undefined` is `null`.
    pub(super) fn item(self, schema: &'s Value) -> Ty<'s> {
        let may_be_missing = self.direction == Direction::Input && self.is_nullable(schema);
        Ty::any_of([self.value(schema)].into_iter().chain(may_be_missing.then_some(Ty::UNDEFINED)))
    }

    /// The type of a stream's final value, which is not sent if it is `null`.
    pub(super) fn final_value(self, schema: &'s Value) -> Ty<'s> {
        let missing = self.is_nullable(schema).then_some(Ty::UNDEFINED);
        Ty::any_of([self.value(schema).without_null()].into_iter().chain(missing))
    }

    pub(super) fn value(self, schema: &'s Value) -> Ty<'s> {
        Self::new(self.schemas, self.direction).convert(schema)
    }

    fn convert(self, schema: &'s Value) -> Ty<'s> {
        if schema == false {
            return Ty::NEVER;
        }
        let inner = Self { is_flattened: self.is_flattened || schema["type"] == "object", ..self };
        let parts = items(&schema["allOf"]).iter().map(|part| inner.convert(part));
        let unions = ["oneOf", "anyOf"].into_iter().filter_map(|keyword| schema.get(keyword));
        let unions =
            unions.map(|branches| Ty::union(items(branches).iter().map(|b| inner.branch(b))));
        Ty::all_of(
            [self.own(schema), inner.reference(schema)].into_iter().chain(parts).chain(unions),
        )
    }

    fn branch(self, schema: &'s Value) -> (Doc, Ty<'s>) {
        let ty = match self.convert(schema) {
            // A flattened `None` adds no fields. As `unknown`, it would hide those of `Some`.
            Ty::Keyword("unknown") if self.is_flattened => Ty::Object(Vec::new(), None),
            ty => ty,
        };
        (Doc::of(schema), ty)
    }

    fn reference(self, schema: &'s Value) -> Ty<'s> {
        let name = schema["$ref"].as_str().and_then(|path| path.strip_prefix(REF_PREFIX));
        let Some((name, target)) = name.zip(self.target(schema)) else { return Ty::UNKNOWN };
        let has_flattened_map =
            target["properties"].is_object() && target["additionalProperties"].is_object();
        match self.declaring {
            // TypeScript refuses a type that is one of its own alternatives.
            Some(declared) if std::ptr::eq(declared, target) => Ty::NEVER,
            Some(declared) if self.forms(target).any(|f| std::ptr::eq(f, declared)) => Ty::UNKNOWN,
            // Its index signature would also apply to a tag beside it.
            _ if self.is_flattened && has_flattened_map => Ty::Loosened(name),
            _ => Ty::Named(name),
        }
    }

    /// What the schema says by itself, references and combinators aside.
    fn own(self, schema: &'s Value) -> Ty<'s> {
        if let Some(values) = listed(schema) {
            return Ty::any_of(values.iter().map(literal));
        }
        let implied = || schema.get("properties").map(|_| vec!["object"]);
        let Some(names) = types(schema).or_else(implied) else { return Ty::UNKNOWN };
        let is_wide_integer = names.contains(&"integer") && schema["pattern"] == DIGITS;
        Ty::any_of(names.into_iter().map(|name| match name {
            "null" => Ty::NULL,
            "boolean" => Ty::Keyword("boolean"),
            "integer" | "number" => Ty::Keyword("number"),
            "string" if is_wide_integer => Ty::Keyword("bigint"),
            "string" => self.string(schema),
            "array" => self.array(schema),
            "object" => self.object(schema),
            _ => Ty::UNKNOWN,
        }))
    }

    fn string(self, schema: &Value) -> Ty<'s> {
        let (text, global) = (Ty::Keyword("string"), |name| Ty::Global(name, Vec::new()));
        match native_type(schema) {
            Some("bigint") => Ty::Keyword("bigint"),
            Some("date") => global("Date"),
            Some("file") => global("File"),
            _ if schema["format"] == "uri" => self.or_as_input(text, global("URL")),
            _ => text,
        }
    }

    fn array(self, schema: &'s Value) -> Ty<'s> {
        let item = schema.get("items").map_or(Ty::UNKNOWN, |item| self.item(item));
        let longest = schema["maxItems"].as_u64();
        if let Some(leading) = schema["prefixItems"].as_array() {
            let is_closed = item == Ty::NEVER || longest.is_some_and(|n| n <= leading.len() as u64);
            let leading = leading.iter().map(|item| self.item(item)).collect();
            return Ty::Tuple(leading, (!is_closed).then(|| item.into()));
        }
        let shortest = schema["minItems"].as_u64().unwrap_or(0);
        if schema["uniqueItems"] == true {
            self.or_as_input(Ty::Array(item.clone().into()), Ty::Global("ReadonlySet", vec![item]))
        } else if longest == Some(shortest) && shortest <= LONGEST_TUPLE {
            Ty::Tuple((0..shortest).map(|_| item.clone()).collect(), None)
        } else {
            Ty::Array(item.into())
        }
    }

    fn object(self, schema: &'s Value) -> Ty<'s> {
        let named: Vec<_> =
            Field::all_of(&[schema]).into_iter().map(|f| self.property(f)).collect();
        let patterns = schema["patternProperties"].as_object().into_iter().flat_map(|p| p.values());
        let rules = ["additionalProperties", "unevaluatedProperties"].map(|rule| schema.get(rule));
        let rules: Vec<_> = patterns.chain(rules.into_iter().flatten()).collect();
        let others = Ty::any_of(rules.iter().map(|rule| self.value(rule)));
        let is_partial = self.is_flattened
            || COMBINATORS.iter().chain(&["$ref"]).any(|keyword| schema.get(keyword).is_some());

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
        let doc = Doc::of(schema).default_value(schema.get("default").filter(|_| !required));
        Property { doc, name, required, ty: self.value(schema) }
    }

    fn map(self, schema: &Value, values: Ty<'s>) -> Ty<'s> {
        // This is how integer keys are published.
        let numbers = schema.get("patternProperties").map(|_| Ty::Keyword("number"));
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

    fn is_nullable(self, schema: &'s Value) -> bool {
        self.forms(schema).any(|form| types(form).is_some_and(|names| names.contains(&"null")))
    }

    /// The schema, and those that it leads to for the same value.
    fn forms(self, schema: &'s Value) -> impl Iterator<Item = &'s Value> {
        let (mut queue, mut seen) = (vec![schema], HashSet::new());
        std::iter::from_fn(move || {
            let form = queue.pop()?;
            queue.extend(COMBINATORS.iter().flat_map(|keyword| items(&form[keyword])));
            queue.extend(self.target(form).filter(|used| seen.insert(std::ptr::from_ref(*used))));
            Some(form)
        })
    }

    fn target(self, schema: &Value) -> Option<&'s Value> {
        self.schemas.target(schema.as_object()?)
    }
}

/// The values of `const` or `enum`.
fn listed(schema: &Value) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or(schema.get("enum").map(items))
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
