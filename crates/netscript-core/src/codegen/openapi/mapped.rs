//! The responses of a failed call, under an error mapper.

use std::collections::BTreeMap;

use http::StatusCode;
use serde_json::{Map, Value, json};

use super::errors::{Usual, headers};
use super::{present, unless_empty};
use crate::codegen::extension;
use crate::contract::{AnyErrorMapper, INVALID_INPUT};
use crate::schema::{Described, REF_PREFIX};
use crate::{ConfigError, Error, ErrorDeclaration, Issue};

pub(super) struct Mapped<'a> {
    mapper: &'a AnyErrorMapper,
    /// The schema of every body, which may be a reference.
    body: &'a Value,
    resolved: &'a Value,
}

/// The failures that the mapper gives one status.
#[derive(Default)]
struct Group {
    lines: Vec<String>,
    headers: Map<String, Value>,
    types: Vec<Value>,
    declared: Vec<Value>,
    example: Option<Value>,
}

impl<'a> Mapped<'a> {
    pub(super) fn new(
        mapper: &'a AnyErrorMapper,
        body: &'a Value,
        definitions: &'a Map<String, Value>,
    ) -> Result<Self, ConfigError> {
        mapper.content_type()?;
        let name = body["$ref"].as_str().and_then(|to| to.strip_prefix(REF_PREFIX));
        let resolved = name.and_then(|name| definitions.get(name)).unwrap_or(body);
        let mut fields = mapper.code_and_data_fields.into_iter().flat_map(<[_; 2]>::from);
        match fields.find(|field| resolved["properties"].get(field).is_none()) {
            Some(field) => Err(ConfigError::new(format!(
                "the error mapper names the field `{field}`, which its body does not have"
            ))),
            None => Ok(Self { mapper, body, resolved }),
        }
    }

    /// The body of one declared error, if the mapper says where its code and its data are.
    pub(super) fn narrowed(&self, error: &ErrorDeclaration, data: Option<&Value>) -> Option<Value> {
        let (code_field, data_field) = self.mapper.code_and_data_fields?;
        let mut schema = self.resolved.clone();
        schema.as_object_mut()?.shift_remove("description");
        schema["properties"][code_field] = json!({ "type": "string", "const": error.code });
        if let Some(data) = data {
            schema["properties"][data_field] = data.clone();
            let required = schema.as_object_mut()?.entry("required").or_insert(json!([]));
            let required = required.as_array_mut()?;
            required.retain(|name| name != data_field);
            required.push(data_field.into());
        }
        Some(schema)
    }

    /// `type_of` refers to the [narrowed](Self::narrowed) body of a declared error.
    pub(super) fn responses(
        &self,
        procedure: &Described<'_>,
        usual: Vec<Usual>,
        type_of: impl Fn(&Value) -> Option<Value>,
    ) -> Result<Vec<(String, Value)>, ConfigError> {
        let mut groups = BTreeMap::new();
        for (error, data) in procedure.info.errors.iter().zip(&procedure.error_data) {
            let (code, data) = (error.code, data.as_ref().map(|data| data.json));
            let group = self.group(&mut groups, code, error.status, error.meaning())?;
            group.types.extend(self.narrowed(error, data).as_ref().and_then(&type_of));
            group.declared.push(present(json!({ "code": code, "schema": data })).into());
            if data.is_none() && group.example.is_none() {
                group.example = Some(self.example(&error.to_error())?);
            }
        }
        let mut failures = Vec::new();
        if procedure.input.is_some() {
            let invalid =
                Error::invalid([Issue::invalid_type("string", "is required").at("field")]);
            failures.push((INVALID_INPUT, "The input is not valid".into(), invalid));
            let malformed = Error::bad_request("The body is not valid JSON");
            failures.push(("BAD_REQUEST", "The request cannot be read".into(), malformed));
        }
        failures.extend(usual.into_iter().map(|Usual { status, code, meaning, message }| {
            let error = Error::new(code).with_status(status);
            let reason = error.status().canonical_reason().unwrap_or(code);
            (code, meaning, error.with_message(message.unwrap_or_else(|| reason.into())))
        }));
        for (code, meaning, error) in failures {
            let group = self.group(&mut groups, code, error.status().as_u16(), &meaning)?;
            if group.example.is_none() {
                group.example = Some(self.example(&error)?);
            }
        }
        let other = Group {
            lines: vec!["Any other failure".into()],
            example: Some(self.example(&Error::internal("an example"))?),
            ..Group::default()
        };
        let groups = groups.into_iter().map(|(status, group)| (status.to_string(), group));
        let groups = groups.chain([("default".into(), other)]);
        Ok(groups.map(|(status, group)| (status, self.response(group))).collect())
    }

    /// Adds a failure to the group of the status that the mapper gives it.
    fn group<'g>(
        &self,
        groups: &'g mut BTreeMap<u16, Group>,
        code: &str,
        usual: u16,
        meaning: &str,
    ) -> Result<&'g mut Group, ConfigError> {
        let usual_status = StatusCode::from_u16(usual).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let status = self.mapper.status(code, usual_status)?.as_u16();
        let group = groups.entry(status).or_default();
        group.lines.push(format!("`{code}`: {meaning}"));
        group.headers.extend(headers(usual).into_iter().flat_map(present));
        Ok(group)
    }

    fn example(&self, error: &Error) -> Result<Value, ConfigError> {
        let response = self.mapper.respond(error, "/api/example", "5d41402a");
        response.and_then(|it| Ok(serde_json::from_slice(it.body())?)).map_err(|cause| {
            ConfigError::new(format!("the error mapper fails on {}: {cause}", error.code()))
        })
    }

    fn response(&self, Group { lines, headers, mut types, declared, example }: Group) -> Value {
        let schema = if types.is_empty() {
            self.body.clone()
        } else {
            types.push(self.body.clone());
            json!({ "anyOf": types })
        };
        let body = present(json!({ "schema": schema, "example": example }));
        let response = json!({
            "description": lines.join("\n\n"),
            "headers": (!headers.is_empty()).then_some(headers),
            "content": { self.mapper.media_type: body },
            extension::DECLARED_ERRORS: unless_empty(declared),
        });
        present(response).into()
    }
}
