//! One namespace for the types of inputs and outputs.
//!
//! A type reads and writes differently when it has defaults or skipped fields. Then its input
//! form gets the suffix `Input`; otherwise the two share a name.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::REF_PREFIX;
use super::identity::Identities;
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
    /// `ids` are those of the inputs and of the outputs.
    pub(super) fn choose(
        inputs: &Definitions,
        outputs: &Definitions,
        ids: &[Identities; 2],
    ) -> Self {
        let [input_ids, output_ids] = ids;
        let mut taken = HashSet::new();
        let mut claim = |wanted: String| free_name(&wanted, |name| taken.insert(name.to_owned()));
        let (mut for_inputs, mut for_outputs) = (Renaming::default(), Renaming::default());
        let mut twins = HashMap::new();
        for (name, schema) in outputs {
            let published = claim(identifier(&output_ids.full_name(name)));
            twins.insert(output_ids.id(name), (published.clone(), schema));
            for_outputs.0.insert(name.clone(), published);
        }
        // The two sides may number namesakes differently, so they are compared by their ids.
        let with_ids = |schema: &Value, ids: &Identities| {
            let (mut schema, mut uses) = (schema.clone(), Vec::new());
            walk(&mut schema, |inner| {
                if let Some(name) = referenced(inner) {
                    inner["$ref"] = ids.id(&name).into();
                    uses.push(name);
                }
            });
            (schema, uses)
        };
        let differing = with_users(inputs.iter().filter_map(|(name, schema)| {
            let (_, twin) = twins.get(input_ids.id(name))?;
            let (schema, uses) = with_ids(schema, input_ids);
            Some((name.as_str(), with_ids(twin, output_ids).0 != schema, uses))
        }));
        for name in inputs.keys() {
            let published = match twins.get(input_ids.id(name)) {
                None => claim(identifier(&input_ids.full_name(name))),
                Some((twin, _)) if differing.contains(name.as_str()) => {
                    claim(format!("{twin}Input"))
                }
                Some((twin, _)) => twin.clone(),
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
            if let Some(name) = referenced(schema).and_then(|name| self.0.get(&name)) {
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

/// The marked ones of `types`, and all that use one of them at any depth. Each comes with its
/// name, its mark and the names that it uses.
pub(crate) fn with_users<'a, Name: AsRef<str>>(
    types: impl Iterator<Item = (&'a str, bool, Vec<Name>)>,
) -> HashSet<&'a str> {
    let (mut queue, mut users) = (Vec::new(), HashMap::<String, Vec<_>>::new());
    for (name, is_marked, uses) in types {
        queue.extend(is_marked.then_some(name));
        uses.iter().for_each(|used| users.entry(used.as_ref().into()).or_default().push(name));
    }
    let mut found = HashSet::new();
    while let Some(name) = queue.pop() {
        if found.insert(name) {
            queue.extend(users.get(name).into_iter().flatten());
        }
    }
    found
}

/// `wanted`, or else the first of `wanted2`, `wanted3` and so on that is free.
pub(crate) fn free_name(wanted: &str, mut is_free: impl FnMut(&str) -> bool) -> String {
    let numbered = (2_u32..).map(|n| format!("{wanted}{n}"));
    [wanted.to_owned()].into_iter().chain(numbered).find(|name| is_free(name)).unwrap_or_default()
}

/// The name in a `$ref`, which schemars wrote as a JSON pointer in a URI fragment.
pub(super) fn referenced(schema: &Map<String, Value>) -> Option<String> {
    let pointer = schema.get("$ref")?.as_str()?.strip_prefix(REF_PREFIX)?;
    let token = percent_decode_str(pointer).decode_utf8_lossy();
    Some(token.replace("~1", "/").replace("~0", "~"))
}

/// A name that both OpenAPI and TypeScript allow.
pub(super) fn identifier(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("Type{name}") }
}
