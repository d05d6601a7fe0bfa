//! The procedures that opt in, as the tools of the Model Context Protocol.

mod standalone;

use std::collections::HashMap;

use http::Method;
use serde_json::{Value, json};

use crate::schema::model::items;
use crate::schema::{Described, JsonType, Published, Schema, Schemas};
use crate::wire::tool::{INPUT, KEY, has_key_beside_input};
use crate::{Access, ConfigError, Contract, ProcedureInfo};
use standalone::{Standalone, own_keywords};

/// The field of a tool's structured result that holds an output which is no struct.
pub const RESULT: &str = "result";

/// The longest name that the major hosts take.
const MAX_NAME: usize = 64;

const ABOUT_THE_KEY: &str = "A new random value, such as a UUID, for each action that you intend. \
    To retry a call that failed or got no answer, send the same value with the same arguments: \
    the action then takes effect only once.";

/// One procedure as a tool.
#[derive(Debug)]
pub struct Tool {
    /// The procedure's position in the contract.
    pub procedure: usize,
    /// What a call names it by.
    pub name: String,
    /// Its entry in a list of tools.
    pub definition: Value,
    /// Whether its output goes under [`RESULT`].
    pub wraps_output: bool,
}

/// A contract's tools, in its order. Fails if a procedure that opts in cannot be one.
pub fn list(contract: &Contract) -> Result<Vec<Tool>, ConfigError> {
    let published = Published::of(contract)?;
    let schemas = published.read()?;
    let standalone = Standalone::new(&schemas);
    let (mut tools, mut owners) = (Vec::new(), HashMap::new());
    for (index, procedure) in schemas.procedures.iter().enumerate() {
        let info = procedure.info;
        let Some(name) = info.tool_name() else { continue };
        let owner = owners.insert(name.clone(), info.name());
        let taken = owner.map(|owner| format!("`{owner}` is the tool `{name}` already"));
        if let Some(problem) = problem(&schemas, procedure, &name).or(taken) {
            return Err(info.mistake(format!("it cannot be a tool: {problem}")));
        }
        let mut definition = heading(info, &name);
        definition["inputSchema"] = standalone.of(arguments(&schemas, procedure));
        let mut wraps_output = false;
        if let Some(output) = &procedure.output {
            let fields = fields_of(&schemas, output);
            wraps_output = fields.is_none();
            let result = fields.unwrap_or_else(|| holding(RESULT, output, true));
            definition["outputSchema"] = standalone.of(result);
        }
        tools.push(Tool { procedure: index, name, definition, wraps_output });
    }
    Ok(tools)
}

fn problem(schemas: &Schemas<'_>, procedure: &Described<'_>, name: &str) -> Option<String> {
    let Described { info, input, output, .. } = procedure;
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    let fields = input.as_ref().and_then(|input| schemas.lone_struct(input));
    Some(if info.access().is_some_and(Access::is_internal) {
        "its audience is internal".into()
    } else if info.is_stream() {
        "its output is a stream".into()
    } else if [input, output].into_iter().flatten().any(|schema| schemas.has_files(schema)) {
        "it takes or gives a file".into()
    } else if !(1..=MAX_NAME).contains(&name.len()) || !name.bytes().all(is_allowed) {
        format!(
            "its name `{name}` must be 1 to {MAX_NAME} ASCII letters, digits, `_` or `-`. \
             Give it another with `tool = \"...\"`"
        )
    } else if has_key_beside_input(info) && fields?.properties.contains_key(KEY) {
        format!("its input has a field `{KEY}`. Declare `idempotent = \"{KEY}\"`, or rename that")
    } else {
        return None;
    })
}

fn heading(info: &ProcedureInfo, name: &str) -> Value {
    // Not every host shows the model a title, so the summary is in the description too.
    let summary = info.summary.as_deref().or(info.description.is_none().then_some(info.name()));
    let parts = [info.deprecated.then_some("Deprecated."), summary, info.description.as_deref()];
    let only_reads = [Method::GET, Method::HEAD].contains(&info.method);
    let mut heading = json!({
        "name": name,
        "description": Vec::from_iter(parts.into_iter().flatten()).join("\n\n"),
        "annotations": {
            "readOnlyHint": only_reads,
            // No declaration says that a write only adds.
            "destructiveHint": !only_reads,
            "idempotentHint": only_reads || info.requires_key(),
        },
    });
    if let Some(summary) = &info.summary {
        heading["title"] = summary.as_str().into();
    }
    heading
}

fn arguments(schemas: &Schemas<'_>, Described { info, input, .. }: &Described<'_>) -> Value {
    let mut arguments = match input {
        None => json!({ "type": "object", "properties": {} }),
        Some(input) => fields_of(schemas, input).unwrap_or_else(|| {
            let variants = schemas.model.expand(&[input]).variants;
            let may_be_null = variants.iter().any(|it| it.types().contains(&JsonType::Null));
            holding(INPUT, input, !may_be_null)
        }),
    };
    if has_key_beside_input(info) {
        arguments["properties"][KEY] =
            json!({ "type": "string", "minLength": 16, "maxLength": 256 });
    }
    let key = info.is_idempotent().then(|| info.key_field.unwrap_or(KEY));
    if let Some(key) = key
        && let Some(Value::Object(schema)) = arguments["properties"].get_mut(key)
    {
        schema.insert("description".into(), ABOUT_THE_KEY.into());
        if info.requires_key() {
            let mut required = items(&arguments["required"]).to_vec();
            required.retain(|name| name != key);
            arguments["required"] = required.into_iter().chain([key.into()]).collect();
        }
    }
    arguments
}

/// A struct's schema, with no reference or combinator at its root.
fn fields_of(schemas: &Schemas<'_>, schema: &Schema<'_>) -> Option<Value> {
    let mut keywords = own_keywords(schemas.lone_struct(schema)?);
    keywords.insert("type".into(), "object".into());
    keywords.entry("properties").or_insert_with(|| json!({}));
    Some(keywords.into())
}

fn holding(name: &str, schema: &Schema<'_>, is_required: bool) -> Value {
    let required = Vec::from_iter(is_required.then_some(name));
    json!({ "type": "object", "properties": { name: schema.json }, "required": required })
}
