//! Recovers the constraints on a field whose type is a newtype.
//!
//! Schemars states a constraint only beside a `type`, and so drops it beside a `$ref`. It is found
//! by generating the schema again with every type inlined, which works whoever derived it.

use std::collections::HashSet;

use schemars::SchemaGenerator;
use serde_json::Value;

use super::forms::{COMBINATORS, Definitions, Keywords, forms, has_type, walk};
use crate::contract::SchemaSource;
use crate::schema::model::{entries, items};
use crate::schema::names::referenced;

const CONSTRAINTS: [&str; 7] =
    ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern"];

/// Types that all refer to each other can be inlined in very many ways.
const MAX_INLINED: usize = 5_000;

/// The schema of a type. The named types that it uses go to `generator`.
pub(in crate::schema) fn generate(source: SchemaSource, generator: &mut SchemaGenerator) -> Value {
    let mut root = source.0(generator).to_value();
    let known = generator.definitions();
    let mut survey = Survey { known, parents: Vec::new(), inlined: 0, has_newtype: false };
    survey.inline(&root);
    if !survey.has_newtype || survey.inlined > MAX_INLINED {
        return root;
    }
    let settings = generator.settings().clone().with(|it| it.inline_subschemas = true);
    let inlined = source.0(&mut settings.into_generator()).to_value();
    let mut search = Search { known, seen: HashSet::new(), found: Vec::new() };
    search.site(&root, &inlined, &(None, String::new()));
    for ((name, pointer), lost) in search.found {
        let owner = name.map_or(Some(&mut root), |it| generator.definitions_mut().get_mut(&it));
        if let Some(site) = owner.and_then(|owner| owner.pointer_mut(&pointer)) {
            add(site, lost);
        }
    }
    root
}

/// Counts what inlining would take.
struct Survey<'a> {
    known: &'a Definitions,
    parents: Vec<String>,
    inlined: usize,
    has_newtype: bool,
}

impl Survey<'_> {
    fn inline(&mut self, schema: &Value) {
        let mut names = Vec::new();
        walk(&mut schema.clone(), |inner| names.extend(referenced(inner)));
        for name in names {
            let Some(target @ Value::Object(keywords)) = self.known.get(&name) else { continue };
            if self.inlined > MAX_INLINED || self.parents.contains(&name) {
                continue;
            }
            self.inlined += 1;
            self.has_newtype |= keywords.contains_key("type") && !has_type(keywords, "object");
            self.parents.push(name);
            self.inline(target);
            self.parents.pop();
        }
    }
}

/// A named type or the root, and a JSON pointer into it.
type Place = (Option<String>, String);

struct Search<'a> {
    known: &'a Definitions,
    seen: HashSet<String>,
    found: Vec<(Place, Keywords)>,
}

impl Search<'_> {
    /// Compares a schema on which a field's attributes may be with its inlined twin.
    fn site(&mut self, schema: &Value, inlined: &Value, place: &Place) {
        let lost = self.lost(&Vec::from_iter(schema.as_object()), inlined);
        if !lost.is_empty() {
            self.found.push((place.clone(), lost));
        }
        self.inside(schema, inlined, place);
    }

    /// The constraints of `inlined` and of its items that none of `schemas` states.
    fn lost(&self, schemas: &[&Keywords], inlined: &Value) -> Keywords {
        let forms: Vec<_> = schemas.iter().flat_map(|it| forms(it, self.known)).collect();
        let is_lost = |keyword, value| forms.iter().all(|form| form.get(keyword) != Some(value));
        let mut lost: Keywords = entries(inlined)
            .filter(|&(keyword, value)| CONSTRAINTS.contains(&keyword) && is_lost(keyword, value))
            .map(|(keyword, value)| (keyword.to_owned(), value.clone()))
            .collect();
        if let Some(inlined) = inlined.get("items") {
            let own: Vec<_> = forms.iter().filter_map(|it| it.get("items")?.as_object()).collect();
            let inner = self.lost(&own, inlined);
            lost.extend((!inner.is_empty()).then(|| ("items".into(), inner.into())));
        }
        lost
    }

    fn inside(&mut self, schema: &Value, inlined: &Value, place: &Place) {
        // A type that contains itself is still a reference there.
        if inlined.get("$ref").is_some() {
            return;
        }
        if let Some(name) = schema.as_object().and_then(referenced)
            && let Some(target) = self.known.get(&name)
            && self.seen.insert(name.clone())
        {
            self.inside(target, inlined, &(Some(name), String::new()));
        }
        let below = |steps: &str| (place.0.clone(), format!("{}/{steps}", place.1));
        if let Some((own, theirs)) = schema.get("items").zip(inlined.get("items")) {
            self.inside(own, theirs, &below("items"));
        }
        for keyword in ["additionalProperties", "unevaluatedProperties"] {
            if let Some((own, theirs)) = schema.get(keyword).zip(inlined.get(keyword)) {
                self.site(own, theirs, &below(keyword));
            }
        }
        for keyword in ["properties", "patternProperties"] {
            for (key, own) in entries(&schema[keyword]) {
                let token = key.replace('~', "~0").replace('/', "~1");
                if let Some(theirs) = inlined[keyword].get(key) {
                    self.site(own, theirs, &below(&format!("{keyword}/{token}")));
                }
            }
        }
        for keyword in COMBINATORS.into_iter().chain(["prefixItems"]) {
            match (items(&schema[keyword]), items(&inlined[keyword])) {
                // Inlined, an `Option` only adds `null` to the types.
                ([some, none], []) if none["type"] == "null" => {
                    self.inside(some, inlined, &below(&format!("{keyword}/0")));
                }
                (own, theirs) if own.len() == theirs.len() => {
                    for (at, (own, theirs)) in own.iter().zip(theirs).enumerate() {
                        self.site(own, theirs, &below(&format!("{keyword}/{at}")));
                    }
                }
                _ => {}
            }
        }
    }
}

/// Adds keywords to a schema, and to the schemas that it has for items and values.
pub(super) fn add(schema: &mut Value, keywords: Keywords) {
    if schema == true {
        *schema = Keywords::new().into();
    }
    let Value::Object(schema) = schema else { return };
    for (keyword, value) in keywords {
        match (schema.get_mut(&keyword), value) {
            (Some(own), Value::Object(inner)) => add(own, inner),
            (_, value) => drop(schema.insert(keyword, value)),
        }
    }
}
