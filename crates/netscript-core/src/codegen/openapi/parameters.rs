//! A field as a parameter.
//!
//! Generators agree only on scalars and lists of them. So an object in a query is given as its
//! fields, in bracket notation, and what nests deeper as a string of JSON.

use serde_json::{Value, json};

use super::present;
use crate::schema::{Field, JsonType, Schema, Schemas};

pub(super) fn plain(place: &str, field: &Field<'_>) -> Value {
    present(json!({
        "name": field.name,
        "in": place,
        "description": field.schema.description,
        "required": field.required,
        "schema": field.schema.json,
    }))
    .into()
}

/// The parameters for a field of a query, and the object that they stand for if it is not among them.
pub(super) fn in_query(schemas: &Schemas<'_>, field: &Field<'_>) -> (Vec<Value>, Option<Value>) {
    let mut whole = plain("query", field);
    if !is_nested(schemas, field.schema) {
        return (vec![whole], None);
    }
    let members = schemas.model.struct_fields(field.schema);
    let members = members.filter(|all| !all.iter().any(|it| is_nested(schemas, it.schema)));
    // Where a string is a value of its own, it cannot also be JSON.
    if members.is_none() && !schemas.may_be(field.schema, &[JsonType::String]) {
        whole["schema"] = json!({
            "type": "string",
            "contentMediaType": "application/json",
            "contentSchema": field.schema.json,
        });
        return (vec![whole], None);
    }

    whole["style"] = "deepObject".into();
    whole["explode"] = true.into();
    let Some(members) = members else { return (vec![whole], None) };
    let members = members.iter().map(|member| member_of(field, member));
    // As a whole, an optional object is `null` or has all that it requires.
    if schemas.model.expand(&[field.schema]).variants.len() > 1 {
        ([whole].into_iter().chain(members).collect(), None)
    } else {
        (members.collect(), Some(whole))
    }
}

fn member_of(object: &Field<'_>, member: &Field<'_>) -> Value {
    let name = format!("{}[{}]", object.name, member.name);
    let required = object.required && member.required;
    let mut parameter = plain("query", &Field { name: &name, required, ..*member });
    // Some clients always send a default, and with it an object that their caller left out.
    if let Some(schema) = parameter["schema"].as_object_mut().filter(|_| !object.required) {
        schema.shift_remove("default");
    }
    parameter
}

/// Whether a value can be more than a scalar or a list of scalars.
pub(super) fn is_nested(schemas: &Schemas<'_>, schema: &Schema<'_>) -> bool {
    let is_container = |item| schemas.may_be(item, &[JsonType::Object, JsonType::Array]);
    let variants = schemas.variants(schema);
    let mut items = variants
        .iter()
        .flat_map(|variant| variant.each(|part| part.leading.iter().chain(part.items.as_deref())));
    schemas.may_be(schema, &[JsonType::Object]) || items.any(is_container)
}
