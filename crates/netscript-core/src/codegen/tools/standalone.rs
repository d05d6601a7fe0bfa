//! Makes a schema stand alone, in the forms that clients and hosts read best.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use crate::codegen::walk;
use crate::schema::{REF_PREFIX, Schema, Schemas};

/// A larger type stays a reference, since copies of copies multiply.
const MAX_COPIED_BYTES: usize = 4 << 10;

const DEFINITIONS: &str = "#/$defs/";

/// Validators refuse any other format, or warn of it.
const FORMATS: &str = "date date-time duration email hostname ipv4 ipv6 json-pointer regex time \
    uri uri-reference uri-template uuid";

/// The named types of a contract, rewritten.
pub(super) struct Standalone<'s> {
    schemas: &'s Schemas<'s>,
    types: HashMap<&'s str, Value>,
    /// The types that are written out where they are used: some hosts follow no reference.
    copied: HashSet<&'s str>,
}

impl<'s> Standalone<'s> {
    pub(super) fn new(schemas: &'s Schemas<'s>) -> Self {
        let mut this = Self { schemas, types: HashMap::new(), copied: HashSet::new() };
        let mut seen = HashSet::new();
        schemas.definitions.keys().for_each(|name| this.add(name, &mut seen));
        this
    }

    /// `schema`, with the types that it still refers to in its `$defs`.
    pub(super) fn of(&self, mut schema: Value) -> Value {
        self.rewrite(&mut schema);
        let (mut queue, mut used) = (names_in(&mut schema), Map::new());
        while let Some(name) = queue.pop() {
            if let Some(mut named) = self.types.get(&*name).cloned()
                && !used.contains_key(&name)
            {
                queue.extend(names_in(&mut named));
                used.insert(name, named);
            }
        }
        if !used.is_empty() {
            used.sort_keys();
            schema["$defs"] = used.into();
        }
        schema
    }

    /// Rewrites a type after those that it uses.
    fn add(&mut self, name: &'s str, seen: &mut HashSet<&'s str>) {
        let Some(named) = self.schemas.named(name).filter(|_| seen.insert(name)) else { return };
        for used in named.references().filter_map(|to| to.strip_prefix(REF_PREFIX)) {
            self.add(used, seen);
        }
        let mut json = match self.leads_to_itself(named, references_for_the_same_value) {
            true => self.without_itself(named),
            false => named.json.clone(),
        };
        self.rewrite(&mut json);
        let is_recursive = self.leads_to_itself(named, |it| it.references().collect());
        if !is_recursive && json.to_string().len() <= MAX_COPIED_BYTES {
            self.copied.insert(name);
        }
        self.types.insert(name, json);
    }

    fn leads_to_itself(&self, named: &Schema<'s>, next: fn(&Schema<'s>) -> Vec<&'s str>) -> bool {
        let (mut queue, mut seen) = (next(named), HashSet::new());
        while let Some(reference) = queue.pop() {
            match self.schemas.model.targets.get(reference).filter(|_| seen.insert(reference)) {
                Some(used) if std::ptr::eq(used.json, named.json) => return true,
                used => queue.extend(used.into_iter().flat_map(next)),
            }
        }
        false
    }

    /// The other variants of an untagged enum that is one of its own, which a validator would
    /// follow without end.
    fn without_itself(&self, named: &Schema<'s>) -> Value {
        let variants = self.schemas.model.expand(&[named]).variants;
        let variants = variants.iter().map(|variant| match &variant.0[..] {
            [] => json!({}),
            [only] => own_keywords(only).into(),
            parts => json!({ "allOf": Vec::from_iter(parts.iter().copied().map(own_keywords)) }),
        });
        let mut keywords = own_keywords(named);
        keywords.insert("anyOf".into(), variants.collect());
        keywords.into()
    }

    fn rewrite(&self, schema: &mut Value) {
        walk::schema(schema, &mut |schema| match schema {
            Value::Bool(true) => *schema = json!({}),
            Value::Bool(false) => *schema = json!({ "not": {} }),
            Value::Object(keywords) => {
                keywords.retain(|keyword, value| match keyword.as_str() {
                    "format" => FORMATS.split(' ').any(|known| value == known),
                    other => !other.starts_with("x-"),
                });
                self.resolve(schema);
            }
            _ => {}
        });
    }

    fn resolve(&self, schema: &mut Value) {
        let Some(name) = schema["$ref"].as_str().and_then(|to| to.strip_prefix(REF_PREFIX)) else {
            return;
        };
        // Keywords that limit a value can change their meaning when they stand beside others.
        let own = Schema::read(schema);
        let only_describes = !own.constrains && own.combined().next().is_none();
        let copy = self.types.get(name).filter(|_| only_describes && self.copied.contains(name));
        match (copy.and_then(Value::as_object), schema.as_object()) {
            (Some(copy), Some(own)) => {
                let own = own.iter().filter(|(keyword, _)| *keyword != "$ref");
                *schema = copy.iter().chain(own).map(|(key, it)| (key, it.clone())).collect();
            }
            _ => schema["$ref"] = format!("{DEFINITIONS}{name}").into(),
        }
    }
}

/// What a schema says without its reference and its combinators.
pub(super) fn own_keywords(schema: &Schema<'_>) -> Map<String, Value> {
    let mut keywords = schema.json.as_object().cloned().unwrap_or_default();
    keywords.retain(|keyword, _| !["$ref", "allOf", "anyOf", "oneOf"].contains(&keyword.as_str()));
    keywords
}

fn references_for_the_same_value<'s>(schema: &Schema<'s>) -> Vec<&'s str> {
    let inner = schema.combined().flat_map(references_for_the_same_value);
    schema.reference.and_then(Value::as_str).into_iter().chain(inner).collect()
}

fn names_in(schema: &mut Value) -> Vec<String> {
    let mut names = Vec::new();
    walk::schema(schema, &mut |inner| {
        let name = inner["$ref"].as_str().and_then(|to| to.strip_prefix(DEFINITIONS));
        names.extend(name.map(str::to_owned));
    });
    names
}
