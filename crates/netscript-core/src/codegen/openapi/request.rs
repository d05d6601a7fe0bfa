//! Spreads an input over parameters and a request body.

use http::Method;
use serde_json::{Map, Value, json};

use super::{content, present};
use crate::schema::{Described, Field, Schemas};

pub(super) fn describe(
    schemas: &Schemas<'_>,
    procedure: &Described<'_>,
) -> (Vec<Value>, Option<Value>) {
    let Some(input) = &procedure.input else { return (Vec::new(), None) };
    let in_path: Vec<_> = procedure.route.params().collect();
    let is_get = procedure.info.method == Method::GET;
    let (params, query, headers, body);
    let mut query_holder = input;
    if procedure.info.detailed_input {
        let part = |name| schemas.field(input, name);
        let fields = |name| part(name).map(|part| schemas.fields(part.schema)).unwrap_or_default();
        (params, query, headers) = (fields("params"), fields("query"), fields("headers"));
        query_holder = part("query").map_or(input, |part| part.schema);
        body = part("body").map(|body| (body.schema.clone(), body.required));
    } else {
        let others: Vec<_>;
        (params, others) =
            schemas.fields(input).into_iter().partition(|f| in_path.contains(&f.name));
        let takes_more = !others.is_empty() || schemas.is_open(input);
        let is_required = others.iter().any(|field| field.required)
            || ["string", "integer", "number", "boolean"]
                .iter()
                .any(|scalar| schemas.may_be(input, scalar) && !schemas.is_open(input));
        body = match in_path[..] {
            [] => Some((input.clone(), is_required)),
            _ => takes_more.then(|| (without(schemas, input, &in_path, 0), is_required)),
        };
        (query, headers) = (if is_get { others } else { Vec::new() }, Vec::new());
    }

    let text = json!({ "type": "string" });
    let path = in_path.iter().map(|&name| {
        let schema = params.iter().find(|field| field.name == name).map_or(&text, |f| f.schema);
        parameter(schemas, "path", &Field { name, schema, required: true })
    });
    let in_variants: Vec<_> =
        schemas.variants(query_holder).iter().flat_map(|parts| Field::all_of(parts)).collect();
    let query = query.iter().map(|field| {
        parameter(
            schemas,
            "query",
            &Field { schema: &in_any_variant(field.name, &in_variants), ..*field },
        )
    });
    let headers = headers.iter().map(|field| parameter(schemas, "header", field));
    let body = body.filter(|_| !is_get).map(
        |(schema, required)| json!({ "required": required, "content": content(schemas, &schema) }),
    );
    (path.chain(query).chain(headers).collect(), body)
}

/// The schema of a field that the variants of a union may each have in their own way, like its tag.
fn in_any_variant(name: &str, fields: &[Field<'_>]) -> Value {
    let mut forms = Vec::new();
    for field in fields.iter().filter(|field| field.name == name) {
        forms.extend((!forms.contains(&field.schema)).then_some(field.schema));
    }
    if let [only] = forms[..] { only.clone() } else { json!({ "anyOf": forms }) }
}

fn parameter(schemas: &Schemas<'_>, place: &str, field: &Field<'_>) -> Value {
    let is_container = |schema| ["object", "array"].iter().any(|kind| schemas.may_be(schema, kind));
    let variants = schemas.variants(field.schema);
    let mut items = variants.iter().flatten().filter_map(|part| part.get("items"));
    let is_deep =
        place == "query" && (schemas.may_be(field.schema, "object") || items.any(is_container));
    present(json!({
        "name": field.name,
        "in": place,
        "description": field.schema.get("description"),
        "required": field.required,
        "style": is_deep.then_some("deepObject"),
        "explode": is_deep.then_some(true),
        "schema": field.schema,
    }))
    .into()
}

/// A copy of `schema`, with references opened, that lacks the properties `names`.
fn without(schemas: &Schemas<'_>, schema: &Value, names: &[&str], depth: usize) -> Value {
    // The depth stops at an untagged enum that contains itself.
    let Some(keywords) = schema.as_object().filter(|_| depth < 8) else { return schema.clone() };
    let inner = |schema| without(schemas, schema, names, depth + 1);
    let mut copy = Map::new();
    for (keyword, value) in keywords {
        let value = match (keyword.as_str(), value) {
            ("$ref", _) => match schemas.target(keywords).map(inner) {
                Some(target) if keywords.len() == 1 => return target,
                target => {
                    copy.insert("allOf".into(), json!([target]));
                    continue;
                }
            },
            ("allOf" | "anyOf" | "oneOf", Value::Array(parts)) => parts.iter().map(inner).collect(),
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
