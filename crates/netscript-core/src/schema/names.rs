//! One namespace for the types of inputs and outputs.
//!
//! A type reads and writes differently when it has defaults or skipped fields. Then its input
//! form gets the suffix `Input`; otherwise the two share a name.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::REF_PREFIX;
use super::publish::walk;

type Definitions = Map<String, Value>;

pub(super) struct Names {
    pub(super) inputs: Renaming,
    pub(super) outputs: Renaming,
}

/// From the name that schemars chose to the published one.
#[derive(Default)]
pub(super) struct Renaming(HashMap<String, String>);

impl Names {
    pub(super) fn choose(inputs: &Definitions, outputs: &Definitions) -> Self {
        let differing = differing(inputs, outputs);
        let mut taken = HashSet::new();
        let mut claim = |wanted: String| {
            let numbered = (2_u32..).map(|n| format!("{wanted}{n}"));
            let mut candidates = [wanted.clone()].into_iter().chain(numbered);
            candidates.find(|name| taken.insert(name.clone())).unwrap_or_default()
        };
        let (mut for_inputs, mut for_outputs) = (Renaming::default(), Renaming::default());
        for name in outputs.keys() {
            for_outputs.0.insert(name.clone(), claim(identifier(name)));
        }
        for name in inputs.keys() {
            let published = match for_outputs.0.get(name) {
                None => claim(identifier(name)),
                Some(twin) if differing.contains(name.as_str()) => claim(format!("{twin}Input")),
                Some(twin) => twin.clone(),
            };
            for_inputs.0.insert(name.clone(), published);
        }
        Self { inputs: for_inputs, outputs: for_outputs }
    }

    pub(super) fn merge(&self, inputs: Definitions, outputs: Definitions) -> Definitions {
        let mut merged: Definitions =
            self.inputs.apply(inputs).chain(self.outputs.apply(outputs)).collect();
        merged.sort_keys();
        merged
    }
}

impl Renaming {
    pub(super) fn rewrite_refs(&self, schema: &mut Value) {
        walk(schema, |schema| {
            if let Some(name) = referenced(schema).and_then(|name| self.0.get(&*name)) {
                schema["$ref"] = format!("{REF_PREFIX}{name}").into();
            }
        });
    }

    fn apply(&self, definitions: Definitions) -> impl Iterator<Item = (String, Value)> {
        definitions.into_iter().filter_map(|(name, mut schema)| {
            self.rewrite_refs(&mut schema);
            Some((self.0.get(&name)?.clone(), schema))
        })
    }
}

/// The names whose two schemas differ, in themselves or in a type that they use.
fn differing<'a>(inputs: &'a Definitions, outputs: &Definitions) -> HashSet<&'a str> {
    let mut users: HashMap<String, Vec<&str>> = HashMap::new();
    let mut queue = Vec::new();
    for (name, schema) in inputs {
        match outputs.get(name) {
            None => {}
            Some(twin) if twin != schema => queue.push(name.as_str()),
            Some(_) => walk(&mut schema.clone(), |schema| {
                if let Some(used) = referenced(schema) {
                    users.entry(used.into_owned()).or_default().push(name);
                }
            }),
        }
    }
    with_users(queue, &users)
}

/// The types in `queue`, and all that use one of them at any depth.
pub(crate) fn with_users<'a>(
    mut queue: Vec<&'a str>,
    users: &HashMap<String, Vec<&'a str>>,
) -> HashSet<&'a str> {
    let mut found = HashSet::new();
    while let Some(name) = queue.pop() {
        if found.insert(name) {
            queue.extend(users.get(name).into_iter().flatten());
        }
    }
    found
}

/// The name in a `$ref`, which schemars wrote as a JSON pointer in a URI fragment.
fn referenced(schema: &Map<String, Value>) -> Option<Cow<'static, str>> {
    let pointer = schema.get("$ref")?.as_str()?.strip_prefix(REF_PREFIX)?;
    let token = percent_decode_str(pointer).decode_utf8_lossy();
    Some(token.replace("~1", "/").replace("~0", "~").into())
}

/// A name that both OpenAPI and TypeScript allow.
fn identifier(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("Type{name}") }
}
