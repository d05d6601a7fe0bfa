//! Spreads an input over parameters and a request body.

use http::Method;
use serde_json::{Map, Value, json};

use super::{content, parameters};
use crate::schema::{Described, Field, JsonType, Schema, Schemas, Variant};

#[derive(Default)]
pub(super) struct Request {
    pub(super) parameters: Vec<Value>,
    /// The object parameters that `parameters` has only the fields of.
    pub(super) query_objects: Vec<Value>,
    pub(super) body: Option<Value>,
}

pub(super) fn describe(schemas: &Schemas<'_>, procedure: &Described<'_>) -> Request {
    let Some(input) = &procedure.input else { return Request::default() };
    let in_path: Vec<_> = procedure.route.params().collect();
    let is_get = procedure.info.method == Method::GET;
    let (params, query, headers, body);
    let mut query_holder = input;
    if procedure.info.detailed_input {
        let part = |name| schemas.field(input, name);
        let fields = |name| part(name).map(|part| schemas.fields(part.schema)).unwrap_or_default();
        (params, query, headers) = (fields("params"), fields("query"), fields("headers"));
        query_holder = part("query").map_or(input, |part| part.schema);
        let part = part("body").filter(|_| !is_get);
        body = part.map(|body| (body.schema.json.clone(), body.required));
    } else {
        let others: Vec<_>;
        (params, others) =
            schemas.fields(input).into_iter().partition(|f| in_path.contains(&f.name));
        let fits_a_query =
            || schemas.model.struct_fields(input).is_some() && !schemas.has_files(input);
        let is_query = is_get || (procedure.info.method == Method::DELETE && fits_a_query());
        let takes_more = !others.is_empty() || schemas.is_open(input);
        let scalars = [JsonType::String, JsonType::Integer, JsonType::Boolean];
        let is_required = others.iter().any(|field| field.required)
            || (schemas.may_be(input, &scalars) && !schemas.is_open(input));
        body = match in_path[..] {
            _ if is_query => None,
            [] => Some((input.json.clone(), is_required)),
            _ => takes_more.then(|| (without(schemas, input, &in_path, 0), is_required)),
        };
        (query, headers) = (if is_query { others } else { Vec::new() }, Vec::new());
    }

    let mut request = Request::default();
    let text = json!({ "type": "string" });
    let text = Schema::read(&text);
    request.parameters.extend(in_path.iter().map(|&name| {
        let schema = params.iter().find(|field| field.name == name).map_or(&text, |f| f.schema);
        parameters::plain("path", &Field { name, schema, required: true })
    }));
    let in_variants: Vec<_> =
        schemas.variants(query_holder).iter().flat_map(Variant::fields).collect();
    for field in query {
        let json = in_any_variant(field.name, &in_variants);
        let (given, object) =
            parameters::in_query(schemas, &Field { schema: &Schema::read(&json), ..field });
        request.parameters.extend(given);
        request.query_objects.extend(object.map(|mut object| {
            // Linters do not look here for the use of a name.
            object["schema"] = without(schemas, &Schema::read(&json), &[], 0);
            object
        }));
    }
    request.parameters.extend(headers.iter().map(|field| parameters::plain("header", field)));
    request.body = body.map(|(json, required)| {
        json!({ "required": required, "content": content::of_request(schemas, &Schema::read(&json)) })
    });
    request
}

/// The schema of a field that the variants of a union may each have in their own way, like its tag.
fn in_any_variant(name: &str, fields: &[Field<'_>]) -> Value {
    let mut forms = Vec::new();
    for field in fields.iter().filter(|field| field.name == name) {
        forms.extend((!forms.contains(&field.schema.json)).then_some(field.schema.json));
    }
    if let [only] = forms[..] { only.clone() } else { json!({ "anyOf": forms }) }
}

/// A copy of `schema`, with references opened, that lacks the properties `names`.
fn without(schemas: &Schemas<'_>, schema: &Schema<'_>, names: &[&str], depth: usize) -> Value {
    // The depth stops at an untagged enum that contains itself.
    let Some(keywords) = schema.json.as_object().filter(|_| depth < 8) else {
        return schema.json.clone();
    };
    let inner = |schema| without(schemas, schema, names, depth + 1);
    let mut copy = Map::new();
    for (keyword, value) in keywords {
        let value = match (keyword.as_str(), value) {
            ("$ref", _) => match schemas.model.target(schema).map(inner) {
                Some(target) if keywords.len() == 1 => return target,
                target => {
                    copy.insert("allOf".into(), json!([target]));
                    continue;
                }
            },
            ("allOf", _) => schema.all_of.iter().map(inner).collect(),
            ("anyOf", _) => schema.any_of.iter().flatten().map(inner).collect(),
            ("oneOf", _) => schema.one_of.iter().flatten().map(inner).collect(),
            ("properties", Value::Object(properties)) => {
                let kept = properties.iter().filter(|(name, _)| !names.contains(&name.as_str()));
                kept.map(|(name, schema)| (name.clone(), schema.clone())).collect()
            }
            ("required", Value::Array(required)) => {
                required.iter().filter(|name| !names.iter().any(|n| *name == n)).cloned().collect()
            }
            _ => value.clone(),
        };
        copy.insert(keyword.clone(), value);
    }
    copy.into()
}
