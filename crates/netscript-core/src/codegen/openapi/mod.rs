//! The OpenAPI 3.1 document of a contract.
//!
//! Where OpenAPI has several ways to say a thing, it takes the one that client generators follow.

mod access;
mod content;
mod errors;
mod idempotency;
mod options;
mod parameters;
mod portable;
mod request;
mod responses;
mod variants;

use std::collections::HashSet;

use serde_json::{Map, Value, json};

pub use options::OpenApiOptions;

use super::{extension, walk};
use crate::schema::{Described, Published, REF_PREFIX, Schemas};
use crate::{ConfigError, Contract};
use errors::Errors;

impl Contract {
    /// The OpenAPI 3.1 document, as a service serves it. Fails if the contract has a mistake.
    pub fn openapi(&self, options: &OpenApiOptions) -> Result<Value, ConfigError> {
        let published = Published::of(self)?;
        let schemas = published.read()?;
        let has_credentials = options.is_guarded || access::has_credentials(self);
        let errors = Errors::of(&schemas, has_credentials);
        let mut paths = json!({});
        for procedure in &schemas.procedures {
            let method = procedure.info.method.as_str().to_lowercase();
            let place = &mut paths[procedure.route.to_string()][method];
            if !place.is_null() {
                let problem = "OpenAPI cannot tell its path from another's: rename a parameter";
                return Err(procedure.info.mistake(problem));
            }
            *place = operation(&schemas, procedure, &errors);
        }

        let mut named = schemas.definitions.clone();
        named.extend(errors.schemas());
        let OpenApiOptions { title, version, description, servers, .. } =
            options.clone().or(OpenApiOptions::new().title("API").version("1.0.0").server("/api"));
        let mut document = json!({
            "openapi": "3.1.1",
            "info": present(json!({ "title": title, "version": version, "description": description })),
            "servers": servers.iter().map(|url| json!({ "url": url })).collect::<Value>(),
            "security": access::of_undeclared(has_credentials),
            "paths": paths,
            "components": present(json!({
                "schemas": named,
                "securitySchemes": has_credentials.then(access::schemes),
            })),
            extension::REVISION: 2,
        });
        drop_unused_schemas(&mut document);
        portable::rewrite(&mut document);
        if let Value::Object(named) = &mut document["components"]["schemas"] {
            variants::name_all(named);
        }
        Ok(document)
    }
}

fn operation(schemas: &Schemas<'_>, procedure: &Described<'_>, errors: &Errors) -> Value {
    let info = procedure.info;
    let mut request = request::describe(schemas, procedure);
    let mut responses = responses::successes(schemas, procedure);
    if info.idempotent {
        idempotency::document(info, &mut request.parameters, &mut responses);
    }
    responses.extend(errors.responses(procedure, request.body.is_some()));
    let detailed = [("input", info.detailed_input), ("output", info.detailed_output)];
    let mut operation = present(json!({
        "operationId": info.operation_id(),
        "summary": info.summary,
        "description": info.description,
        "tags": unless_empty(&info.tags),
        "deprecated": info.deprecated.then_some(true),
        "parameters": unless_empty(request.parameters),
        "requestBody": request.body,
        "responses": responses,
        extension::PROCEDURE: (info.operation_id() != info.name).then_some(&info.name),
        extension::DETAILED: unless_empty(detailed.iter().filter(|it| it.1).map(|it| it.0)),
        extension::QUERY_OBJECTS: unless_empty(request.query_objects),
    }));
    operation.extend(info.access().map(access::describe).into_iter().flatten());
    operation.into()
}

/// A type that is spread over parameters has no use for its name.
fn drop_unused_schemas(document: &mut Value) {
    let name = |schema: &Value| Some(schema["$ref"].as_str()?.strip_prefix(REF_PREFIX)?.to_owned());
    let (mut queue, mut used) = (Vec::new(), HashSet::new());
    walk::operations(&mut document["paths"], &mut |schema| queue.extend(name(schema)));
    let Value::Object(named) = &mut document["components"]["schemas"] else { return };
    while let Some(next) = queue.pop() {
        if let Some(schema) = named.get_mut(&next).filter(|_| used.insert(next)) {
            walk::schema(schema, &mut |inner| queue.extend(name(inner)));
        }
    }
    named.retain(|name, _| used.contains(name));
}

fn reference(name: &str) -> Value {
    json!({ "$ref": format!("{REF_PREFIX}{name}") })
}

/// The entries of an object that are not `null`.
fn present(object: Value) -> Map<String, Value> {
    let Value::Object(mut entries) = object else { return Map::new() };
    entries.retain(|_, value| !value.is_null());
    entries
}

fn unless_empty<T>(items: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}
