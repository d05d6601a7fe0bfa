//! What breaks callers or weakens access between two OpenAPI documents.

mod access;
mod dialect;
mod document;
mod operation;
mod schema;

use indexmap::IndexSet;

pub use access::Access;
pub use document::Document;
use schema::{Direction, Documents};

/// An error is a sentence for the user.
type Result<T> = std::result::Result<T, String>;

/// Why a change matters, and what it is.
type Finding = (&'static str, String);

const BREAKS_CALLERS: &str = "breaks callers";
const BREAKS_SUBSCRIBERS: &str = "breaks subscribers";
const WEAKENS_ACCESS: &str = "weakens access";

impl Document<'_> {
    /// One line for each harmful change. Fails at a schema that is broken or too large to compare.
    pub fn changes_to(&self, new: &Self) -> Result<Vec<String>> {
        let gone = self.mounts.iter().filter(|mount| !new.mounts.contains(mount));
        let mut lines: IndexSet<_> = gone
            .map(|mount| format!("{BREAKS_CALLERS}: the REST routes are no longer under `{mount}`"))
            .collect();
        for (name, before) in &self.operations {
            let findings = match new.operations.get(name) {
                Some(after) => operation::compare((&self.model, before), (&new.model, after))
                    .map_err(|problem| format!("cannot compare `{name}`: {problem}"))?,
                None => {
                    let heir = new.operations.iter().find(|(_, after)| after.route == before.route);
                    let fate =
                        heir.map_or("removed".into(), |(name, _)| format!("renamed to `{name}`"));
                    vec![(BREAKS_CALLERS, format!("the procedure was {fate}"))]
                }
            };
            lines.extend(findings.iter().map(|(harm, text)| format!("{harm}: {name}: {text}")));
        }
        lines.extend(self.event_changes_to(new)?);
        Ok(lines.into_iter().collect())
    }

    /// Subscribers read an event as callers read an output.
    fn event_changes_to(&self, new: &Self) -> Result<Vec<String>> {
        let documents = Documents {
            old: &self.model,
            new: &new.model,
            have_key_rules: true,
            is_old_unrolled: false,
        };
        let mut lines = Vec::new();
        for (name, before) in &self.events {
            let Some(after) = new.events.get(name) else {
                lines.push(format!("{BREAKS_SUBSCRIBERS}: {name}: the event was removed"));
                continue;
            };
            let misfits = schema::compare(Direction::Output, documents, (before, after))
                .map_err(|problem| format!("cannot compare the event `{name}`: {problem}"))?;
            let texts = misfits.iter().map(|misfit| misfit.describe("event"));
            lines.extend(texts.map(|text| format!("{BREAKS_SUBSCRIBERS}: {name}: {text}")));
        }
        Ok(lines)
    }
}
