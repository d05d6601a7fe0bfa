//! What is read from an OpenAPI document.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{Access, Result};
use crate::schema::model::{entries, items};
use crate::schema::{Model, Schema};

static ANY_OBJECT: LazyLock<Value> = LazyLock::new(|| json!({ "type": "object" }));

const METHODS: [&str; 8] = ["get", "head", "post", "put", "patch", "delete", "options", "trace"];

/// An OpenAPI 3.1 document, from this library or any other.
pub struct Document<'j> {
    /// The paths of its servers. Their hosts differ from one installation to the next.
    pub(super) mounts: Vec<String>,
    pub(super) operations: BTreeMap<&'j str, Operation<'j>>,
    pub(super) model: Model<'j>,
}

pub(super) struct Operation<'j> {
    /// Such as `GET /orders/{id}`.
    pub(super) route: String,
    pub(super) access: Access,
    /// The path and query parameters, as the fields of an object.
    pub(super) parameters: Schema<'j>,
    pub(super) headers: Schema<'j>,
    pub(super) body: Option<Schema<'j>>,
    pub(super) needs_body: bool,
    /// By status.
    pub(super) successes: BTreeMap<&'j str, Success<'j>>,
    /// By code.
    pub(super) errors: BTreeMap<&'j str, DeclaredError<'j>>,
}

pub(super) struct Success<'j> {
    pub(super) headers: Schema<'j>,
    /// The media type and the schema.
    pub(super) body: Option<(&'j str, Schema<'j>)>,
}

pub(super) struct DeclaredError<'j> {
    pub(super) status: &'j str,
    pub(super) data: Option<Schema<'j>>,
}

impl<'j> Document<'j> {
    /// Fails with what keeps it from being compared.
    pub fn read(json: &'j Value) -> Result<Self> {
        let version = json["openapi"].as_str().unwrap_or_default();
        if !version.starts_with("3.1") || !json["paths"].is_object() {
            return Err("it is not an OpenAPI 3.1 document; a service prints one with --openapi, \
                and serves it at /api/openapi.json"
                .into());
        }
        let mut operations = BTreeMap::new();
        for (path, methods) in entries(&json["paths"]) {
            for (method, operation) in entries(methods).filter(|(key, _)| METHODS.contains(key)) {
                let route = format!("{} {path}", method.to_uppercase());
                let name = operation["operationId"].as_str();
                let name = name.ok_or_else(|| format!("{route:?} has no operationId"))?;
                if operations.insert(name, Operation::new(route, operation)).is_some() {
                    return Err(format!("the operationId {name:?} is used twice"));
                }
            }
        }
        let roots = operations.values().flat_map(Operation::schemas).flat_map(Schema::references);
        let mut model = Model::of(roots.collect(), |to| json.pointer(to.strip_prefix('#')?));
        model.is_bounded = true;
        let urls = items(&json["servers"]).iter().filter_map(|server| server["url"].as_str());
        Ok(Self { mounts: urls.map(mount).collect(), operations, model })
    }

    /// Who may call each procedure.
    pub fn access(&self) -> impl Iterator<Item = &Access> {
        self.operations.values().map(|operation| &operation.access)
    }
}

impl fmt::Debug for Document<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.operations.keys()).finish()
    }
}

fn mount(url: &str) -> String {
    let path = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or_default().1,
        None => url,
    };
    format!("/{}", path.trim_matches('/'))
}

impl<'j> Operation<'j> {
    fn new(route: String, json: &'j Value) -> Self {
        let (headers, parameters): (Vec<_>, Vec<_>) = items(&json["parameters"])
            .iter()
            .map(|parameter| (parameter["name"].as_str().unwrap_or_default(), parameter))
            .partition(|(_, parameter)| parameter["in"] == "header");
        let (mut successes, mut errors) = (BTreeMap::new(), BTreeMap::new());
        for (status, response) in entries(&json["responses"]) {
            let body = content(response);
            if status.starts_with(['2', '3']) {
                let headers = as_object(entries(&response["headers"]));
                successes.insert(status, Success { headers, body });
                continue;
            }
            for mut branch in body.and_then(|(_, schema)| schema.one_of).unwrap_or_default() {
                if let Some([Value::String(code)]) =
                    branch.properties.get("code").and_then(|code| code.constants)
                {
                    let data = branch.properties.swap_remove("data");
                    errors.insert(code.as_str(), DeclaredError { status, data });
                }
            }
        }
        Self {
            route,
            access: Access::of(json),
            parameters: as_object(parameters),
            headers: as_object(headers),
            body: content(&json["requestBody"]).map(|(_, schema)| schema),
            needs_body: json["requestBody"]["required"] == true,
            successes,
            errors,
        }
    }

    fn schemas(&self) -> impl Iterator<Item = &Schema<'j>> {
        let bodies = self.successes.values().filter_map(|it| Some(&it.body.as_ref()?.1));
        let headers = self.successes.values().map(|success| &success.headers);
        let data = self.errors.values().filter_map(|error| error.data.as_ref());
        let request = [&self.parameters, &self.headers].into_iter().chain(&self.body);
        request.chain(bodies).chain(headers).chain(data)
    }
}

fn content(message: &Value) -> Option<(&str, Schema<'_>)> {
    let (media_type, content) = entries(&message["content"]).next()?;
    Some((media_type, Schema::read(&content["schema"])))
}

/// The schema of an object that has these parameters or headers as its fields.
pub(super) fn as_object<'j>(fields: impl IntoIterator<Item = (&'j str, &'j Value)>) -> Schema<'j> {
    let mut object = Schema::read(&ANY_OBJECT);
    for (name, field) in fields {
        object.properties.insert(name, Schema::read(&field["schema"]));
        object.required.extend((field["required"] == true).then_some(name));
    }
    object
}
