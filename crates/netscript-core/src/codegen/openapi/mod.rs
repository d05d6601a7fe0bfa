//! The OpenAPI 3.1 document of a contract.

mod errors;
mod idempotency;
mod request;
mod responses;

use serde_json::{Map, Value, json};

use crate::schema::{Described, Published, Schema, Schemas};
use crate::{Access, Authentication, ConfigError, Contract};

/// What an OpenAPI document says beyond the contract.
#[derive(Clone, Debug)]
#[must_use]
pub struct OpenApiOptions {
    title: Option<String>,
    version: Option<String>,
    description: Option<String>,
    servers: Vec<String>,
    service_statuses: Vec<u16>,
}

impl OpenApiOptions {
    /// Options that leave everything to the service.
    pub const fn new() -> Self {
        Self {
            title: None,
            version: None,
            description: None,
            servers: Vec::new(),
            service_statuses: Vec::new(),
        }
    }

    /// Sets the title. A service's default is `<name> API`.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// Sets the version. The default is the service's, or `1.0.0`.
    pub fn version(self, version: impl Into<String>) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    /// Sets the description, in Markdown.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// Adds a URL under which the paths are served. The default is the service's REST mount.
    pub fn server(mut self, url: impl Into<String>) -> Self {
        self.servers.push(url.into());
        self
    }

    /// Takes from `defaults` whatever is not set here.
    pub fn or(self, defaults: Self) -> Self {
        Self {
            title: self.title.or(defaults.title),
            version: self.version.or(defaults.version),
            description: self.description.or(defaults.description),
            servers: if self.servers.is_empty() { defaults.servers } else { self.servers },
            service_statuses: [self.service_statuses, defaults.service_statuses].concat(),
        }
    }
}

/// Says that a service can answer these statuses itself, as `{"error", "message"}`.
pub fn with_service_statuses(
    options: OpenApiOptions,
    service_statuses: Vec<u16>,
) -> OpenApiOptions {
    OpenApiOptions { service_statuses, ..options }
}

impl Default for OpenApiOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl Contract {
    /// The OpenAPI 3.1 document. Fails if the contract has a mistake.
    pub fn openapi(&self, options: &OpenApiOptions) -> Result<Value, ConfigError> {
        let published = Published::of(self)?;
        let schemas = published.read()?;
        let mut paths = json!({});
        for procedure in &schemas.procedures {
            let method = procedure.info.method.as_str().to_lowercase();
            let place = &mut paths[procedure.route.to_string()][method];
            if !place.is_null() {
                let problem = "OpenAPI cannot tell its path from another's: rename a parameter";
                return Err(procedure.info.mistake(problem));
            }
            *place = operation(&schemas, procedure, options);
        }

        let mut components = json!({ "schemas": schemas.definitions });
        components["schemas"][errors::ANY_ERROR] = errors::any_error();
        let declared = self.procedures().iter().filter_map(|p| p.access()?.authentication());
        if declared.into_iter().any(|authentication| authentication != Authentication::None) {
            components["securitySchemes"]["bearerAuth"] =
                json!({ "type": "http", "scheme": "bearer" });
        }
        let OpenApiOptions { title, version, description, servers, .. } =
            options.clone().or(OpenApiOptions::new().title("API").version("1.0.0").server("/api"));
        Ok(json!({
            "openapi": "3.1.1",
            "info": present(json!({ "title": title, "version": version, "description": description })),
            "servers": servers.iter().map(|url| json!({ "url": url })).collect::<Value>(),
            "paths": paths,
            "components": components,
        }))
    }
}

fn operation(schemas: &Schemas<'_>, procedure: &Described<'_>, options: &OpenApiOptions) -> Value {
    let info = procedure.info;
    let (mut parameters, body) = request::describe(schemas, procedure);
    let mut responses = responses::successes(schemas, procedure);
    if info.idempotent {
        idempotency::document(info.key_field, &mut parameters, &mut responses);
    }
    responses.extend(errors::responses(procedure, &options.service_statuses));
    let mut operation = present(json!({
        "operationId": info.operation_id(),
        "summary": info.summary,
        "description": info.description,
        "tags": (!info.tags.is_empty()).then_some(&info.tags),
        "deprecated": info.deprecated.then_some(true),
        "parameters": (!parameters.is_empty()).then_some(parameters),
        "requestBody": body,
        "responses": responses,
    }));
    operation.extend(info.access().map(security).into_iter().flatten());
    operation.into()
}

fn security(access: &Access) -> Map<String, Value> {
    let security = access.authentication().map(|authentication| match authentication {
        Authentication::None => json!([]),
        Authentication::Required => json!([{ "bearerAuth": access.scopes() }]),
        Authentication::Optional => json!([{}, { "bearerAuth": [] }]),
    });
    let is_required = access.authentication() == Some(Authentication::Required);
    present(json!({
        "security": security,
        "x-netscript-roles": Some(access.roles()).filter(|roles| is_required && !roles.is_empty()),
        "x-netscript-audience": access.is_internal().then_some("internal"),
    }))
}

/// The entries of an object that are not `null`.
fn present(object: Value) -> Map<String, Value> {
    let Value::Object(mut entries) = object else { return Map::new() };
    entries.retain(|_, value| !value.is_null());
    entries
}

/// The `content` of a request or a response.
fn content(schemas: &Schemas<'_>, schema: &Schema<'_>) -> Value {
    let in_parts = || schemas.has_files(schema).then_some("multipart/form-data");
    let media_type = schemas.lone_file(schema).or_else(in_parts).unwrap_or("application/json");
    json!({ media_type: { "schema": schema.json } })
}
