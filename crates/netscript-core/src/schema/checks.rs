//! Refuses a procedure whose types do not fit its route.

use http::Method;

use super::{Described, JsonType, Schema, Schemas};
use crate::ConfigError;

const DETAILED_INPUT: [&str; 4] = ["params", "query", "headers", "body"];
const DETAILED_OUTPUT: [&str; 3] = ["status", "headers", "body"];

impl Schemas<'_> {
    pub(super) fn check(&self, procedure: &Described<'_>) -> Result<(), ConfigError> {
        let problem = self.input_problem(procedure).or_else(|| self.output_problem(procedure));
        let problem = problem.or_else(|| self.key_problem(procedure));
        problem.map_or(Ok(()), |problem| Err(procedure.info.mistake(problem)))
    }

    fn input_problem(&self, procedure: &Described<'_>) -> Option<String> {
        let Described { info, route, input, .. } = procedure;
        let mut holder = input.as_ref();
        if let Some(input) = input {
            if info.detailed_input {
                if let Some(problem) = self.stray_field(input, "input", &DETAILED_INPUT) {
                    return Some(problem);
                }
                holder = self.field(input, "params").map(|params| params.schema);
            } else if info.method == Method::GET && !self.may_be(input, &[JsonType::Object]) {
                return Some("a query string has names, so a GET input must be a struct".into());
            }
            if info.method == Method::GET && self.has_files(input) {
                return Some("a GET request cannot carry a file".into());
            }
        }
        let takes = |name: &str| {
            holder.is_some_and(|holder| self.is_open(holder) || self.field(holder, name).is_some())
        };
        let name = route.params().find(|name| !takes(name))?;
        let holder = if info.detailed_input { "the input's `params`" } else { "the input" };
        Some(format!(
            "the path has `{{{name}}}`, so {holder} must be a struct with a field `{name}`"
        ))
    }

    fn key_problem(&self, Described { info, input, .. }: &Described<'_>) -> Option<String> {
        let name = info.key_field?;
        let key = info
            .key_path()
            .try_fold(input.as_ref(), |holder, step| Some(Some(self.field(holder?, step)?.schema)));
        (!key.flatten().is_some_and(|key| self.may_be(key, &[JsonType::String]))).then(|| {
            format!("its key is in `{name}`, so the input needs a text field of that name")
        })
    }

    fn output_problem(&self, procedure: &Described<'_>) -> Option<String> {
        let Described { info, output, done, error_data, .. } = procedure;
        let streamed = [output, done].into_iter().filter(|_| info.is_stream());
        if streamed.chain(error_data).flatten().any(|schema| self.has_files(schema)) {
            return Some("events and errors cannot carry files".into());
        }
        let output = output.as_ref().filter(|_| info.detailed_output)?;
        self.stray_field(output, "output", &DETAILED_OUTPUT)
    }

    fn stray_field(&self, schema: &Schema<'_>, side: &str, allowed: &[&str]) -> Option<String> {
        let fits = self.may_be(schema, &[JsonType::Object])
            && self.fields(schema).iter().all(|field| allowed.contains(&field.name));
        let allowed = allowed.join("`, `");
        (!fits)
            .then(|| format!("a detailed {side} must be a struct with no fields but `{allowed}`"))
    }
}
