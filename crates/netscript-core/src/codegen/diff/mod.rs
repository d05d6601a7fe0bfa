//! What breaks callers or weakens access between two OpenAPI documents.

mod access;
mod document;
mod operation;
mod schema;

use std::collections::HashSet;

pub use access::Access;
pub use document::Document;

/// An error is a sentence for the user.
type Result<T> = std::result::Result<T, String>;

/// Why a change matters.
#[derive(Clone, Copy)]
enum Harm {
    BreaksCallers,
    WeakensAccess,
}

type Finding = (Harm, String);

impl Document<'_> {
    /// One line for each harmful change. Fails at a schema that is broken or too large to compare.
    pub fn changes_to(&self, new: &Self) -> Result<Vec<String>> {
        let gone = self.mounts.iter().filter(|mount| !new.mounts.contains(mount));
        let mut lines: Vec<_> = gone
            .map(|mount| format!("breaks callers: the REST routes are no longer under `{mount}`"))
            .collect();
        for (name, before) in &self.operations {
            let findings = match new.operations.get(name) {
                Some(after) => operation::compare((&self.model, before), (&new.model, after))
                    .map_err(|problem| format!("cannot compare `{name}`: {problem}"))?,
                None => {
                    let heir = new.operations.iter().find(|(_, after)| after.route == before.route);
                    let fate =
                        heir.map_or("removed".into(), |(name, _)| format!("renamed to `{name}`"));
                    vec![(Harm::BreaksCallers, format!("the procedure was {fate}"))]
                }
            };
            lines.extend(findings.into_iter().map(|(harm, text)| match harm {
                Harm::BreaksCallers => format!("breaks callers: {name}: {text}"),
                Harm::WeakensAccess => format!("weakens access: {name}: {text}"),
            }));
        }
        let mut seen = HashSet::new();
        lines.retain(|line| seen.insert(line.clone()));
        Ok(lines)
    }
}
