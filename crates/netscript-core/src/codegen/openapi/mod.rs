//! The OpenAPI 3.1 document of a contract.
//!
//! Where OpenAPI has several ways to say a thing, it takes the one that client generators follow.

mod access;
mod content;
mod errors;
mod etags;
mod idempotency;
mod mapped;
mod options;
mod parameters;
mod portable;
mod ranges;
mod request;
mod responses;
mod variants;
mod webhooks;

use std::collections::HashSet;

use http::Method;
use serde_json::{Map, Value, json};

pub use options::OpenApiOptions;

use super::{extension, walk};
use crate::schema::{Described, Published, REF_PREFIX, Schemas};
use crate::{ConfigError, Contract};
use access::Schemes;
use errors::Errors;
use mapped::Mapped;

impl Contract {
    /// The OpenAPI 3.1 document, as a service serves it. Fails if the contract has a mistake.
    pub fn openapi(&self, options: &OpenApiOptions) -> Result<Value, ConfigError> {
        let mapper = options.error_mapper.as_ref();
        let published = Published::with_error_body(self, mapper.map(|mapper| mapper.body))?;
        let schemas = published.read()?;
        let has_credentials = options.is_guarded || access::has_credentials(self);
        let schemes = access::schemes(&options.credential_sources)?;
        let mapped = mapper.zip(published.error_body.as_ref());
        let mapped = mapped.map(|(mapper, body)| Mapped::new(mapper, body, schemas.definitions));
        let errors = Errors::of(&schemas, has_credentials, mapped.transpose()?);
        let mut paths = json!({});
        for procedure in &schemas.procedures {
            let method = procedure.info.method.as_str().to_lowercase();
            let place = &mut paths[procedure.route.to_string()][method];
            if !place.is_null() {
                let problem = "OpenAPI cannot tell its path from another's: rename a parameter";
                return Err(procedure.info.mistake(problem));
            }
            *place = operation(&schemas, procedure, &errors, &schemes, options)?;
        }

        let mut named = schemas.definitions.clone();
        named.extend(errors.schemas());
        let OpenApiOptions { title, version, description, servers, .. } =
            options.clone().or(OpenApiOptions::new().title("API").version("1.0.0").server("/api"));
        let mut document = json!({
            "openapi": "3.1.1",
            "info": present(json!({ "title": title, "version": version, "description": description })),
            "servers": servers.iter().map(|url| json!({ "url": url })).collect::<Value>(),
            "security": access::of_undeclared(has_credentials.then_some(&schemes)),
            "paths": paths,
            "components": present(json!({
                "schemas": named,
                "securitySchemes": has_credentials.then_some(&schemes),
            })),
            extension::REVISION: 2,
        });
        if !schemas.topics.is_empty() {
            document["webhooks"] = webhooks::describe(&schemas).into();
        }
        drop_unused_schemas(&mut document);
        portable::rewrite(&mut document);
        if let Value::Object(named) = &mut document["components"]["schemas"] {
            variants::name_all(named);
        }
        Ok(document)
    }
}

fn operation(
    schemas: &Schemas<'_>,
    procedure: &Described<'_>,
    errors: &Errors<'_>,
    schemes: &Schemes,
    options: &OpenApiOptions,
) -> Result<Value, ConfigError> {
    let info = procedure.info;
    let mut request = request::describe(schemas, procedure);
    let mut responses = responses::successes(schemas, procedure);
    if info.idempotent {
        idempotency::document(info, &mut request.parameters, &mut responses);
    }
    if options.has_etags && info.method == Method::GET && !info.is_stream() {
        etags::document(&mut request.parameters, &mut responses);
    }
    let may_be_partial = info.method == Method::GET;
    let beyond = may_be_partial.then(|| ranges::document(&mut responses));
    responses.extend(errors.responses(procedure, request.body.is_some(), beyond.flatten())?);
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
        extension::TOOL: info.tool_name(),
        extension::DETAILED: unless_empty(detailed.iter().filter(|it| it.1).map(|it| it.0)),
        extension::QUERY_OBJECTS: unless_empty(request.query_objects),
    }));
    operation.extend(info.access().into_iter().flat_map(|it| access::describe(it, schemes)));
    Ok(operation.into())
}

/// A type that is spread over parameters has no use for its name.
fn drop_unused_schemas(document: &mut Value) {
    let name = |schema: &Value| Some(schema["$ref"].as_str()?.strip_prefix(REF_PREFIX)?.to_owned());
    let (mut queue, mut used) = (Vec::new(), HashSet::new());
    walk::messages(document, &mut |schema| queue.extend(name(schema)));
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
