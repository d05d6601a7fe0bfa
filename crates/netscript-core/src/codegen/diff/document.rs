//! What is read from an OpenAPI document.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::dialect::{self, Writer};
use super::{Access, Result};
use crate::codegen::extension;
use crate::schema::model::{entries, items};
use crate::schema::{Model, Schema};

static ANY_OBJECT: LazyLock<Value> = LazyLock::new(|| json!({ "type": "object" }));

const METHODS: [&str; 8] = ["get", "head", "post", "put", "patch", "delete", "options", "trace"];

/// An OpenAPI 3.1 document, from this library or any other.
pub struct Document<'j> {
    /// The paths of its servers. Their hosts differ from one installation to the next.
    pub(super) mounts: Vec<String>,
    pub(super) operations: BTreeMap<&'j str, Operation<'j>>,
    /// The body of each webhook, by its name.
    pub(super) events: BTreeMap<&'j str, Schema<'j>>,
    pub(super) model: Model<'j>,
}

pub(super) struct Operation<'j> {
    /// Such as `GET /orders/{id}`.
    pub(super) route: String,
    pub(super) access: Access,
    pub(super) writer: Writer,
    /// `None` if the document's writer does not tell.
    pub(super) rpc: Option<Rpc<'j>>,
    /// The path and query parameters, as the fields of an object.
    pub(super) parameters: Schema<'j>,
    pub(super) headers: Schema<'j>,
    pub(super) body: Option<Schema<'j>>,
    pub(super) needs_body: bool,
    /// By status.
    pub(super) successes: BTreeMap<&'j str, Success<'j>>,
    /// By code.
    pub(super) errors: BTreeMap<&'j str, DeclaredError<'j>>,
    /// The media type and the schema of every failure, if an error mapper shapes them.
    pub(super) mapped_errors: Option<(&'j str, Schema<'j>)>,
}

/// How a procedure is called over RPC or as a tool, where that does not follow from its REST route.
pub(super) struct Rpc<'j> {
    pub(super) name: &'j str,
    /// Which of `input` and `output` are detailed.
    pub(super) detailed: &'j [Value],
    pub(super) tool: Option<&'j str>,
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
    /// Fails with what keeps it from being compared. It respells the schemas in `json`.
    pub fn read(json: &'j mut Value) -> Result<Self> {
        let version = json["openapi"].as_str().unwrap_or_default();
        if !version.starts_with("3.1") || !json["paths"].is_object() {
            return Err("it is not an OpenAPI 3.1 document; a service prints one with --openapi, \
                and serves it at /api/openapi.json"
                .into());
        }
        let writer = Writer::of(json);
        dialect::unify(json, writer);
        let (json, mut operations) = (&*json, BTreeMap::new());
        for (path, methods) in entries(&json["paths"]) {
            for (method, operation) in entries(methods).filter(|(key, _)| METHODS.contains(key)) {
                let route = format!("{} {path}", method.to_uppercase());
                let name = operation["operationId"].as_str();
                let name = name.ok_or_else(|| format!("{route:?} has no operationId"))?;
                if operations.insert(name, Operation::new(route, operation, json, writer)).is_some()
                {
                    return Err(format!("the operationId {name:?} is used twice"));
                }
            }
        }
        let events: BTreeMap<_, _> = entries(&json["webhooks"])
            .filter_map(|(name, methods)| Some((name, event_body(&methods["post"], json, writer)?)))
            .collect();
        let roots = operations
            .values()
            .flat_map(Operation::schemas)
            .chain(events.values())
            .flat_map(Schema::references);
        let mut model = Model::of(roots.collect(), |to| target(json, to));
        model.is_bounded = true;
        let urls = items(&json["servers"]).iter().filter_map(|server| server["url"].as_str());
        Ok(Self { mounts: urls.map(mount).collect(), operations, events, model })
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

fn event_body<'j>(operation: &'j Value, document: &'j Value, writer: Writer) -> Option<Schema<'j>> {
    Operation::new(String::new(), operation, document, writer).body
}

fn mount(url: &str) -> String {
    let path = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or_default().1,
        None => url,
    };
    format!("/{}", path.trim_matches('/'))
}

