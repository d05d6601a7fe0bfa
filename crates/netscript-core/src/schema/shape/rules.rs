//! The less common keywords, which the `jsonschema` crate checks.

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::{Map, Value, json};

use super::Kind;
use super::compile::Compiler;
use super::issues::{wrong_format, wrong_pattern, wrong_size};
use crate::Issue;
use crate::schema::{Side, Variant};
use crate::value::DIGITS;

/// Keywords that are checked together, for a value of any type.
const GENERAL: &[&[&str]] = &[&["not"], &["if", "then", "else"]];

/// Some keywords of a schema, ready to judge a value.
#[derive(Clone)]
pub(crate) struct Rule {
    validator: Arc<Validator>,
    stated: Arc<Value>,
    /// Whether the Rust type itself refuses what this refuses, as a `Uuid` does a wrong `format`.
    pub(crate) is_of_the_type: bool,
}

impl Rule {
    pub(crate) fn allows(&self, value: &Value) -> bool {
        self.validator.is_valid(value)
    }

    /// The first of its keywords.
    pub(crate) fn keyword(&self) -> &str {
        self.stated.as_object().and_then(|it| it.keys().next()).map_or("", String::as_str)
    }

    pub(crate) fn format(&self) -> Option<&str> {
        self.stated["format"].as_str()
    }

    /// What is wrong with `value`, without quoting it.
    pub(crate) fn objection(&self, value: &Value) -> Option<Issue> {
        use ValidationErrorKind as Broken;
        let error = self.validator.validate(value).err()?;
        let message = || error.masked_with("the value").to_string();
        Some(match error.kind() {
            Broken::Required { property } if self.keyword() == "dependentRequired" => {
                Issue::invalid_type("nonoptional", "is required").at(property.as_str()?.to_owned())
            }
            Broken::Pattern { pattern } => wrong_pattern(pattern),
            Broken::Format { format } => wrong_format(format),
            Broken::MultipleOf { multiple_of } => {
                Issue::coded("not_multiple_of", format!("must be a multiple of {multiple_of}"))
                    .with("origin", "number")
                    .with("divisor", self.stated["multipleOf"].clone())
            }
            Broken::MinLength { limit } => wrong_size("string", Side::Lower, *limit),
            Broken::MaxLength { limit } => wrong_size("string", Side::Upper, *limit),
            Broken::MinProperties { limit } => wrong_size("map", Side::Lower, *limit),
            Broken::MaxProperties { limit } => wrong_size("map", Side::Upper, *limit),
            Broken::Enum { options } => {
                Issue::coded("invalid_value", message()).with("values", Value::clone(options))
            }
            Broken::Constant { expected_value } => Issue::coded("invalid_value", message())
                .with("values", [Value::clone(expected_value)]),
            Broken::UniqueItems => Issue::new("must not have an item twice"),
            _ => Issue::new(message()),
        })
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
            Kind::Any => return self.rules_of(parts.cloned().collect()),
            Kind::Date | Kind::BigInt(_) => &[&["pattern"], &["minLength", "maxLength"]],
            Kind::Decimal(_) => &[&["pattern"], &["minLength", "maxLength"], &["multipleOf"]],
            Kind::Text(_) => &[&["pattern"], &["format"]],
            Kind::Bool => &[&["enum", "const"]],
            Kind::Integer(_) | Kind::Number(_) => &[&["enum", "const"], &["multipleOf"]],
            Kind::List(_) => {
                &[&["enum", "const"], &["uniqueItems"], &["contains", "minContains", "maxContains"]]
            }
            Kind::Object(_) => &[
                &["enum", "const"],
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
                let is_implied = matches!(kind, Kind::BigInt(_))
                    && stated.get("pattern").is_some_and(|it| it == DIGITS);
                rules.extend((!stated.is_empty() && !is_implied).then(|| stated.into()));
            }
        }
        self.rules_of(rules)
    }

    fn rules_of(&mut self, schemas: Vec<Value>) -> Result<Vec<Rule>, String> {
        let is_lenient = self.is_lenient;
        let rules = schemas.into_iter().map(|schema| self.rule(schema));
        rules.filter(|rule| rule.is_ok() || !is_lenient).collect()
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
            || ["enum", "const"].iter().any(|keyword| schema.get(keyword).is_some())
            || schema["not"].get("enum").is_some();
        let stated = Arc::new(schema.clone());
        if text.contains("\"$ref\"") {
            schema["components"] = json!({ "schemas": self.schemas.definitions });
        }
        let validator = jsonschema::options()
            .with_draft(Draft::Draft202012)
            .should_validate_formats(true)
            .with_format("uri", is_url)
            .with_format("ip", |text: &str| text.parse::<IpAddr>().is_ok())
            // This engine takes linear time, at the price of look-around and back-references.
            .with_pattern_options(PatternOptions::regex())
            .build(&schema)
            .map_err(|error| format!("{text} cannot be enforced: {error}"))?;
        let rule = Rule { validator: Arc::new(validator), stated, is_of_the_type };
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
