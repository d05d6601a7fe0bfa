//! Finds the schemas in an OpenAPI document, to rewrite them.

use serde_json::Value;

use crate::schema::Schema;

/// Calls `visit` on each schema in a document, after those inside it.
pub(super) fn document(document: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    messages(document, visit);
    let named = document.pointer_mut("/components/schemas").into_iter().flat_map(children);
    named.for_each(|named| schema(named, visit));
}

/// The same for all but the named schemas.
pub(super) fn messages(document: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    for section in ["paths", "webhooks"] {
        let items = document.get_mut(section).into_iter().flat_map(children);
        items.for_each(|item| operations(item, visit));
    }
}

/// The same for any part of `paths`.
pub(super) fn operations(part: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    let Value::Object(entries) = part else {
        return children(part).for_each(|item| operations(item, visit));
    };
    for (key, value) in entries {
        match key.as_str() {
            "schema" => schema(value, visit),
            // Its keys are the user's names, which may be any of these words.
            "headers" => children(value).for_each(|header| operations(header, visit)),
            "example" | "examples" => {}
            _ => operations(value, visit),
        }
    }
}

/// The same for one schema. `true` and `false` as the rule for other keys are not visited.
pub(super) fn schema(json: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    for (keyword, inner) in json.as_object_mut().into_iter().flat_map(Schema::directly_inside) {
        let is_for_other_keys = matches!(keyword, "additionalProperties" | "unevaluatedProperties");
        if !(is_for_other_keys && inner.is_boolean()) {
            schema(inner, visit);
        }
    }
    visit(json);
}

/// The items of an array, or the values of an object.
pub(super) fn children(json: &mut Value) -> impl Iterator<Item = &mut Value> {
    let (items, entries) = match json {
        Value::Array(items) => (Some(items), None),
        other => (None, other.as_object_mut()),
    };
    items.into_iter().flatten().chain(entries.into_iter().flat_map(|it| it.values_mut()))
}