impl<'j> Operation<'j> {
    fn new(route: String, json: &'j Value, document: &'j Value, writer: Writer) -> Self {
        let resolve = |part: &'j Value| {
            part["$ref"].as_str().and_then(|to| target(document, to)).unwrap_or(part)
        };
        let listed =
            items(&json["parameters"]).iter().chain(items(&json[extension::QUERY_OBJECTS]));
        let (headers, parameters): (Vec<_>, Vec<_>) = listed
            .map(resolve)
            .map(|parameter| (parameter["name"].as_str().unwrap_or_default(), parameter))
            .partition(|(_, parameter)| parameter["in"] == "header");
        // An object says all that its fields in bracket notation do.
        let is_object =
            |name| parameters.iter().any(|it| it.0 == name && it.1["style"] == "deepObject");
        let parameters = parameters.iter().copied();
        let parameters =
            parameters.filter(|(name, _)| !name.split_once('[').is_some_and(|it| is_object(it.0)));
        let (mut successes, mut errors) = (BTreeMap::new(), BTreeMap::new());
        let is_mapped = writer == Writer::Current
            && document["components"]["schemas"].get(extension::ANY_ERROR).is_none();
        let mapped_errors = content(&json["responses"]["default"]).filter(|_| is_mapped);
        for (status, response) in entries(&json["responses"]) {
            let response = resolve(response);
            let body = content(response);
            if status == "206"
                && json["responses"]["200"]["content"] == response["content"]
                && response["headers"].get("Content-Range").is_some()
            {
                // A part of the 200, which only a caller that asks for it gets.
                continue;
            }
            if status.starts_with(['2', '3']) {
                let headers = as_object(entries(&response["headers"]));
                successes.insert(status, Success { headers, body });
                continue;
            }
            if mapped_errors.is_some() {
                for error in items(&response[extension::DECLARED_ERRORS]) {
                    let data = error.get("schema").map(Schema::read);
                    let code = error["code"].as_str();
                    errors.extend(code.map(|code| (code, DeclaredError { status, data })));
                }
                continue;
            }
            let union = body.map_or(&Value::Null, |(_, schema)| resolve(schema.json));
            let branches = items(&union["oneOf"]).iter().chain(items(&union["anyOf"]));
            for fields in branches.map(|branch| &resolve(branch)["properties"]) {
                if let Some([Value::String(code)]) = Schema::read(&fields["code"]).constants {
                    // oRPC gives every error a `data` that can be anything.
                    let is_declared =
                        |data: &&Value| writer != Writer::Other || **data != json!({});
                    let data = fields.get("data").filter(is_declared).map(Schema::read);
                    errors.insert(code.as_str(), DeclaredError { status, data });
                }
            }
        }
        let name = json.get(extension::PROCEDURE).unwrap_or(&json["operationId"]);
        let rpc = Rpc {
            name: name.as_str().unwrap_or_default(),
            detailed: items(&json[extension::DETAILED]),
            tool: json[extension::TOOL].as_str(),
        };
        let request = resolve(&json["requestBody"]);
        Self {
            route,
            writer,
            access: Access::of(json, writer),
            rpc: (writer == Writer::Current).then_some(rpc),
            parameters: as_object(parameters),
            headers: as_object(headers),
            body: content(request).map(|(_, schema)| schema),
            needs_body: request["required"] == true,
            successes,
            errors,
            mapped_errors,
        }
    }

    fn schemas(&self) -> impl Iterator<Item = &Schema<'j>> {
        let bodies = self.successes.values().filter_map(|it| Some(&it.body.as_ref()?.1));
        let headers = self.successes.values().map(|success| &success.headers);
        let data = self.errors.values().filter_map(|error| error.data.as_ref());
        let request = [&self.parameters, &self.headers].into_iter().chain(&self.body);
        let mapped = self.mapped_errors.iter().map(|(_, body)| body);
        request.chain(bodies).chain(headers).chain(data).chain(mapped)
    }
}

fn target<'j>(document: &'j Value, reference: &str) -> Option<&'j Value> {
    document.pointer(reference.strip_prefix('#')?)
}

/// Of several media types, the last is the one that is sent: a file's own, or oRPC's multipart.
fn content(message: &Value) -> Option<(&str, Schema<'_>)> {
    let (media_type, content) = entries(&message["content"]).last()?;
    let schema = &content["schema"];
    (!dialect::says_nothing(schema)).then(|| (media_type, Schema::read(schema)))
}

/// The schema of an object that has these parameters or headers as its fields.
fn as_object<'j>(fields: impl IntoIterator<Item = (&'j str, &'j Value)>) -> Schema<'j> {
    object_of(fields.into_iter().map(|(name, field)| {
        let schema = entries(&field["content"]).next().map_or(field, |(_, content)| content);
        let schema = &schema["schema"];
        (name, schema.get("contentSchema").unwrap_or(schema), field["required"] == true)
    }))
}

/// The schema of an object. Each field is a name, a schema and whether it is required.
pub(super) fn object_of<'j>(
    fields: impl IntoIterator<Item = (&'j str, &'j Value, bool)>,
) -> Schema<'j> {
    let mut object = Schema::read(&ANY_OBJECT);
    for (name, schema, is_required) in fields {
        object.properties.insert(name, Schema::read(schema));
        object.required.extend(is_required.then_some(name));
    }
    object
}
