//! The less common keywords, which the `jsonschema` crate checks.

use std::sync::{Arc, LazyLock};

use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::{Map, Value, json};

use super::Kind;
use super::compile::Compiler;
use crate::schema::Variant;

/// Keywords that are checked together, for a value of any type.
const GENERAL: &[&[&str]] = &[&["not"], &["if", "then", "else"]];

/// Some keywords of a schema, ready to judge a value.
#[derive(Clone)]
pub(crate) struct Rule {
    validator: Arc<Validator>,
    /// Whether the Rust type itself refuses what this refuses, as a `Uuid` does a wrong `format`.
    pub(crate) is_of_the_type: bool,
}

impl Rule {
    pub(crate) fn allows(&self, value: &Value) -> bool {
        self.validator.is_valid(value)
    }

    /// What is wrong with `value`, without quoting it.
    pub(crate) fn objection(&self, value: &Value) -> Option<String> {
        let error = self.validator.validate(value).err()?;
        Some(error.masked_with("the value").to_string())
    }
}

impl Compiler<'_> {
    /// The rules for what `variant` says and `kind` does not.
    pub(super) fn rules_beyond(
        &mut self,
        kind: &Kind,
        variant: &Variant<'_>,
    ) -> Result<Vec<Rule>, String> {
        let parts = variant.0.iter().map(|part| part.json);
        let particular: &[&[&str]] = match kind {
            Kind::Any => return parts.map(|part| self.rule(part.clone())).collect(),
            Kind::Text(_) => &[&["pattern"], &["format"]],
            Kind::Bool => &[&["enum", "const"]],
            Kind::Integer(_) | Kind::Number(_) => &[&["enum", "const"], &["multipleOf"]],
            Kind::List(_) => {
                &[&["enum", "const"], &["uniqueItems"], &["contains", "minContains", "maxContains"]]
            }
            Kind::Object(_) => &[
                &["enum", "const"],
                &["propertyNames"],
                &["minProperties", "maxProperties"],
                &["dependentRequired", "dependentSchemas"],
            ],
            _ => &[],
        };
        let mut rules = Vec::new();
        for part in parts {
            for keywords in particular.iter().chain(GENERAL) {
                let stated =
                    keywords.iter().filter_map(|&k| Some((k.into(), part.get(k)?.clone())));
                let stated: Map<_, _> = stated.collect();
                if !stated.is_empty() {
                    rules.push(self.rule(stated.into())?);
                }
            }
        }
        Ok(rules)
    }

    pub(super) fn key_pattern(&mut self, pattern: &str) -> Result<Rule, String> {
        self.rule(json!({ "pattern": pattern }))
    }

    fn rule(&mut self, mut schema: Value) -> Result<Rule, String> {
        let text = schema.to_string();
        if let Some(rule) = self.rules.get(&text) {
            return Ok(rule.clone());
        }
        let is_of_the_type = schema.get("format").is_some_and(|format| format != "email")
            || ["enum", "const"].iter().any(|keyword| schema.get(keyword).is_some());
        if text.contains("\"$ref\"") {
            schema["components"] = json!({ "schemas": self.schemas.definitions });
        }
        let validator = jsonschema::options()
            .with_draft(Draft::Draft202012)
            .should_validate_formats(true)
            .with_format("uri", is_url)
            // This engine takes linear time, at the price of look-around and back-references.
            .with_pattern_options(PatternOptions::regex())
            .build(&schema)
            .map_err(|error| format!("{text} cannot be enforced: {error}"))?;
        let rule = Rule { validator: Arc::new(validator), is_of_the_type };
        self.rules.insert(text, rule.clone());
        Ok(rule)
    }
}

/// A URI, or a URL as JavaScript writes it: after the host, that leaves more characters bare.
fn is_url(text: &str) -> bool {
    static URI: LazyLock<Option<Validator>> = LazyLock::new(|| {
        jsonschema::options().should_validate_formats(true).build(&json!({ "format": "uri" })).ok()
    });
    let host_start = text.find("://").map_or(0, |at| at + 3);
    let host_end =
        text[host_start..].find(['/', '?', '#']).map_or(text.len(), |at| host_start + at);
    let (origin, rest) = text.split_at(host_end);
    let strict =
        origin.to_owned() + &rest.replace(['[', ']', '|', '{', '}', '^', '`', '\\', '%', '#'], "/");
    URI.as_ref().is_some_and(|uri| uri.is_valid(&strict.into()))
}
